pkglibexec_PROGRAMS += atlas-dashboard
atlas_dashboard_CPPFLAGS = $(AM_CPPFLAGS) $(CURSES_CFLAGS)
atlas_dashboard_LDADD = libatlas.a $(CORE_LIBS) $(CURSES_LIBS)
atlas_dashboard_SOURCES = \
	src/dashboard/bindings.c \
	src/dashboard/dashboard.c \
	src/dashboard/dialog.c \
	src/dashboard/draw.c \
	src/dashboard/handover.c \
	src/dashboard/keys.c \
	src/dashboard/main.c \
	src/dashboard/pane.c \
	src/dashboard/screen.c \
	src/dashboard/table.c \
	src/dashboard/uplink.c

libatlas_a_SOURCES += \
	src/dashboard/board.c \
	src/dashboard/cells.c \
	src/dashboard/scrollback.c \
	src/dashboard/summary.c \
	src/dashboard/trail.c \
	src/dashboard/view.c

atlas_SOURCES += \
	src/cli/errors.c \
	src/cli/local.c \
	src/cli/log_lines.c \
	src/cli/logs.c \
	src/cli/print.c \
	src/cli/run.c \
	src/cli/status.c \
	src/cli/steer.c

unit_tests += tests/unit/dashboard_test
fuzz_targets += tests/fuzz/dashboard_fuzz

dist_man_MANS += \
	man/atlas-dashboard.1 \
	man/atlas.1

EXTRA_DIST += contrib/demo/dashboard.png

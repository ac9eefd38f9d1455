atlas_SOURCES += \
	src/cli/detach.c \
	src/cli/dev.c \
	src/cli/dev_status.c \
	src/cli/down.c

libatlas_a_SOURCES += \
	src/runner/action.c \
	src/runner/address.c \
	src/runner/adhoc.c \
	src/runner/capture.c \
	src/runner/check.c \
	src/runner/ci.c \
	src/runner/claim.c \
	src/runner/control.c \
	src/runner/echo.c \
	src/runner/environment.c \
	src/runner/feed.c \
	src/runner/foreground.c \
	src/runner/glob.c \
	src/runner/hook.c \
	src/runner/install.c \
	src/runner/job.c \
	src/runner/listeners.c \
	src/runner/logdir.c \
	src/runner/logfile.c \
	src/runner/orphans.c \
	src/runner/port.c \
	src/runner/prepare.c \
	src/runner/probe.c \
	src/runner/report.c \
	src/runner/request.c \
	src/runner/runner.c \
	src/runner/schedule.c \
	src/runner/server.c \
	src/runner/service.c \
	src/runner/snapshot.c \
	src/runner/sources.c \
	src/runner/tree.c \
	src/runner/tunnel.c \
	src/runner/usage.c \
	src/runner/watch.c

dist_man_MANS += man/atlas-dev.1

unit_tests += \
	tests/unit/check_test \
	tests/unit/glob_test \
	tests/unit/listeners_test \
	tests/unit/usage_test

fuzz_targets += tests/fuzz/request_fuzz

pkglibexec_PROGRAMS += atlas-keeper atlas-probe
atlas_keeper_SOURCES = src/runner/keeper.c
atlas_keeper_LDADD = libatlas.a
atlas_probe_SOURCES = src/runner/fetch.c
atlas_probe_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
atlas_probe_LDADD = $(CURL_LIBS)

AM_CPPFLAGS = -I$(srcdir)/include -include config.h -D_GNU_SOURCE \
	-D_FILE_OFFSET_BITS=64 -DPCRE2_CODE_UNIT_WIDTH=8 \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' $(CORE_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wconversion -Wshadow \
	-Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wvla \
	$(WERROR) $(HARDEN_CFLAGS)
AM_LDFLAGS = -pie $(HARDEN_LDFLAGS)
ARFLAGS = cr
LDADD = $(replay_library) libatlas.a $(CORE_LIBS)

bin_PROGRAMS = atlas
pkglibexec_PROGRAMS = atlas-dashboard atlas-engine atlas-keeper atlas-probe
noinst_LIBRARIES = libatlas.a

atlas_SOURCES = \
	src/cli/attempts.c \
	src/cli/command.c \
	src/cli/complete.c \
	src/cli/config.c \
	src/cli/detach.c \
	src/cli/dev.c \
	src/cli/dev_status.c \
	src/cli/doctor.c \
	src/cli/down.c \
	src/cli/errors.c \
	src/cli/init.c \
	src/cli/init_detect.c \
	src/cli/listen.c \
	src/cli/local.c \
	src/cli/log_lines.c \
	src/cli/logs.c \
	src/cli/main.c \
	src/cli/mcp.c \
	src/cli/print.c \
	src/cli/registration.c \
	src/cli/run.c \
	src/cli/scratch.c \
	src/cli/setup.c \
	src/cli/setup_client.c \
	src/cli/setup_file.c \
	src/cli/setup_omp.c \
	src/cli/setup_plan.c \
	src/cli/setup_program.c \
	src/cli/status.c \
	src/cli/steer.c \
	src/cli/trial.c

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

atlas_engine_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS) $(OPENSSL_CFLAGS)
atlas_engine_LDADD = libatlas.a $(CORE_LIBS) $(CURL_LIBS) $(OPENSSL_LIBS)
atlas_engine_SOURCES = \
	src/engine/main.c \
	src/engine/multi.c \
	src/engine/ration.c \
	src/engine/transfer.c \
	src/engine/trust.c

atlas_keeper_LDADD = libatlas.a
atlas_keeper_SOURCES = src/runner/keeper.c

atlas_probe_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
atlas_probe_LDADD = $(CURL_LIBS)
atlas_probe_SOURCES = src/runner/fetch.c

# The rest, which the programs and the tests share.
libatlas_a_SOURCES = \
	src/base/alloc.c \
	src/base/buf.c \
	src/base/clock.c \
	src/base/error.c \
	src/base/io.c \
	src/base/json.c \
	src/base/libexec.c \
	src/base/loop.c \
	src/base/proc.c \
	src/base/rawjson.c \
	src/base/span.c \
	src/base/thread.c \
	src/base/utf8.c \
	src/cli/setup_entry.c \
	src/cli/setup_json.c \
	src/cli/setup_toml.c \
	src/config/agents.c \
	src/config/arena.c \
	src/config/check.c \
	src/config/config.c \
	src/config/decode.c \
	src/config/document.c \
	src/config/dotenv.c \
	src/config/fields.c \
	src/config/fields_service.c \
	src/config/guess.c \
	src/config/merge.c \
	src/config/order.c \
	src/config/ports.c \
	src/config/ready_log.c \
	src/config/report.c \
	src/config/schema.c \
	src/config/values.c \
	src/control/control.c \
	src/dashboard/board.c \
	src/dashboard/cells.c \
	src/dashboard/scrollback.c \
	src/dashboard/summary.c \
	src/dashboard/trail.c \
	src/dashboard/view.c \
	src/engine/dial.c \
	src/engine/engine.c \
	src/engine/page.c \
	src/engine/request.c \
	src/engine/response.c \
	src/engine/settings.c \
	src/engine/upstream.c \
	src/front/acceptor.c \
	src/front/caller.c \
	src/front/catalog.c \
	src/front/confirm.c \
	src/front/connection.c \
	src/front/diagnostics.c \
	src/front/dispatch.c \
	src/front/exchange.c \
	src/front/gate.c \
	src/front/http.c \
	src/front/http_parse.c \
	src/front/http_write.c \
	src/front/intake.c \
	src/front/labels.c \
	src/front/link.c \
	src/front/listener.c \
	src/front/methods.c \
	src/front/outbox.c \
	src/front/place.c \
	src/front/request.c \
	src/front/room.c \
	src/front/rpc.c \
	src/front/server.c \
	src/front/session.c \
	src/front/stdio.c \
	src/front/subscribe.c \
	src/front/token.c \
	src/front/toolcall.c \
	src/logs/ascii.c \
	src/logs/assemble.c \
	src/logs/clues.c \
	src/logs/cues.c \
	src/logs/cursor.c \
	src/logs/date.c \
	src/logs/deadline.c \
	src/logs/file.c \
	src/logs/filter.c \
	src/logs/frames.c \
	src/logs/growth.c \
	src/logs/harmless.c \
	src/logs/index.c \
	src/logs/joint.c \
	src/logs/level.c \
	src/logs/level_declared.c \
	src/logs/level_guessed.c \
	src/logs/level_hints.c \
	src/logs/level_json.c \
	src/logs/line.c \
	src/logs/logins.c \
	src/logs/mask.c \
	src/logs/memo.c \
	src/logs/needle.c \
	src/logs/outline.c \
	src/logs/pairs.c \
	src/logs/pattern.c \
	src/logs/private_keys.c \
	src/logs/row.c \
	src/logs/run.c \
	src/logs/scan.c \
	src/logs/secret_name.c \
	src/logs/secrets.c \
	src/logs/sieve.c \
	src/logs/sieve_plan.c \
	src/logs/signature.c \
	src/logs/spelling.c \
	src/logs/survey.c \
	src/logs/timeline.c \
	src/logs/tokens.c \
	src/logs/trace.c \
	src/logs/value.c \
	src/privsep/broker.c \
	src/privsep/channel.c \
	src/privsep/landlock.c \
	src/privsep/message.c \
	src/privsep/packet.c \
	src/privsep/policy.c \
	src/privsep/policy_control.c \
	src/privsep/policy_engine.c \
	src/privsep/policy_front.c \
	src/privsep/policy_reader.c \
	src/privsep/role.c \
	src/privsep/sandbox.c \
	src/privsep/worker.c \
	src/project/files.c \
	src/project/names.c \
	src/project/project.c \
	src/project/status.c \
	src/project/wire.c \
	src/reader/config.c \
	src/reader/error_groups.c \
	src/reader/errors.c \
	src/reader/log_audit.c \
	src/reader/log_follow.c \
	src/reader/log_list.c \
	src/reader/log_page.c \
	src/reader/log_reply.c \
	src/reader/log_search.c \
	src/reader/log_set.c \
	src/reader/log_tail.c \
	src/reader/log_unread.c \
	src/reader/metrics.c \
	src/reader/outcome.c \
	src/reader/prompts.c \
	src/reader/reader.c \
	src/reader/ready.c \
	src/reader/reply.c \
	src/reader/status.c \
	src/reader/verdict.c \
	src/reader/wait.c \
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
	src/runner/watch.c \
	src/tools/catalog.c \
	src/tools/engine.c \
	src/tools/params.c \
	src/tools/stack.c \
	src/tools/tool.c

dist_man_MANS = \
	man/atlas-dashboard.1 \
	man/atlas-dev.1 \
	man/atlas-engine.7 \
	man/atlas-http.7 \
	man/atlas-levels.7 \
	man/atlas-logs.7 \
	man/atlas-mcp.1 \
	man/atlas-security.7 \
	man/atlas-setup.1 \
	man/atlas.1 \
	man/atlas.yaml.5

bashcompletiondir = $(datadir)/bash-completion/completions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
zshcompletiondir = $(datadir)/zsh/site-functions
dist_bashcompletion_DATA = contrib/completions/atlas.bash
dist_fishcompletion_DATA = contrib/completions/atlas.fish
dist_zshcompletion_DATA = contrib/completions/_atlas

dist_doc_DATA = NEWS README.md contrib/systemd/atlas-mcp.service

demodir = $(docdir)/demo
dist_demo_DATA = \
	contrib/demo/api.py \
	contrib/demo/atlas.yaml \
	contrib/demo/checkout.py \
	contrib/demo/database.py \
	contrib/demo/server.py \
	contrib/demo/web.py
dist_demo_SCRIPTS = contrib/demo/tour.py

EXTRA_DIST = \
	.ci \
	.clang-format \
	.clang-tidy \
	.ruff.toml \
	contrib/bench \
	contrib/check \
	contrib/debian \
	contrib/demo/dashboard.png \
	contrib/lib \
	contrib/mkdeb \
	contrib/quickstart \
	contrib/systemd \
	include \
	src/README.md \
	tests/.clang-tidy \
	tests/e2e \
	tests/fuzz/corpus \
	tests/fuzz/fuzz.h \
	tests/unit/unit.h

# What building and testing leave in the directories that are distributed whole.
dist-hook:
	cd $(distdir) && rm -f $(check_PROGRAMS)
	find $(distdir) \( -name '*.o' -o -name .deps -o -name .dirstamp -o \
		-name __pycache__ -o -name node_modules \) -prune -exec rm -rf {} +

# A unit test or a fuzz target is one source file, named as its program.
unit_tests = \
	tests/unit/assemble_test \
	tests/unit/check_test \
	tests/unit/clues_test \
	tests/unit/config_test \
	tests/unit/dashboard_test \
	tests/unit/date_test \
	tests/unit/dotenv_test \
	tests/unit/engine_test \
	tests/unit/errors_test \
	tests/unit/glob_test \
	tests/unit/http_test \
	tests/unit/json_test \
	tests/unit/level_test \
	tests/unit/listeners_test \
	tests/unit/mask_test \
	tests/unit/names_test \
	tests/unit/ready_log_test \
	tests/unit/scan_test \
	tests/unit/sieve_test \
	tests/unit/signature_test \
	tests/unit/trace_test \
	tests/unit/usage_test

fuzz_targets = \
	tests/fuzz/assemble_fuzz \
	tests/fuzz/broker_fuzz \
	tests/fuzz/channel_fuzz \
	tests/fuzz/clues_fuzz \
	tests/fuzz/config_fuzz \
	tests/fuzz/cursor_fuzz \
	tests/fuzz/dashboard_fuzz \
	tests/fuzz/dotenv_fuzz \
	tests/fuzz/engine_fuzz \
	tests/fuzz/http_fuzz \
	tests/fuzz/level_fuzz \
	tests/fuzz/mask_fuzz \
	tests/fuzz/request_fuzz \
	tests/fuzz/rpc_fuzz \
	tests/fuzz/setup_fuzz

# Fuzz targets take main() from here unless libFuzzer brings its own.
check_LIBRARIES = libatlas-replay.a
libatlas_replay_a_SOURCES = tests/fuzz/replay.c
$(fuzz_targets): replay_library = libatlas-replay.a
$(fuzz_targets): libatlas-replay.a

tests_fuzz_broker_fuzz_SOURCES = tests/fuzz/broker_fuzz.c src/cli/scratch.c
tests_fuzz_rpc_fuzz_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=dispatch_submit,--wrap=dispatch_cancel

test_programs = $(fuzz_targets)
if HAVE_CMOCKA
test_programs += $(unit_tests)
LDADD += $(CMOCKA_LIBS)
endif
check_PROGRAMS = $(test_programs) tests/e2e/rogue
TESTS = $(test_programs)

# Warnings are errors in src/ alone.
tests/%.o: WERROR =

# PYTEST_FLAGS chooses among the tests, as in PYTEST_FLAGS='-k masking'.
e2e_tests = $(srcdir)/tests/e2e/run $(PYTEST_FLAGS)
check-local: all
	ATLAS_BUILD_DIR=$$PWD $(e2e_tests)

# For clang-tidy.
print-cppflags:
	@printf '%s\n' $(DEFS) -I. $(AM_CPPFLAGS) $(CURL_CFLAGS) \
		$(CURSES_CFLAGS)

.PHONY: print-cppflags

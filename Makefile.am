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
pkglibexec_PROGRAMS =
noinst_LIBRARIES = libatlas.a
dist_man_MANS = \
	man/atlas-mcp.1 \
	man/atlas-security.7
EXTRA_DIST = include tests/e2e tests/fuzz/corpus tests/fuzz/fuzz.h tests/unit/unit.h

atlas_SOURCES = \
	src/cli/attempts.c \
	src/cli/command.c \
	src/cli/doctor.c \
	src/cli/main.c \
	src/cli/mcp.c \
	src/cli/scratch.c \
	src/cli/trial.c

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
	src/control/control.c \
	src/front/catalog.c \
	src/front/confirm.c \
	src/front/diagnostics.c \
	src/front/dispatch.c \
	src/front/link.c \
	src/front/methods.c \
	src/front/request.c \
	src/front/rpc.c \
	src/front/server.c \
	src/front/session.c \
	src/front/stdio.c \
	src/front/subscribe.c \
	src/front/toolcall.c \
	src/logs/line.c \
	src/privsep/broker.c \
	src/privsep/channel.c \
	src/privsep/landlock.c \
	src/privsep/message.c \
	src/privsep/packet.c \
	src/privsep/policy.c \
	src/privsep/policy_control.c \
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
	src/reader/metrics.c \
	src/reader/outcome.c \
	src/reader/prompts.c \
	src/reader/reader.c \
	src/reader/ready.c \
	src/reader/reply.c \
	src/reader/status.c \
	src/reader/verdict.c \
	src/reader/wait.c \
	src/tools/catalog.c \
	src/tools/params.c \
	src/tools/stack.c \
	src/tools/tool.c

# A unit test or a fuzz target is one source file, named as its program.
unit_tests = \
	tests/unit/json_test \
	tests/unit/names_test
fuzz_targets = \
	tests/fuzz/broker_fuzz \
	tests/fuzz/channel_fuzz \
	tests/fuzz/rpc_fuzz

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

include contrib/local.mk
include src/config/local.mk
include src/dashboard/local.mk
include src/engine/local.mk
include src/front/local.mk
include src/logs/local.mk
include src/reader/local.mk
include src/runner/local.mk

pkglibexec_PROGRAMS += atlas-engine

atlas_engine_SOURCES = \
	src/engine/main.c \
	src/engine/multi.c \
	src/engine/ration.c \
	src/engine/transfer.c \
	src/engine/trust.c
atlas_engine_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS) $(OPENSSL_CFLAGS)
atlas_engine_LDADD = libatlas.a $(CORE_LIBS) $(CURL_LIBS) $(OPENSSL_LIBS)

libatlas_a_SOURCES += \
	src/engine/dial.c \
	src/engine/engine.c \
	src/engine/page.c \
	src/engine/request.c \
	src/engine/response.c \
	src/engine/settings.c \
	src/engine/upstream.c \
	src/privsep/policy_engine.c \
	src/tools/engine.c

dist_man_MANS += man/atlas-engine.7
unit_tests += tests/unit/engine_test
fuzz_targets += tests/fuzz/engine_fuzz

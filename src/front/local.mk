atlas_SOURCES += src/cli/listen.c

libatlas_a_SOURCES += \
	src/front/acceptor.c \
	src/front/caller.c \
	src/front/connection.c \
	src/front/exchange.c \
	src/front/gate.c \
	src/front/http.c \
	src/front/http_parse.c \
	src/front/http_write.c \
	src/front/intake.c \
	src/front/labels.c \
	src/front/listener.c \
	src/front/outbox.c \
	src/front/place.c \
	src/front/room.c \
	src/front/token.c

unit_tests += tests/unit/http_test
fuzz_targets += tests/fuzz/http_fuzz
dist_man_MANS += man/atlas-http.7
EXTRA_DIST += contrib/systemd

libatlas_a_SOURCES += \
	src/logs/ascii.c \
	src/logs/assemble.c \
	src/logs/cues.c \
	src/logs/frames.c \
	src/logs/growth.c \
	src/logs/harmless.c \
	src/logs/joint.c \
	src/logs/level.c \
	src/logs/level_declared.c \
	src/logs/level_guessed.c \
	src/logs/level_hints.c \
	src/logs/level_json.c \
	src/logs/logins.c \
	src/logs/mask.c \
	src/logs/pairs.c \
	src/logs/private_keys.c \
	src/logs/row.c \
	src/logs/secret_name.c \
	src/logs/secrets.c \
	src/logs/signature.c \
	src/logs/tokens.c \
	src/logs/trace.c \
	src/logs/value.c \
	src/reader/error_groups.c \
	src/reader/errors.c

dist_man_MANS += man/atlas-levels.7

unit_tests += \
	tests/unit/assemble_test \
	tests/unit/errors_test \
	tests/unit/level_test \
	tests/unit/mask_test \
	tests/unit/signature_test \
	tests/unit/trace_test

fuzz_targets += \
	tests/fuzz/assemble_fuzz \
	tests/fuzz/level_fuzz \
	tests/fuzz/mask_fuzz

atlas_SOURCES += \
	src/cli/config.c \
	src/cli/init.c \
	src/cli/init_detect.c \
	src/cli/registration.c \
	src/cli/setup.c \
	src/cli/setup_client.c \
	src/cli/setup_file.c \
	src/cli/setup_omp.c \
	src/cli/setup_plan.c \
	src/cli/setup_program.c

libatlas_a_SOURCES += \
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
	src/config/values.c

dist_man_MANS += \
	man/atlas-setup.1 \
	man/atlas.yaml.5

unit_tests += \
	tests/unit/config_test \
	tests/unit/dotenv_test \
	tests/unit/ready_log_test

fuzz_targets += \
	tests/fuzz/config_fuzz \
	tests/fuzz/dotenv_fuzz \
	tests/fuzz/setup_fuzz

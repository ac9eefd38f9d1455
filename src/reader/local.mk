libatlas_a_SOURCES += \
	src/logs/clues.c \
	src/logs/cursor.c \
	src/logs/date.c \
	src/logs/deadline.c \
	src/logs/file.c \
	src/logs/filter.c \
	src/logs/index.c \
	src/logs/memo.c \
	src/logs/needle.c \
	src/logs/outline.c \
	src/logs/pattern.c \
	src/logs/run.c \
	src/logs/scan.c \
	src/logs/sieve.c \
	src/logs/sieve_plan.c \
	src/logs/spelling.c \
	src/logs/survey.c \
	src/logs/timeline.c \
	src/reader/log_audit.c \
	src/reader/log_follow.c \
	src/reader/log_list.c \
	src/reader/log_page.c \
	src/reader/log_reply.c \
	src/reader/log_search.c \
	src/reader/log_set.c \
	src/reader/log_tail.c \
	src/reader/log_unread.c

unit_tests += \
	tests/unit/clues_test \
	tests/unit/date_test \
	tests/unit/scan_test \
	tests/unit/sieve_test

fuzz_targets += \
	tests/fuzz/clues_fuzz \
	tests/fuzz/cursor_fuzz

dist_man_MANS += man/atlas-logs.7

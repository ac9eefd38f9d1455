#include "runner/process/oom.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"

#include <fcntl.h>

#define FILE_MAX_BYTES (64 << 10)
#define REFRESH_MS 1000

/* A large process takes a while to die. */
#define DYING_MS 2000

void
oom_counter_free(struct oom_counter *counter)
{
	free(steal(&counter->path));
}

/* -1 if the file has no such count. */
static int64_t
read_kills(const char *path)
{
	auto_buf struct buf text = {0};
	uint64_t kills;

	io_read_file(AT_FDCWD, path, FILE_MAX_BYTES, &text);
	for (struct span rest = buf_span(&text), line;
	     span_split(&rest, '\n', &line);)
		if (span_starts(line, "oom_kill ") &&
		    span_to_u64(span_skip(line, strlen("oom_kill ")), &kills))
			return (int64_t)kills;
	return -1;
}

/* Our own cgroup's count leaves out other users' processes. */
static char *
find_count(void)
{
	auto_buf struct buf text = {0};
	struct span id, controllers;

	io_read_file(AT_FDCWD, "/proc/self/cgroup", FILE_MAX_BYTES, &text);
	for (struct span rest = buf_span(&text), line;
	     span_split(&rest, '\n', &line);) {
		if (!span_split(&line, ':', &id) ||
		    !span_split(&line, ':', &controllers) ||
		    (controllers.len > 0 && !span_is(controllers, "memory")))
			continue;

		bool unified = controllers.len == 0;
		auto_free char *path =
			xasprintf("/sys/fs/cgroup%s%.*s/memory.%s",
		                  unified ? "" : "/memory", SPAN_ARGS(line),
		                  unified ? "events" : "oom_control");

		if (read_kills(path) >= 0)
			return steal(&path);
	}
	return xstrdup("/proc/vmstat");
}

static void
read_count(struct oom_counter *counter, int64_t now_ms)
{
	bool first = counter->read_ms == 0;

	if (counter->path == NULL)
		counter->path = find_count();

	int64_t kills = read_kills(counter->path);
	if (kills < 0)
		return;
	if (!first && kills > counter->kills)
		counter->grew_ms = now_ms;
	counter->kills = kills;
	counter->read_ms = now_ms;
}

void
oom_counter_refresh(struct oom_counter *counter, int64_t now_ms)
{
	if (counter->read_ms == 0 || now_ms - counter->read_ms >= REFRESH_MS)
		read_count(counter, now_ms);
}

bool
oom_counter_grew(struct oom_counter *counter, int64_t started_ms,
                 int64_t now_ms)
{
	read_count(counter, now_ms);
	return counter->grew_ms > started_ms &&
	       now_ms - counter->grew_ms <= DYING_MS;
}

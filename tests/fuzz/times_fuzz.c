#include "atlas/base/io.h"
#include "log/store/times.h"

#include "fuzz.h"

#include <sys/mman.h>

static struct span content;

/* A sound header, so that the fuzzer's bytes are the marks. */
static int
open_content(const struct project *project, enum project_file file,
             const char *name, struct file_info *info, struct error *err)
{
	int fd = memfd_create(name, MFD_CLOEXEC);
	char header[TIMES_HEADER_BYTES];

	(void)project, (void)file, (void)err;
	times_encode_header(header, (struct times_header){.stamped = true});
	REQUIRE(io_write_all(fd, (struct span){header, sizeof(header)}) &&
	        io_write_all(fd, content));
	*info = (struct file_info){.size = sizeof(header) + content.len};
	return fd;
}

/*
 * Each byte is a step between sound marks, or damage. Whatever the damage, a
 * mark that is found is on the right side, and without damage it is the
 * nearest.
 */
int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct project project = {.open = open_content};
	auto_buf struct buf marks = {0};
	struct time_mark mark = {.time.us = 1}, found;
	bool damaged = false;

	for (size_t i = 0; i < size; i++) {
		char *bytes = buf_room(&marks, TIMES_MARK_BYTES);

		mark.offset += data[i] % 16 + 1U;
		mark.time.us = (int64_t)mark.offset * 1000;
		times_encode_mark(bytes, mark);
		if (data[i] >= 0xf0) {
			bytes[data[i] % TIMES_MARK_BYTES] ^= 1;
			damaged = true;
		}
		marks.len += TIMES_MARK_BYTES;
	}
	content = buf_span(&marks);

	auto_times struct times *times =
		times_open(&project, "a", (struct segment_id){1, 1});
	REQUIRE(times != NULL);
	for (size_t i = 0, offset = 0; i < size; i++) {
		offset += data[i] % 16 + 1U;
		REQUIRE(times_before(times, offset, &found)
		                ? found.offset == offset ||
		                          (damaged && found.offset < offset)
		                : damaged);
		REQUIRE(times_after(times, offset, &found)
		                ? found.offset == offset
		                : damaged);
		REQUIRE(times_since(times, (int64_t)offset * 1000, &found)
		                ? found.offset == offset
		                : damaged);
	}
	return 0;
}

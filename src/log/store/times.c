#include "log/store/times.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/date.h"
#include "atlas/log/log_file.h"
#include "atlas/project/names.h"
#include "log/store/history.h"

#include <sys/param.h>

#define MAGIC "atlas-t2"
#define PAGE_MARKS ((size_t)256)
#define FILE_MAX_BYTES ((uint64_t)1 << 30)

/* Sorts after every sound mark, so that a search stops short of it. */
#define DAMAGED ((struct time_mark){SIZE_MAX, {.us = INT64_MAX}})

struct times {
	const struct project *project;
	char *name;
	int fd; /* -1 if it has one page, or if descriptors are scarce */
	struct times_header header;
	size_t count;
	struct time_mark *lasts; /* of each whole page; zero until it is read */
	size_t below;            /* the last search's answer */
	size_t page;             /* which marks holds */
	char *encoded;           /* that page */
	struct time_mark marks[]; /* each zero until it is decoded */
};

static void
put(char *out, uint64_t value, size_t len)
{
	for (size_t i = 0; i < len; i++)
		out[i] = (char)(value >> (8 * i));
}

static uint64_t
get(const char *bytes, size_t len)
{
	uint64_t value = 0;

	while (len-- > 0)
		value = value << 8 | (unsigned char)bytes[len];
	return value;
}

/* CRC-16/IBM-3740. Neither a flipped bit nor a run of zeros passes. */
static uint64_t
checksum(const char *bytes, size_t len)
{
	unsigned crc = 0xffff;

	for (size_t i = 0; i < len; i++) {
		unsigned top = crc >> 8 ^ (unsigned char)bytes[i];

		top ^= top >> 4;
		crc = (crc << 8 ^ top << 12 ^ top << 5 ^ top) & 0xffff;
	}
	return crc;
}

static void
seal(char *bytes, size_t len)
{
	put(bytes + len - 2, checksum(bytes, len - 2), 2);
}

static bool
is_sealed(const char *bytes, size_t len)
{
	return get(bytes + len - 2, 2) == checksum(bytes, len - 2);
}

void
times_encode_header(char out[TIMES_HEADER_BYTES], struct times_header header)
{
	put(out, get(MAGIC, 8), 8);
	put(out + 8, header.inode, 8);
	put(out + 16, (uint64_t)header.born_ns, 8);
	put(out + 24, header.stamped, 6);
	seal(out, TIMES_HEADER_BYTES);
}

void
times_encode_mark(char out[TIMES_MARK_BYTES], struct time_mark mark)
{
	put(out, (uint64_t)mark.time.us, 8);
	put(out + 8, mark.offset, 4);
	put(out + 12, (uint64_t)(mark.time.zone_s / 60), 2);
	seal(out, TIMES_MARK_BYTES);
}

static struct time_mark
decode_mark(const char *bytes)
{
	uint64_t us = get(bytes, 8);

	if (!is_sealed(bytes, TIMES_MARK_BYTES) || us == 0 || us >> 58 != 0)
		return DAMAGED;
	return (struct time_mark){
		.offset = (size_t)get(bytes + 8, 4),
		.time = {.us = (int64_t)us,
	                 .zone_s = (int16_t)get(bytes + 12, 2) * 60}};
}

static void
read_page(struct times *times, int fd, size_t page)
{
	size_t count = MIN(PAGE_MARKS, times->count - page * PAGE_MARKS);
	ssize_t got = pread(fd, times->encoded, count * TIMES_MARK_BYTES,
	                    (off_t)(TIMES_HEADER_BYTES +
	                            page * PAGE_MARKS * TIMES_MARK_BYTES));

	for (size_t i = 0; i < count; i++)
		times->marks[i] = got >= (ssize_t)((i + 1) * TIMES_MARK_BYTES)
		                          ? (struct time_mark){0}
		                          : DAMAGED;
	times->page = page;
}

static struct time_mark
mark_in_page(struct times *times, size_t index)
{
	size_t at = index % PAGE_MARKS;

	if (times->marks[at].time.us == 0)
		times->marks[at] =
			decode_mark(times->encoded + at * TIMES_MARK_BYTES);
	return times->marks[at];
}

static int
reopen(const struct times *times)
{
	auto_error struct error err = {0};

	return project_open(times->project, FILE_HISTORY, times->name, NULL,
	                    &err);
}

/* A binary search passes the ends of pages first, so those are remembered. */
static struct time_mark
mark_at(struct times *times, size_t index)
{
	size_t page = index / PAGE_MARKS;
	bool last = index % PAGE_MARKS == PAGE_MARKS - 1;

	if (page == times->page)
		return mark_in_page(times, index);
	if (last && times->lasts[page].time.us != 0)
		return times->lasts[page];

	auto_close int reopened = times->fd < 0 ? reopen(times) : -1;
	int fd = times->fd >= 0 ? times->fd : reopened;
	char bytes[TIMES_MARK_BYTES] = {0};

	if (!last) {
		read_page(times, fd, page);
		return mark_in_page(times, index);
	}
	return times->lasts[page] = pread(fd, bytes, sizeof(bytes),
	                                  (off_t)(TIMES_HEADER_BYTES +
	                                          index * sizeof(bytes))) > 0
	                                    ? decode_mark(bytes)
	                                    : DAMAGED;
}

struct times *
times_open(const struct project *project, const char *stem,
           struct segment_id id)
{
	auto_error struct error err = {0};
	auto_free char *name = history_path(stem, id, SUFFIX_TIMES);
	struct file_info info;
	auto_close int fd =
		project_open(project, FILE_HISTORY, name, &info, &err);
	char header[TIMES_HEADER_BYTES];

	if (fd < 0 || info.size < sizeof(header) ||
	    info.size > FILE_MAX_BYTES ||
	    pread(fd, header, sizeof(header), 0) != (ssize_t)sizeof(header) ||
	    memcmp(header, MAGIC, 8) != 0 || !is_sealed(header, sizeof(header)))
		return NULL;

	size_t count = ((size_t)info.size - sizeof(header)) / TIMES_MARK_BYTES;
	struct times *times =
		xmalloc(sizeof(*times) +
	                MIN(count, PAGE_MARKS) * sizeof(struct time_mark));

	*times = (struct times){
		.project = project,
		.name = steal(&name),
		.fd = -1,
		.header = {.inode = get(header + 8, 8),
	                   .born_ns = (int64_t)get(header + 16, 8),
	                   .stamped = header[24] & 1},
		.count = count,
		.encoded = xmalloc(MIN(count, PAGE_MARKS) * TIMES_MARK_BYTES),
		.lasts = xcalloc(count / PAGE_MARKS + 1,
	                         sizeof(struct time_mark))};
	if (count > 0)
		read_page(times, fd, (count - 1) / PAGE_MARKS);
	if (count > PAGE_MARKS)
		times->fd = log_descriptor_keep(&fd);
	return times;
}

void
times_close(struct times **times)
{
	if (*times == NULL)
		return;
	log_descriptor_close(&(*times)->fd);
	free((*times)->name);
	free((*times)->lasts);
	free((*times)->encoded);
	free(steal(times));
}

const struct times_header *
times_header(const struct times *times)
{
	return &times->header;
}

static bool
is_below(struct times *times, size_t index, size_t offset, int64_t us)
{
	if (index >= times->count)
		return false;

	struct time_mark mark = mark_at(times, index);

	return mark.offset < offset && mark.time.us < us;
}

/* How many marks come before the first that is at the offset or the time. */
static size_t
count_below(struct times *times, size_t offset, int64_t us)
{
	size_t below = times->below, step = 1;

	/* Neighbouring lines mostly share a mark. */
	if (below > 0 && is_below(times, below - 1, offset, us) &&
	    !is_below(times, below, offset, us))
		return below;
	while (step <= times->count / 2)
		step *= 2;
	for (below = 0; step > 0; step /= 2)
		if (is_below(times, below + step - 1, offset, us))
			below += step;
	return times->below = below;
}

static bool
take(struct times *times, size_t index, struct time_mark *mark)
{
	*mark = index < times->count ? mark_at(times, index) : DAMAGED;
	return mark->offset != SIZE_MAX;
}

bool
times_before(struct times *times, size_t offset, struct time_mark *mark)
{
	return take(times, count_below(times, offset + 1, INT64_MAX) - 1, mark);
}

bool
times_after(struct times *times, size_t offset, struct time_mark *mark)
{
	return take(times, count_below(times, offset, INT64_MAX), mark);
}

bool
times_since(struct times *times, int64_t us, struct time_mark *mark)
{
	return take(times, count_below(times, SIZE_MAX, us), mark);
}

bool
times_agree(const struct times *times, struct time_mark mark, struct span line)
{
	return !times->header.stamped ||
	       log_stamp(line) ==
	               (mark.time.us / US_PER_S + mark.time.zone_s) % DAY_S;
}

#include "log/index/index_file.h"
#include "atlas/base/alloc.h"

#include <endian.h>
#include <sys/param.h>

#define MAGIC "atlasix1"
#define CHECK_BYTES sizeof(uint64_t)

/* The most errors in a chunk: one on each line of two bytes. */
#define ERRORS_MAX_BYTES (CHUNK_BYTES / 2 * sizeof(struct index_error))

static uint64_t
mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* The length of each piece is a multiple of 8. */
static uint64_t
checksum(uint64_t seed, uint64_t offset, struct span piece)
{
	uint64_t hash = mix(mix(index_rules, seed), offset), word;

	for (size_t at = 0; at < piece.len; at += sizeof(word)) {
		memcpy(&word, piece.data + at, sizeof(word));
		hash = mix(hash, word);
	}
	return hash;
}

/* Appends a piece to out, if its checksum is right. */
static bool
read_piece(int fd, uint64_t seed, uint64_t offset, size_t len, struct buf *out)
{
	char *room = buf_room(out, len + CHECK_BYTES);

	if (pread(fd, room, len + CHECK_BYTES, (off_t)offset) !=
	    (ssize_t)(len + CHECK_BYTES))
		return false;

	uint64_t check = checksum(seed, offset, (struct span){room, len});
	if (memcmp(room + len, &check, CHECK_BYTES) != 0)
		return false;
	out->len += len;
	return true;
}

/* Appends a piece to out, which is to be written at base. */
static void
add_piece(struct buf *out, uint64_t seed, uint64_t base, const void *data,
          size_t len)
{
	struct span piece = {data, len};
	uint64_t check = checksum(seed, base + out->len, piece);

	buf_add(out, piece);
	buf_add(out, (struct span){(const char *)&check, CHECK_BYTES});
}

static bool
write_at(int fd, uint64_t offset, const struct buf *bytes)
{
	return pwrite(fd, bytes->data, bytes->len, (off_t)offset) ==
	       (ssize_t)bytes->len;
}

/* Of the first and the last line indexed, masked: no hash of a secret. */
static uint64_t
sample_of(struct log_file *log, size_t blocks)
{
	auto_buf struct buf scratch = {0};

	if (blocks == 0)
		return 0;

	size_t last = log_line_start(log, blocks * LOG_BLOCK - 1);
	uint64_t hash =
		mix(last, span_hash(log_line_masked(log, last, &scratch).text));

	return mix(hash, span_hash(log_line_masked(log, 0, &scratch).text));
}

/* Unless it is being written, a log must be just as the writer left it. */
static bool
fits(const struct index_header *header, struct log_file *log)
{
	if (header->blocks > CHUNKS_MAX * CHUNK_BLOCKS ||
	    header->blocks > log->size / LOG_BLOCK)
		return false;
	if (header->size == log->size)
		return header->modified_ns == log->info.modified_ns;
	return !header->closed && log->size > header->size &&
	       header->sample == sample_of(log, header->blocks);
}

bool
index_file_load(struct index_file *file, struct log_file *log)
{
	auto_buf struct buf header = {0};

	if (!read_piece(file->fd, 0, 0, sizeof(file->header), &header))
		return false;
	memcpy(&file->header, header.data, header.len);
	return fits(&file->header, log);
}

bool
index_file_reset(struct index_file *file, const struct log_file *log)
{
	file->header = (struct index_header){
		.id = mix(log->size, (uint64_t)log->info.modified_ns),
		.starts = {sizeof(file->header) + CHECK_BYTES}};
	memcpy(file->header.magic, MAGIC, sizeof(file->header.magic));
	return ftruncate(file->fd, 0) == 0;
}

/* The last chunk is written anew as it grows, so its size is in the seed. */
static uint64_t
seed_of(const struct index_file *file, size_t blocks)
{
	return mix(file->header.id, blocks);
}

/* The bytes of a row. Short rows keep the index of a short log small. */
static size_t
width_of(size_t blocks)
{
	return (blocks + 7) / 8;
}

static void
add_chunk(struct buf *out, uint64_t seed, uint64_t base,
          const struct chunk_content *content)
{
	size_t width = width_of(content->blocks);

	for (size_t first = 0; first < ROW_COUNT; first += PAGE_ROWS) {
		char page[PAGE_ROWS * sizeof(uint64_t)];

		/* Each row's high bytes are overwritten by the next. */
		for (size_t i = 0; i < PAGE_ROWS; i++) {
			uint64_t row = htole64(content->rows[first + i]);

			memcpy(page + i * width, &row, sizeof(row));
		}
		add_piece(out, seed, base, page, PAGE_ROWS * width);
	}
	add_piece(out, seed, base, content->summaries,
	          content->blocks * sizeof(struct block));
	add_piece(out, seed, base, content->errors.data, content->errors.len);
}

bool
index_file_save(struct index_file *file, struct log_file *log, size_t number,
                const struct chunk_content *content)
{
	struct index_header *header = &file->header;
	auto_buf struct buf out = {0};

	if (content != NULL) {
		uint64_t start = header->starts[number];

		add_chunk(&out, seed_of(file, content->blocks), start, content);
		header->starts[number + 1] = start + out.len;
		header->blocks =
			(uint32_t)(number * CHUNK_BLOCKS + content->blocks);
		header->sample = sample_of(log, header->blocks);
		if (log->changed || !write_at(file->fd, start, &out))
			return false;
	}
	if (log->changed)
		return false;
	header->size = log->size;
	header->modified_ns = log->info.modified_ns;
	out.len = 0;
	add_piece(&out, 0, 0, header, sizeof(*header));
	return write_at(file->fd, 0, &out);
}

struct chunk_reader
chunk_open(const struct index_file *file, size_t number)
{
	size_t all = file != NULL ? file->header.blocks : 0;
	size_t before = MIN(number * CHUNK_BLOCKS, all);

	return (struct chunk_reader){.file = file,
	                             .number = number,
	                             .blocks = MIN(all - before, CHUNK_BLOCKS)};
}

void
chunk_close(struct chunk_reader *chunk)
{
	buf_free(&chunk->pages);
}

/* Where a page starts in its chunk. The summaries follow the last. */
static size_t
page_start(const struct chunk_reader *chunk, size_t page)
{
	return page * (PAGE_ROWS * width_of(chunk->blocks) + CHECK_BYTES);
}

static bool
read_in_chunk(struct chunk_reader *chunk, size_t offset, size_t len,
              struct buf *out)
{
	const struct index_file *file = chunk->file;

	if (chunk->blocks == 0 || chunk->damaged)
		return false;
	chunk->damaged = !read_piece(
		file->fd, seed_of(file, chunk->blocks),
		file->header.starts[chunk->number] + offset, len, out);
	return !chunk->damaged;
}

uint64_t
chunk_row(size_t row, void *arg)
{
	struct chunk_reader *chunk = arg;
	size_t width = width_of(chunk->blocks), len = PAGE_ROWS * width;
	uint16_t *slot = &chunk->slots[row / PAGE_ROWS];
	uint64_t bits;

	if (*slot == 0) {
		if (!read_in_chunk(chunk, page_start(chunk, row / PAGE_ROWS),
		                   len, &chunk->pages))
			return UINT64_MAX;
		*slot = (uint16_t)(chunk->pages.len / len);
	}
	/* The bytes of the next rows, or of the checksum, are then overruled.
	 */
	memcpy(&bits,
	       chunk->pages.data + (*slot - 1U) * len + row % PAGE_ROWS * width,
	       sizeof(bits));
	return le64toh(bits) | UINT64_MAX << 1 << (chunk->blocks - 1);
}

bool
chunk_summaries(struct chunk_reader *chunk, struct block *summaries)
{
	auto_buf struct buf piece = {0};

	if (!read_in_chunk(chunk, page_start(chunk, ROW_COUNT / PAGE_ROWS),
	                   chunk->blocks * sizeof(*summaries), &piece))
		return false;
	memcpy(summaries, piece.data, piece.len);
	return true;
}

bool
chunk_errors(struct chunk_reader *chunk, struct buf *errors)
{
	if (chunk->blocks == 0)
		return false;

	const uint64_t *starts = &chunk->file->header.starts[chunk->number];
	size_t offset = page_start(chunk, ROW_COUNT / PAGE_ROWS) +
	                chunk->blocks * sizeof(struct block) + CHECK_BYTES;
	uint64_t len = starts[1] - starts[0] - offset - CHECK_BYTES;

	return len <= ERRORS_MAX_BYTES &&
	       len % sizeof(struct index_error) == 0 &&
	       read_in_chunk(chunk, offset, (size_t)len, errors);
}

/* A new member of struct trace has to be stored here too. */
_Static_assert(sizeof(struct trace) == 5 * sizeof(size_t) + 2 * sizeof(int),
               "struct index_error does not hold all of a trace");

struct index_error
index_error_of(const struct log_finding *finding)
{
	const struct trace *trace = &finding->trace;

	return (struct index_error){
		.signature = finding->signature,
		.first = (uint32_t)(finding->first % CHUNK_BYTES),
		.head = (uint32_t)(trace->head % CHUNK_BYTES),
		.start = (int32_t)(trace->start - trace->head),
		.end = (int32_t)(trace->end - trace->head),
		.cause = (int32_t)(trace->cause - trace->head),
		.origin = (int32_t)trace->origin,
		.count = (uint32_t)finding->count,
		.stream = trace->stream};
}

struct log_finding
index_error_finding(const struct index_error *error, size_t chunk)
{
	size_t head = chunk * CHUNK_BYTES + error->head;

	return (struct log_finding){
		.trace = {.start = head + (size_t)error->start,
	                  .head = head,
	                  .end = head + (size_t)error->end,
	                  .cause = head + (size_t)error->cause,
	                  .origin = (size_t)error->origin,
	                  .level = LEVEL_ERROR,
	                  .stream = error->stream},
		.signature = error->signature,
		.count = error->count,
		.first = chunk * CHUNK_BYTES + error->first};
}

#include "log/index/indexer.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"
#include "atlas/log/mask_by_shape.h"
#include "atlas/project/files.h"
#include "log/index/index_file.h"
#include "log/search/casefold.h"
#include "log/search/filter_run.h"
#include "log/search/prefilter.h"

#define STEP_MS 5

struct indexer {
	struct log_file log;
	struct index_file file;
	struct filter *warnings, *errors;
	struct filter_state *warning_state, *error_state;
	struct buf text, scratch;
	size_t number; /* of the chunk */
	struct chunk_content content;
	uint8_t rows[GRAM_MARKS];
};

/* A chunk that is damaged is made again. */
static void
load_chunk(struct indexer *indexer)
{
	struct chunk_content *content = &indexer->content;
	CLEANUP(chunk_close)
	struct chunk_reader chunk = chunk_open(&indexer->file, indexer->number);
	uint64_t known = (UINT64_C(1) << chunk.blocks) - 1;

	for (size_t row = 0; row < ROW_COUNT && chunk.blocks > 0; row++)
		content->rows[row] = chunk_row(row, &chunk) & known;
	if (chunk_summaries(&chunk, content->summaries) &&
	    chunk_errors(&chunk, &content->errors))
		content->blocks = chunk.blocks;
	else
		memset(content->rows, 0, sizeof(content->rows));
}

/* Only masked text reaches the filter, so the index tells nothing else. */
static void
mark_text(struct indexer *indexer, struct span window, struct span lines)
{
	indexer->text.len = 0;
	while (lines.len > 0) {
		struct span raw = log_take_line(&lines);
		struct span line = mask_line_in(window, raw, &indexer->scratch);

		indexer->rows[ROW_MASKED] |= line.data != raw.data;
		buf_add(&indexer->text, line);
		buf_putc(&indexer->text, '\n');
	}
	grams_mark(indexer->rows, buf_span(&indexer->text), indexer->number);
	indexer->rows[ROW_RARE_FORM] =
		casefold_has_rare_form(buf_span(&indexer->text));
}

static void
add_errors(struct indexer *indexer, size_t from)
{
	auto_findings struct findings found = {.merging = true};
	auto_error struct error unused = {0};
	struct filter_input input = {.log = &indexer->log,
	                             .view = &indexer->log.view,
	                             .from = from,
	                             .to = from + LOG_BLOCK};

	filter_run(indexer->error_state, &input, &found, &unused);
	for (size_t i = 0; i < found.count; i++) {
		struct index_error error = index_error_of(&found.items[i]);

		buf_add(&indexer->content.errors,
		        (struct span){(const char *)&error, sizeof(error)});
	}
}

/* How far the log must reach before a block's traces can no longer change. */
static size_t
settled_at(size_t block)
{
	return (block + 1) * LOG_BLOCK + (size_t)TRACE_MARGIN;
}

/* It saves a query for the last lines from counting those before them. */
static void
count_lines(struct indexer *indexer, size_t to)
{
	struct index_header *header = &indexer->file.header;
	struct log_file *log = &indexer->log;

	if (to <= header->lines_to || to - header->lines_to > 2 * LOG_BLOCK)
		return;
	header->lines +=
		count_newlines(log_read(log, &log->view, header->lines_to, to));
	header->lines_to = to;
}

static bool
add_block(struct indexer *indexer)
{
	struct log_file *log = &indexer->log;
	struct chunk_content *content = &indexer->content;
	size_t block = indexer->number * CHUNK_BLOCKS + content->blocks;
	size_t from = block * LOG_BLOCK, to = from + LOG_BLOCK;
	size_t before = from > MASK_CONTEXT ? from - MASK_CONTEXT : 0;

	if (content->blocks == CHUNK_BLOCKS || log->size < settled_at(block))
		return false;

	struct span window =
		log_read_lines(log, &log->view, before, settled_at(block));
	size_t base = log_view_offset(&log->view, window.data);
	struct span lines = log_lines_within(window, base, from, to);

	if (base + window.len == log->size && window.len > 0 &&
	    !span_ends(window, "\n"))
		return false;
	memset(indexer->rows, 0, sizeof(indexer->rows));
	mark_text(indexer, log->view.bytes, lines);
	indexer->rows[ROW_WARNING] =
		filter_skip(indexer->warning_state, lines).len > 0;
	content->summaries[content->blocks] =
		index_summary(log, &log->view, block);
	count_lines(indexer, to);
	if (indexer->rows[ROW_WARNING])
		add_errors(indexer, from);
	for (size_t row = 0; row < ROW_COUNT; row++)
		content->rows[row] |= (uint64_t)indexer->rows[row]
		                      << content->blocks;
	content->blocks++;
	return true;
}

/* Returns whether it added any. */
static bool
add_blocks(struct indexer *indexer)
{
	int64_t until = clock_steady_ms() + STEP_MS;
	auto_error struct error unused = {0};
	bool any = false;

	load_chunk(indexer);
	indexer->warnings = filter_new(
		&(struct filter_terms){.level = LEVEL_WARN}, &unused);
	indexer->errors =
		filter_new(&(struct filter_terms){.level = LEVEL_ERROR,
	                                          .signatures = true},
	                   &unused);
	indexer->warning_state = filter_state_new(indexer->warnings);
	indexer->error_state = filter_state_new(indexer->errors);
	while ((!any || clock_steady_ms() < until) && add_block(indexer))
		any = true;
	filter_state_free(indexer->warning_state);
	filter_state_free(indexer->error_state);
	filter_free(indexer->warnings);
	filter_free(indexer->errors);
	buf_free(&indexer->text);
	buf_free(&indexer->scratch);
	return any;
}

static bool
step(struct indexer *indexer, bool closed)
{
	struct index_file *file = &indexer->file;
	struct log_file *log = &indexer->log;

	if (!index_file_load(file, log) && !index_file_reset(file, log))
		return false;
	file->header.closed = closed;
	indexer->number = file->header.blocks / CHUNK_BLOCKS;

	bool added = indexer->number < CHUNKS_MAX &&
	             log->size >= settled_at(file->header.blocks) &&
	             add_blocks(indexer);

	count_lines(indexer, log->size);
	return index_file_save(file, log, indexer->number,
	                       added ? &indexer->content : NULL) &&
	       added && log->size >= settled_at(file->header.blocks);
}

bool
indexer_step(int log_fd, int index_fd, bool closed)
{
	auto_free struct indexer *indexer = xcalloc(1, sizeof(*indexer));

	indexer->file.fd = index_fd;
	indexer->log.fd = log_fd;
	indexer->log.info = files_info(log_fd);
	indexer->log.size = (size_t)indexer->log.info.size;

	bool more = indexer->log.info.inode != 0 && step(indexer, closed);
	buf_free(&indexer->content.errors);
	buf_free(&indexer->log.view.memory);
	return more;
}

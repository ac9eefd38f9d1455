#include "runner/process/output.h"
#include "atlas/base/alloc.h"
#include "atlas/base/clock.h"

void
output_init(struct output *output, struct logger_client *logger,
            struct output_target target)
{
	const char *stem = target.stem != NULL ? target.stem : "";

	*output = (struct output){
		.logger = logger,
		.style = target.style,
		.stem = xstrdup(stem),
		.name = xstrdup(target.name != NULL ? target.name : stem),
		.streams = {-1, -1, -1},
	};
}

static void
tell(struct output *output, enum logger_op op, uint32_t arg, struct span body,
     int fd)
{
	logger_client_send(output->logger,
	                   (struct logger_message){op, output->id, arg, body},
	                   fd);
}

static void
tell_definition(struct output *output)
{
	auto_buf struct buf body = {0};

	buf_add(&body, LOGGER_BODY(output->report));
	buf_printf(&body, "%s%c%s%c", output->stem, 0, output->name, 0);
	tell(output, LOGGER_DEFINE, output->style, buf_span(&body), -1);
}

/* No id is used twice, as a report may still be on its way. None is 0. */
static void
define(struct output *output)
{
	struct logger_client *logger = output->logger;

	while (output->id == 0) {
		output->id = (uint32_t)logger->output_count++;
		logger->outputs = array_grow(logger->outputs, output->id,
		                             sizeof(struct output *));
		logger->outputs[output->id] = output->id != 0 ? output : NULL;
		if (output->id != 0)
			tell_definition(output);
	}
}

static void
call(struct output *output, enum logger_op op, struct span body)
{
	define(output);
	logger_client_call(output->logger,
	                   (struct logger_message){op, output->id, 0, body}, -1,
	                   NULL);
}

static void
tell_streams(struct output *output)
{
	bool expects = output->ready_log != NULL && !output->report.matched;

	tell(output, LOGGER_EXPECT, 0,
	     expects ? span_of(output->ready_log) : SPAN(""), -1);
	for (uint32_t i = 0; i < OUTPUT_STREAMS; i++)
		if (output->streams[i] >= 0)
			tell(output, LOGGER_STREAM, i, SPAN(""),
			     output->streams[i]);
}

bool
output_is_open(const struct output *output)
{
	return output->streams[OUTPUT_STDOUT] >= 0 ||
	       output->streams[OUTPUT_TERMINAL] >= 0;
}

void
output_restore(struct output *output, const char *loss)
{
	tell_definition(output);
	if (loss != NULL && output_is_open(output) &&
	    output->style != LOG_NONE) {
		auto_free char *warning = xasprintf(
			"atlas: warning: the logger %s and was replaced; "
			"output that it held is missing here, if there was any",
			loss);

		tell(output, LOGGER_WARN, 0, span_of(warning), -1);
	}
	tell_streams(output);
	for (uint32_t i = 0; i < output->file_count; i++)
		if (output->files[i] >= 0)
			tell(output, LOGGER_STREAM, OUTPUT_FIRST_FILE + i,
			     SPAN(""), output->files[i]);
}

uint32_t
output_add_file(struct output *output, int fd)
{
	uint32_t i = 0;

	while (i < output->file_count && output->files[i] >= 0)
		i++;
	if (i == output->file_count)
		*array_push(output->files, output->file_count) = -1;
	define(output);
	output->files[i] = fd;
	tell(output, LOGGER_STREAM, OUTPUT_FIRST_FILE + i, SPAN(""), fd);
	return i;
}

off_t
output_drop_file(struct output *output, uint32_t number)
{
	logger_client_call(
		output->logger,
		(struct logger_message){.op = LOGGER_DROP_STREAM,
	                                .id = output->id,
	                                .arg = OUTPUT_FIRST_FILE + number},
		-1, NULL);

	auto_close int fd = steal_fd(&output->files[number]);
	return lseek(fd, 0, SEEK_CUR);
}

void
output_read_files(struct output *output)
{
	if (output->file_count > 0)
		tell(output, LOGGER_READ_FILES, 0, SPAN(""), -1);
}

void
output_tell_news(struct output *output)
{
	if (!output->has_news)
		return;
	output->has_news = false;
	if (output->changed != NULL)
		output->changed(output->context);
}

static void
close_streams(struct output *output)
{
	for (size_t i = 0; i < OUTPUT_STREAMS; i++)
		cleanup_close(&output->streams[i]);
}

void
output_free(struct output *output)
{
	if (output->id != 0) {
		tell(output, LOGGER_REMOVE, 0, SPAN(""), -1);
		output->logger->outputs[output->id] = NULL;
	}
	close_streams(output);
	free(output->ready_log);
	free(output->files);
	free(output->stem);
	free(output->name);
}

void
output_open(struct output *output, const char *ready_log,
            const int streams[OUTPUT_STREAMS])
{
	call(output, LOGGER_BEGIN, SPAN(""));
	output->report.matched = false;
	output->report.last_line[0] = '\0';
	free(output->ready_log);
	output->ready_log = ready_log != NULL ? xstrdup(ready_log) : NULL;
	memcpy(output->streams, streams, sizeof(output->streams));
	tell_streams(output);
}

static void
catch_up(struct output *output, enum logger_op op)
{
	if (output_is_open(output) || output->file_count > 0)
		call(output, op, SPAN(""));
	output_tell_news(output);
}

void
output_drain(struct output *output)
{
	catch_up(output, LOGGER_DRAIN);
}

void
output_flush(struct output *output)
{
	catch_up(output, LOGGER_FLUSH);
}

void
output_close(struct output *output)
{
	if (output_is_open(output))
		call(output, LOGGER_CLOSE, SPAN(""));
	close_streams(output);
}

void
output_say(struct output *output, const char *format, ...)
{
	auto_buf struct buf text = {0};

	buf_add_formatted(&text, format);
	call(output, LOGGER_SAY, buf_span(&text));
}

/* With its time set, the store knows an event that it is sent twice. */
void
output_note(struct output *output, struct journal_event event)
{
	if (event.time_us == 0)
		event.time_us = clock_wall_us();
	call(output, LOGGER_NOTE, LOGGER_BODY(event));
}

void
output_tell_restart(struct output *output)
{
	define(output);
	tell(output, LOGGER_RESTARTED, 0, SPAN(""), -1);
}

void
output_tail(const struct output *output, uint32_t lines, struct buf *out)
{
	if (output->id != 0)
		logger_client_call(output->logger,
		                   (struct logger_message){LOGGER_TAIL,
		                                           output->id, lines,
		                                           SPAN("")},
		                   -1, out);
}

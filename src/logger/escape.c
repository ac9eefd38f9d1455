#include "logger/escape.h"
#include "atlas/base/utf8.h"

#define ESC 0x1b
#define BEL 0x07
#define DEL 0x7f

#define BLOCK_BYTES 32
#define PARAM_MAX 9999

static bool
is_plain(unsigned char byte)
{
	return (byte >= ' ' && byte < DEL) || byte == '\n' || byte == '\t';
}

/* is_plain() for BLOCK_BYTES at once, on any processor's vector unit. */
static bool
is_plain_block(const char *block)
{
	typedef signed char bytes __attribute__((vector_size(16)));
	bytes odd = {0}, in;
	uint64_t halves[2];

	for (size_t i = 0; i < BLOCK_BYTES; i += sizeof(in)) {
		memcpy(&in, block + i, sizeof(in));
		odd |= ((in < ' ') | (in == DEL)) &
		       ~((in == '\n') | (in == '\t'));
	}
	memcpy(halves, &odd, sizeof(halves));
	return (halves[0] | halves[1]) == 0;
}

/* How many bytes at the start of text are printable ASCII, tab or LF. */
static size_t
plain_ascii(struct span text)
{
	size_t len = 0;

	while (len + BLOCK_BYTES <= text.len && is_plain_block(text.data + len))
		len += BLOCK_BYTES;
	while (len < text.len && is_plain((unsigned char)text.data[len]))
		len++;
	return len;
}

static bool
is_printable(uint32_t point)
{
	return (point >= ' ' && point < DEL) || point >= 0xa0;
}

/* How many bytes at the start of text need no cleaning. */
static size_t
clean_length(struct span text)
{
	size_t len = 0;

	for (;;) {
		uint32_t point;

		len += plain_ascii(span_skip(text, len));
		if (len == text.len || (text.data[len] & 0x80) == 0)
			return len;

		size_t more = utf8_decode(span_skip(text, len), &point);
		if (more == 0 || !is_printable(point))
			return len;
		len += more;
	}
}

static void
add_text(struct escape_parser *parser, struct span text)
{
	parser->handlers->text(parser->context, text);
}

void
escape_end(struct escape_parser *parser)
{
	for (; parser->character_len > 0; parser->character_len--)
		add_text(parser, SPAN(UTF8_REPLACEMENT));
}

static void
add_character_byte(struct escape_parser *parser, unsigned char byte)
{
	uint32_t point;

	parser->character[parser->character_len++] = (char)byte;

	struct span character = {parser->character, parser->character_len};
	if (utf8_decode(character, &point) > 0) {
		parser->character_len = 0;
		if (is_printable(point))
			add_text(parser, character);
	} else if (character.len == sizeof(parser->character)) {
		escape_end(parser);
	}
}

static void
add_sequence_byte(struct escape_parser *parser, unsigned char byte)
{
	struct control_sequence *sequence = &parser->sequence;

	if (byte >= '@') {
		parser->state = ESCAPE_NONE;
		sequence->final = (char)byte;
		parser->handlers->sequence(parser->context, sequence);
	} else if (byte == ';' || byte == ':') {
		sequence->param_index++;
	} else if (byte < '0' || byte > '9') {
		sequence->marker = (char)byte;
	} else if (sequence->param_index < ARRAY_LEN(sequence->params)) {
		int *param = &sequence->params[sequence->param_index];

		if (*param <= PARAM_MAX / 10)
			*param = *param * 10 + (byte - '0');
	}
}

static void
add_escape_byte(struct escape_parser *parser, unsigned char byte)
{
	/* ESC c resets the terminal, which for a log is to clear it. */
	static const struct control_sequence home = {.final = 'H'};
	bool first = parser->state == ESCAPE_START;

	parser->sequence = (struct control_sequence){0};
	if (first && byte == '[')
		parser->state = ESCAPE_CONTROL;
	else if (first && strchr("]PX^_", byte) != NULL)
		parser->state = ESCAPE_STRING;
	else
		parser->state = byte < '0' ? ESCAPE_INTERMEDIATE : ESCAPE_NONE;
	if (first && byte == 'c')
		parser->handlers->sequence(parser->context, &home);
}

/* A line ending also ends a sequence, so a stray ESC cannot swallow a log. */
static void
add_control(struct escape_parser *parser, char byte)
{
	if (byte == ESC)
		parser->state = ESCAPE_START;
	else if (byte == BEL || byte == '\n' || byte == '\r')
		parser->state = ESCAPE_NONE;

	if (parser->state != ESCAPE_NONE)
		return;
	if (byte == '\n' || byte == '\t')
		add_text(parser, (struct span){&byte, 1});
	else if (byte == '\r' || byte == '\b')
		parser->handlers->control(parser->context, byte);
}

static void
add_byte(struct escape_parser *parser, unsigned char byte)
{
	if ((byte & 0xc0) != 0x80)
		escape_end(parser);
	if (byte > DEL && parser->state != ESCAPE_STRING)
		parser->state = ESCAPE_NONE;

	if (byte < ' ' || byte == DEL)
		add_control(parser, (char)byte);
	else if (parser->state == ESCAPE_NONE)
		add_character_byte(parser, byte);
	else if (parser->state == ESCAPE_CONTROL)
		add_sequence_byte(parser, byte);
	else if (parser->state != ESCAPE_STRING)
		add_escape_byte(parser, byte);
}

void
escape_parse(struct escape_parser *parser, struct span bytes)
{
	while (bytes.len > 0) {
		size_t len = 0;

		if (parser->state == ESCAPE_NONE && parser->character_len == 0)
			len = clean_length(bytes);
		if (len > 0)
			add_text(parser, (struct span){bytes.data, len});
		else
			add_byte(parser, (unsigned char)bytes.data[len++]);
		bytes = span_skip(bytes, len);
	}
}

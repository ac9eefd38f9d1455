#include "atlas/base/http_parse.h"
#include "atlas/base/ascii.h"

#define CHUNK_LINE_MAX 1024
#define CHUNK_DIGITS_MAX 15

#define NO_FAULT ((struct http_fault){0})
#define MALFORMED(why) ((struct http_fault){STATUS_BAD_REQUEST, (why)})

static const char *const field_names[FIELD_COUNT] = {
	[FIELD_AUTHORIZATION] = "Authorization",
	[FIELD_CONTENT_ENCODING] = "Content-Encoding",
	[FIELD_CONTENT_LENGTH] = "Content-Length",
	[FIELD_CONTENT_TYPE] = "Content-Type",
	[FIELD_COOKIE] = "Cookie",
	[FIELD_EXPECT] = "Expect",
	[FIELD_HOST] = "Host",
	[FIELD_MCP_METHOD] = "Mcp-Method",
	[FIELD_MCP_NAME] = "Mcp-Name",
	[FIELD_MCP_VERSION] = "MCP-Protocol-Version",
	[FIELD_ORIGIN] = "Origin",
	[FIELD_TRANSFER_ENCODING] = "Transfer-Encoding",
	[FIELD_VIA_MCP] = "X-Atlas-Via-MCP",
};

/* What the fields that are lists have said so far. */
struct list_fields {
	bool close;
	bool keep_alive;
	bool any_accept;
};

const char *
http_field_name(enum http_field field)
{
	return field_names[field];
}

bool
http_is(struct span text, const char *word)
{
	size_t i = 0;

	while (i < text.len && word[i] != '\0' &&
	       ascii_lower(text.data[i]) == ascii_lower(word[i]))
		i++;
	return i == text.len && word[i] == '\0';
}

struct span
http_bare(struct span value)
{
	struct span bare = value;

	span_split(&value, ';', &bare);
	return span_trim(bare);
}

static bool
is_token_char(char c)
{
	return ascii_is(c, ASCII_NAME) || ascii_among(c, "!#$%&'*+^`|~");
}

static size_t
token_length(struct span text)
{
	size_t len = 0;

	while (is_token_char(ascii_at(text, len)))
		len++;
	return len;
}

bool
http_is_token(struct span text)
{
	return text.len > 0 && token_length(text) == text.len;
}

/* Takes a token and the separator after it. */
static bool
take_token(struct span *line, char separator, struct span *token)
{
	size_t len = token_length(*line);

	if (len == 0 || ascii_at(*line, len) != separator)
		return false;
	*token = (struct span){line->data, len};
	*line = span_skip(*line, len + 1);
	return true;
}

/* How much of text comes before any control character other than tab. */
static size_t
plain_length(struct span text)
{
	size_t len = 0;

	while (len < text.len && text.data[len] != 0x7f &&
	       ((unsigned char)text.data[len] >= ' ' || text.data[len] == '\t'))
		len++;
	return len;
}

bool
http_is_field_value(struct span text)
{
	return plain_length(text) == text.len;
}

/* False unless it ends in CR LF, with no control byte before but tabs. */
static bool
take_line(struct span *text, struct span *line)
{
	size_t len = plain_length(*text);

	*line = (struct span){text->data, len};
	if (!span_starts(span_skip(*text, len), "\r\n"))
		return false;
	*text = span_skip(*text, len + 2);
	return true;
}

size_t
http_head_length(struct span bytes, size_t scanned)
{
	/* A TLS greeting, say, need not wait for a line end. */
	if (bytes.len > 0 && bytes.data[0] != '\r' &&
	    !is_token_char(bytes.data[0]))
		return 1;

	struct span rest = span_skip(bytes, scanned);
	for (const char *end;
	     rest.len > 0 && (end = memchr(rest.data, '\n', rest.len));) {
		size_t len = (size_t)(end - bytes.data) + 1;
		struct span so_far = {bytes.data, len};

		if (span_ends(so_far, "\n\r\n") || !span_ends(so_far, "\r\n"))
			return len;
		rest = span_skip(bytes, len);
	}
	return 0;
}

/* Sets *authority only if the target is a whole URL. */
static struct span
path_of(struct span target, struct span *authority)
{
	struct span path = target;

	span_split(&target, '?', &path);
	if (!ascii_starts(path, "http://") && !ascii_starts(path, "https://"))
		return path;
	path = span_skip(path, path.data[4] == ':' ? 7 : 8);

	const char *slash = memchr(path.data, '/', path.len);
	*authority = slash != NULL ? span_between(path.data, slash) : path;
	return span_skip(path, authority->len);
}

static struct http_fault
take_request_line(struct span *text, struct http_head *head,
                  struct span *authority)
{
	struct span line, target;

	/* Some clients end a body with a line break that they do not count. */
	if (span_starts(*text, "\r\n"))
		*text = span_skip(*text, 2);
	if (!take_line(text, &line) || !take_token(&line, ' ', &head->method) ||
	    !span_split(&line, ' ', &target) || target.len == 0 ||
	    memchr(target.data, '\t', target.len) != NULL ||
	    line.len != strlen("HTTP/1.1") || !ascii_fits(line, "HTTP/#.#"))
		return MALFORMED("this is not a plain HTTP request");
	if (!span_starts(line, "HTTP/1."))
		return (struct http_fault){STATUS_BAD_VERSION, "use HTTP/1.1"};
	head->is_1_0 = span_is(line, "HTTP/1.0");
	head->path = path_of(target, authority);
	return NO_FAULT;
}

static void
note_accept(struct span value, struct http_head *head,
            struct list_fields *lists)
{
	for (struct span item; span_split(&value, ',', &item);) {
		struct span type = http_bare(item);
		bool any = span_is(type, "*/*");

		lists->any_accept = true;
		head->accepts_json |= any || http_is(type, "application/*") ||
		                      http_is(type, "application/json");
		head->accepts_events |= any || http_is(type, "text/*") ||
		                        http_is(type, "text/event-stream");
	}
}

static void
note_connection(struct span value, struct list_fields *lists)
{
	for (struct span item; span_split(&value, ',', &item);) {
		lists->close |= http_is(span_trim(item), "close");
		lists->keep_alive |= http_is(span_trim(item), "keep-alive");
	}
}

static struct http_fault
note_field(struct span line, struct http_head *head, struct list_fields *lists)
{
	struct span name;

	if (!take_token(&line, ':', &name))
		return MALFORMED("a header has no valid name");
	if (http_is(name, "Accept"))
		note_accept(line, head, lists);
	else if (http_is(name, "Connection"))
		note_connection(line, lists);
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		if (!http_is(name, field_names[i]))
			continue;
		if (head->fields[i].data != NULL)
			return MALFORMED("a header that may come once is "
			                 "repeated");
		head->fields[i] = span_trim(line);
	}
	return NO_FAULT;
}

static struct http_fault
settle_framing(struct http_head *head)
{
	struct span coding = head->fields[FIELD_TRANSFER_ENCODING];
	struct span length = head->fields[FIELD_CONTENT_LENGTH];
	struct span expect = head->fields[FIELD_EXPECT];

	head->chunked = coding.data != NULL;
	if (head->chunked && (length.data != NULL || head->is_1_0))
		return MALFORMED("Transfer-Encoding needs HTTP/1.1, and no "
		                 "Content-Length");
	if (head->chunked && !http_is(coding, "chunked"))
		return (struct http_fault){STATUS_NOT_IMPLEMENTED,
		                           "Transfer-Encoding must be chunked"};
	if (length.data != NULL && !span_to_u64(length, &head->length))
		return MALFORMED("Content-Length is not a number");
	if (expect.data == NULL || head->is_1_0)
		return NO_FAULT;
	head->expects_continue = true;
	if (!http_is(expect, "100-continue"))
		return (struct http_fault){STATUS_BAD_EXPECTATION,
		                           "Expect must be 100-continue"};
	return NO_FAULT;
}

struct http_fault
http_head_parse(struct span text, struct http_head *head)
{
	struct span authority = {0}, line;
	struct list_fields lists = {0};

	*head = (struct http_head){0};

	struct http_fault fault = take_request_line(&text, head, &authority);
	while (fault.why == NULL && !span_is(text, "\r\n"))
		fault = take_line(&text, &line)
		                ? note_field(line, head, &lists)
		                : MALFORMED("a header holds a control byte, or "
		                            "does not end in CR LF");
	if (fault.why != NULL)
		return fault;
	if (head->fields[FIELD_HOST].data == NULL)
		return MALFORMED("the Host header is missing");
	if (authority.data != NULL)
		head->fields[FIELD_HOST] = authority;
	if (!lists.any_accept)
		head->accepts_json = head->accepts_events = true;
	head->keep_alive = !lists.close && (lists.keep_alive || !head->is_1_0);
	return settle_framing(head);
}

struct http_body
http_body_start(const struct http_head *head)
{
	return (struct http_body){.next = head->chunked ? BODY_SIZE : BODY_DATA,
	                          .chunked = head->chunked,
	                          .left = head->length};
}

static bool
note_chunk_size(struct http_body *body, struct span line)
{
	struct span digits = ascii_take(line, ASCII_HEX);
	struct span rest = span_skip(line, digits.len);

	if (digits.len == 0 || digits.len > CHUNK_DIGITS_MAX ||
	    (rest.len > 0 && !span_starts(span_trim(rest), ";")))
		return false;
	for (size_t i = 0; i < digits.len; i++) {
		char c = ascii_lower(digits.data[i]);

		body->left = body->left * 16 +
		             (uint64_t)(c <= '9' ? c - '0' : c - 'a' + 10);
	}
	body->next = body->left > 0 ? BODY_DATA : BODY_TRAILER;
	return true;
}

static bool
note_chunk_line(struct http_body *body, struct span line)
{
	struct span name;

	if (body->next == BODY_SIZE)
		return note_chunk_size(body, line);
	if (line.len == 0) {
		body->next =
			body->next == BODY_TRAILER ? BODY_WHOLE : BODY_SIZE;
		return true;
	}
	body->trailer += line.len;
	return body->next == BODY_TRAILER && body->trailer <= HTTP_HEAD_MAX &&
	       take_token(&line, ':', &name);
}

/* Returns whether that was all that had been announced. */
static bool
take_data(struct http_body *body, struct span *bytes, struct buf *out)
{
	size_t count =
		bytes->len < body->left ? bytes->len : (size_t)body->left;

	buf_add(out, (struct span){bytes->data, count});
	*bytes = span_skip(*bytes, count);
	body->left -= count;
	if (body->left == 0)
		body->next = body->chunked ? BODY_DATA_END : BODY_WHOLE;
	return body->left == 0;
}

struct http_fault
http_body_take(struct http_body *body, struct span *bytes, struct buf *out,
               size_t max)
{
	while (body->next != BODY_WHOLE) {
		size_t seen = bytes->len < CHUNK_LINE_MAX ? bytes->len
		                                          : CHUNK_LINE_MAX;
		struct span line;

		if (body->next == BODY_DATA) {
			if (body->left > max - out->len ||
			    !take_data(body, bytes, out))
				break;
		} else if (memchr(bytes->data, '\n', seen) == NULL) {
			if (seen < CHUNK_LINE_MAX)
				break;
			return MALFORMED("a chunk's line is too long");
		} else if (!take_line(bytes, &line) ||
		           !note_chunk_line(body, line)) {
			return MALFORMED("the chunks are malformed");
		}
	}
	return NO_FAULT;
}

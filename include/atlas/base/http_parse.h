/*
 * HTTP/1.1 requests, from bytes to values. Whatever a proxy might frame in
 * another way is refused.
 */
#ifndef ATLAS_BASE_HTTP_PARSE_H
#define ATLAS_BASE_HTTP_PARSE_H

#include "atlas/base/buf.h"

#define HTTP_HEAD_MAX (16 << 10)

enum http_status {
	STATUS_OK = 200,
	STATUS_ACCEPTED = 202,
	STATUS_NO_CONTENT = 204,
	STATUS_BAD_REQUEST = 400,
	STATUS_UNAUTHORIZED = 401,
	STATUS_FORBIDDEN = 403,
	STATUS_NOT_FOUND = 404,
	STATUS_BAD_METHOD = 405,
	STATUS_NOT_ACCEPTABLE = 406,
	STATUS_TIMEOUT = 408,
	STATUS_BODY_TOO_LARGE = 413,
	STATUS_BAD_MEDIA_TYPE = 415,
	STATUS_BAD_EXPECTATION = 417,
	STATUS_HEAD_TOO_LARGE = 431,
	STATUS_NOT_IMPLEMENTED = 501,
	STATUS_BAD_GATEWAY = 502,
	STATUS_UNAVAILABLE = 503,
	STATUS_BAD_VERSION = 505,
};

/* Why a request is refused. {0} is no fault. */
struct http_fault {
	enum http_status status;
	const char *why;
};

/* The fields that are kept. None may come twice. */
enum http_field {
	FIELD_AUTHORIZATION,
	FIELD_CONTENT_ENCODING,
	FIELD_CONTENT_LENGTH,
	FIELD_CONTENT_TYPE,
	FIELD_COOKIE,
	FIELD_EXPECT,
	FIELD_HOST,
	FIELD_MCP_METHOD,
	FIELD_MCP_NAME,
	FIELD_MCP_VERSION,
	FIELD_ORIGIN,
	FIELD_TRANSFER_ENCODING,
	FIELD_VIA_MCP,
	FIELD_COUNT,
};

struct http_head {
	struct span method;
	struct span path;                /* without its query */
	struct span fields[FIELD_COUNT]; /* trimmed; data is NULL if absent */
	bool is_1_0;
	bool keep_alive;
	bool chunked;
	bool expects_continue;
	bool accepts_json;
	bool accepts_events;
	uint64_t length; /* of a body that is not chunked */
};

const char *http_field_name(enum http_field field);

/* Whether text is the word, in any case. */
bool http_is(struct span text, const char *word);

/* Whether text can be the name of a field, and its value. */
bool http_is_token(struct span text);
bool http_is_field_value(struct span text);

/* A value without the parameters that follow a semicolon. */
struct span http_bare(struct span value);

/*
 * How many of the bytes to give to http_head_parse(); 0 if more are needed.
 * The first scanned of them gave 0 before.
 */
size_t http_head_length(struct span bytes, size_t scanned);

/* The spans of head point into text. */
struct http_fault http_head_parse(struct span text, struct http_head *head);

struct http_body {
	enum {
		BODY_SIZE,
		BODY_DATA,
		BODY_DATA_END,
		BODY_TRAILER,
		BODY_WHOLE,
	} next;
	bool chunked;
	uint64_t left;  /* of the data that has been announced */
	size_t trailer; /* its bytes so far */
};

struct http_body http_body_start(const struct http_head *head);

/*
 * Takes what it can off bytes, and appends the data to out. It stops short of
 * announced data that would make out longer than max.
 */
struct http_fault http_body_take(struct http_body *body, struct span *bytes,
                                 struct buf *out, size_t max);

#endif

#include "engine/excerpt.h"
#include "atlas/base/alloc.h"
#include "atlas/base/rawjson.h"
#include "atlas/base/utf8.h"

#include <inttypes.h>

#define TRAILER_BYTES 380     /* what says how to go on, at its longest */
#define CURSOR_BYTES 64       /* a cursor in it */
#define COUNT_BYTES 24        /* a number in it, with its punctuation */
#define SHORT_LIST_BYTES 1000 /* beside a longer one, it is always whole */
#define SHORT_VALUE_BYTES 200 /* an abridged row keeps it */
#define ABRIDGED_BYTES 2000
#define WRAPPER SPAN("\"items\"")

struct cut {
	const struct excerpt *want;
	struct buf *out;
	size_t room; /* for all rows */
	size_t used;
	uint64_t index;
	struct excerpt_count count;
	size_t abridged;
	struct buf omitted; /* "list":count for each */
	struct span truncated;
	struct buf cursors; /* the members that lead past the last row */
};

/* A row of an object has a key. */
struct cut_row {
	struct span key;
	struct span value;
};

static void
separate(struct buf *out)
{
	if (out->len > 0 && out->data[out->len - 1] != '{' &&
	    out->data[out->len - 1] != '[')
		buf_putc(out, ',');
}

static void
add_key(struct buf *out, struct span key)
{
	separate(out);
	buf_add(out, key);
	if (key.len > 0)
		buf_putc(out, ':');
}

static void
add_short(struct buf *out, struct span value)
{
	if (value.len <= SHORT_VALUE_BYTES)
		buf_add(out, value);
	else
		buf_printf(out, "\"[%zu bytes left out]\"", value.len);
}

/* Keeps an object's short members, which say what it is. */
static void
abridge(struct cut_row row, size_t room, struct buf *out)
{
	struct span items = rawjson_items(row.value), key, value;

	if (row.key.len > 0) {
		add_short(out, row.key);
		buf_putc(out, ':');
	}

	size_t start = out->len;
	if (span_starts(row.value, "{")) {
		buf_putc(out, '{');
		while (out->len < room && rawjson_next(&items, &key) &&
		       rawjson_next(&items, &value)) {
			add_key(out, key);
			add_short(out, value);
		}
		buf_putc(out, '}');
		if (out->len < room)
			return;
	}
	out->len = start;
	buf_printf(out, "\"[%zu bytes left out]\"", row.value.len);
}

static bool
add_row(struct cut *cut, struct cut_row row)
{
	struct span text =
		span_between(row.key.len > 0 ? row.key.data : row.value.data,
	                     span_end(row.value));
	auto_buf struct buf abridged = {0};

	if (text.len >= cut->room) {
		abridge(row,
		        cut->room < ABRIDGED_BYTES ? cut->room : ABRIDGED_BYTES,
		        &abridged);
		text = buf_span(&abridged);
	}
	if (cut->used + text.len >= cut->room && cut->count.shown > 0)
		return false;
	separate(cut->out);
	buf_add(cut->out, text);
	cut->used += text.len + 1;
	cut->abridged += abridged.len > 0;
	cut->count.shown++;
	return true;
}

static void
add_list(struct cut *cut, struct span name, struct span list)
{
	struct span items = rawjson_items(list);
	struct cut_row row = {0};
	bool is_object = span_starts(list, "{");
	size_t before = cut->count.omitted;

	add_key(cut->out, name);
	buf_putc(cut->out, is_object ? '{' : '[');
	while ((!is_object || rawjson_next(&items, &row.key)) &&
	       rawjson_next(&items, &row.value))
		if (cut->index++ >= cut->want->offset &&
		    (cut->count.omitted > 0 || !add_row(cut, row)))
			cut->count.omitted++;
	buf_putc(cut->out, is_object ? '}' : ']');

	size_t omitted = cut->count.omitted - before + cut->want->rows_beyond;
	if (omitted > 0) {
		add_key(&cut->omitted, name);
		buf_printf(&cut->omitted, "%zu", omitted);
	}
}

/* An object's members, found once, as passing a long one takes time. */
struct cut_members {
	struct cut_row *each;
	size_t count;
	size_t threshold; /* the size from which arrays are cut; 0 if none */
};

static struct cut_members
members_of(struct span object)
{
	struct span items = rawjson_items(object);
	struct cut_members members = {0};
	struct cut_row row;

	while (rawjson_next(&items, &row.key) &&
	       rawjson_next(&items, &row.value)) {
		*array_push(members.each, members.count) = row;
		if (span_starts(row.value, "[") &&
		    row.value.len > members.threshold)
			members.threshold = row.value.len;
	}
	if (members.threshold > SHORT_LIST_BYTES)
		members.threshold = SHORT_LIST_BYTES;
	return members;
}

static bool
is_list(struct span value, const struct cut_members *members)
{
	return span_starts(value, "[") && value.len >= members->threshold;
}

static bool
is_cursor(struct span key)
{
	return span_is(key, "\"nextCursor\"") || span_is(key, "\"next\"");
}

/*
 * The bytes of an excerpt of the object that has no row in it. The trailer has
 * room for a cursor, so rows that fit without one also fit with one.
 */
static size_t
frame_bytes(const struct cut_members *members)
{
	size_t bytes = 0;

	for (size_t i = 0; i < members->count; i++) {
		struct cut_row row = members->each[i];

		if (is_list(row.value, members))
			bytes += 2 * row.key.len + COUNT_BYTES;
		else if (!is_cursor(row.key) || row.value.len > CURSOR_BYTES)
			bytes += row.key.len + strlen(":,") + row.value.len;
	}
	return bytes;
}

static void
add_members(struct cut *cut, const struct cut_members *members)
{
	for (size_t i = 0; i < members->count; i++) {
		struct cut_row row = members->each[i];
		struct buf *to = is_cursor(row.key) ? &cut->cursors : cut->out;

		if (is_list(row.value, members)) {
			add_list(cut, row.key, row.value);
		} else if (span_is(row.key, "\"truncated\"")) {
			cut->truncated = row.value;
		} else {
			add_key(to, row.key);
			buf_add(to, row.value);
		}
	}
}

static void
explain(const struct cut *cut, size_t whole_bytes)
{
	const struct excerpt *want = cut->want;
	uint64_t next = want->offset + cut->count.shown;

	if (want->is_final) {
		buf_puts(cut->out, "\"how\":\"The call was carried out. Do not "
		                   "repeat it just to see the rest.\"");
	} else if (cut->count.omitted > 0) {
		buf_printf(
			cut->out,
			"\"nextOffset\":%" PRIu64
			",\"how\":\"Repeat the call with offset: %" PRIu64
			" for the next rows, or with max_bytes: %zu for %s.\"",
			next, next, whole_bytes,
			span_is(cut->truncated, "true")
				? "all that the engine sent, which is not all "
				  "that it has"
				: "all");
	} else if (want->rows_beyond > 0) {
		buf_printf(cut->out,
		           "\"how\":\"Pass nextCursor as %s for the next rows, "
		           "or raise max_bytes.\"",
		           want->cursor_argument);
	} else {
		buf_printf(cut->out,
		           "\"how\":\"Repeat the call with max_bytes: %zu for "
		           "whole rows.\"",
		           whole_bytes);
	}
}

static void
add_trailer(const struct cut *cut, size_t whole_bytes)
{
	bool is_whole = cut->omitted.len == 0 && cut->abridged == 0;
	struct buf *out = cut->out;

	buf_puts(out, ",\"truncated\":");
	buf_add(out, is_whole ? cut->truncated : SPAN("true"));
	/* Whoever followed the engine's cursor would skip the rows left out. */
	if (cut->cursors.len > 0 &&
	    (cut->count.omitted == 0 || cut->want->is_final)) {
		buf_putc(out, ',');
		buf_add(out, buf_span(&cut->cursors));
	}
	if (is_whole)
		return;
	buf_puts(out, ",\"omitted\":{");
	if (cut->omitted.len > 0)
		buf_printf(out, "\"rows\":{%.*s},",
		           SPAN_ARGS(buf_span(&cut->omitted)));
	if (cut->abridged > 0)
		buf_printf(out, "\"abridgedRows\":%zu,", cut->abridged);
	explain(cut, whole_bytes);
	buf_putc(out, '}');
}

struct excerpt_count
excerpt_json(struct span json, const struct excerpt *want, struct buf *out)
{
	struct cut cut = {.want = want,
	                  .out = out,
	                  .room = want->max_bytes - TRAILER_BYTES,
	                  .truncated = SPAN("false")};
	size_t whole_bytes =
		json.len + (want->offset > 0 ? TRAILER_BYTES * 2 : 0);

	json = span_trim(json);

	struct cut_members members = members_of(
		span_starts(json, "{") && !want->by_members ? json : SPAN(""));
	size_t frame = members.threshold > 0 ? frame_bytes(&members) : SIZE_MAX;
	buf_putc(out, '{');
	if (frame <= cut.room / 2) {
		cut.room -= frame;
		add_members(&cut, &members);
	} else {
		add_list(&cut, WRAPPER, json);
	}
	add_trailer(&cut, whole_bytes);
	buf_putc(out, '}');
	free(members.each);
	buf_free(&cut.omitted);
	buf_free(&cut.cursors);
	return cut.count;
}

void
excerpt_text(struct span text, const struct excerpt *want, struct buf *out)
{
	size_t start =
		utf8_within(text, want->offset < text.len ? (size_t)want->offset
	                                                  : text.len)
			.len;
	struct span rest = span_skip(text, start);
	struct span part = utf8_within(rest, want->max_bytes);

	if (part.len == 0)
		part = utf8_prefix(rest, 1);
	buf_printf(out, "[truncated: bytes %zu to %zu of %zu", start,
	           start + part.len, text.len);
	if (part.len < rest.len)
		buf_printf(out, "; repeat the call with offset: %zu for more",
		           start + part.len);
	buf_puts(out, "]\n");
	buf_add(out, part);
}

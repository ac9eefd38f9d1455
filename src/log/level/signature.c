#include "log/level/signature.h"

#include "atlas/base/ascii.h"
#include "atlas/log/log_file.h"
#include "atlas/log/mask_by_shape.h"
#include "log/level/code_place.h"
#include "log/level/frames.h"

/* The shortest ids that can be told from words when they have no digit. */
#define HEX_ID_MIN 8
#define MIXED_ID_MIN 12

/* Dashes and underscores split UUIDs and the like, as they split names. */
#define RUN (ASCII_IDENT | ASCII_DASH)

static const char calendar[] = "am apr aug dec feb fri jan jul jun mar may mon "
			       "nov oct pm sat sep sun thu tue wed ";

/* One duration or size is in other units than the next. */
static const char units[] = "b bytes gb gib h kb kib m mb mib min minute "
			    "minutes ms ns s sec second seconds secs us ";

static uint64_t
mix(uint64_t signature, struct span bytes)
{
	for (size_t i = 0; i < bytes.len; i++)
		signature = (signature << 7 | signature >> 57) +
		            (unsigned char)bytes.data[i];
	return (signature ^ signature >> 32) * 0x9e3779b97f4a7c15;
}

static bool
is_class_name(struct span word)
{
	return span_ends(word, "Error") || span_ends(word, "Exception");
}

/* As "V1StGXR8_Z5jdHi6B-myT" is; a name in camel case has fewer capitals. */
static bool
is_mixed_id(struct span run)
{
	return run.len >= MIXED_ID_MIN &&
	       ascii_count(run, ASCII_UPPER) * 4 >= run.len &&
	       ascii_count(run, ASCII_LOWER) * 8 >= run.len &&
	       !is_class_name(run);
}

/* Letters and digits, with the classes that any and that all of them have. */
struct alnum_word {
	struct span text;
	unsigned any, all;
};

static struct alnum_word
take_word(struct span text)
{
	struct alnum_word word = {.text = {text.data, 0}, .all = ~0U};

	for (; word.text.len < text.len; word.text.len++) {
		unsigned classes =
			ascii_classes[(unsigned char)text.data[word.text.len]];

		if ((classes & ASCII_ALNUM) == 0)
			break;
		word.any |= classes;
		word.all &= classes;
	}
	return word;
}

/* Part of a UUID, or the end of a pod's name, which has no vowels. */
static bool
continues_id(const struct alnum_word *word)
{
	struct span text = word->text;

	if (text.len == 4)
		return (word->all & ASCII_HEX) != 0;
	for (size_t i = 0; i < text.len; i++)
		if (ascii_among(text.data[i], "aeiouAEIOU"))
			return false;
	return text.len == 5;
}

/* The part of a word that is no number or id: "cache" of "cache2". */
static struct span
stable_part(const struct alnum_word *word, bool beside_id)
{
	struct span text = word->text;
	bool hex = (word->all & ASCII_HEX) != 0;

	if (beside_id && continues_id(word))
		return SPAN("");
	if ((word->any & ASCII_DIGIT) == 0) {
		bool id = hex && text.len >= HEX_ID_MIN;
		bool date = text.len <= 3 && (word->any & ASCII_UPPER) != 0 &&
		            ascii_listed(text, calendar);

		return id || date ? SPAN("") : text;
	}
	if (hex && text.len > 3)
		return SPAN("");

	struct span letters = ascii_take(text, ASCII_LETTER);
	struct span rest = span_skip(text, letters.len);
	if (ascii_all(rest, ASCII_DIGIT))
		return hex && letters.len < 2 ? SPAN("") : letters;
	return is_class_name(text) ? text : SPAN("");
}

/* Takes the run that the message starts with off it. */
static uint64_t
add_run(uint64_t signature, struct span *message)
{
	const char *start = message->data;
	uint64_t with_run = signature;
	unsigned any = 0;

	for (bool beside_id = false;; *message = span_skip(*message, 1)) {
		struct alnum_word word = take_word(*message);
		struct span stable = stable_part(&word, beside_id);

		if (stable.len > 0)
			with_run = mix(with_run, stable);
		beside_id = stable.len == 0;
		any |= word.any;
		*message = span_skip(*message, word.text.len);
		if (!ascii_is(ascii_at(*message, 0), RUN))
			break;
	}
	return (any & ASCII_UPPER) != 0 &&
	                       is_mixed_id(span_between(start, message->data))
	               ? signature
	               : with_run;
}

static struct span
skip_unit(struct span text)
{
	struct span rest = span_skip(text, span_starts(text, " "));

	rest = span_skip(rest, span_starts(rest, "µ") ? strlen("µ") : 0);

	struct span word = ascii_take(rest, RUN);
	return ascii_listed(word, units) ? span_skip(rest, word.len) : text;
}

/* Punctuation is ignored too, so that "1,024" and "-1.5" are as "7" is. */
uint64_t
signature_add(uint64_t signature, struct span message)
{
	if (message.len > SIGNATURE_BYTES) {
		message.len = SIGNATURE_BYTES;
		message.len -= ascii_take_last(message, RUN).len;
	}
	while (message.len > 0) {
		if (ascii_is(message.data[0], RUN)) {
			signature = add_run(signature, &message);
			if (ascii_is(message.data[-1], ASCII_DIGIT))
				message = skip_unit(message);
			continue;
		}
		if ((message.data[0] & 0x80) != 0)
			signature =
				mix(signature, (struct span){message.data, 1});
		message = span_skip(message, 1);
	}
	return signature;
}

static uint64_t
add_line(uint64_t signature, struct span window, size_t offset, bool origin)
{
	auto_buf struct buf scratch = {0};
	struct span rest = span_skip(window, offset);
	struct span line = mask_line_in(window, log_take_line(&rest), &scratch);
	struct span text = line_parse(line).text;

	/* A frame names its function; a diagnostic has only its line to go by.
	 */
	if (origin && !frame_is_code(frame_untag(text)) &&
	    !frame_is_go_file(frame_untag(text)))
		signature += span_hash(place_in(text).line);
	return signature_add(signature, text);
}

/*
 * A head such as "Traceback" says little, so the cause counts too. So does the
 * place: the same words from two functions are two faults.
 */
uint64_t
trace_signature(struct span window, const struct trace *trace)
{
	uint64_t signature =
		add_line(1, window, trace->head, trace->origin == 0);

	if (trace->cause != trace->head)
		signature = add_line(signature, window, trace->cause, false);
	if (trace->origin > 0)
		signature = add_line(signature, window,
		                     trace->head + trace->origin, true);
	return signature;
}

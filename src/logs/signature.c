#include "atlas/logs/signature.h"

#include "atlas/logs/ascii.h"

/* The shortest ids that can be told from words when they have no digit. */
#define HEX_ID_MIN 8
#define MIXED_ID_MIN 12

/* Dashes and underscores split UUIDs and the like, as they split names. */
#define RUN (ASCII_IDENT | ASCII_DASH)

static const char calendar[] = "am apr aug dec feb fri jan jul jun mar may mon "
			       "nov oct pm sat sep sun thu tue wed ";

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

/* The part of a word that is no number or id: "cache" of "cache2". */
static struct span
steady_part(struct span word, bool beside_id)
{
	struct span letters = ascii_take(word, ASCII_LETTER);
	struct span rest = span_skip(word, letters.len);
	bool hex = ascii_all(word, ASCII_HEX);

	if (rest.len == 0) {
		bool id = hex && (word.len >= HEX_ID_MIN ||
		                  (beside_id && word.len == 4));
		bool date = word.len <= 3 &&
		            ascii_is(word.data[0], ASCII_UPPER) &&
		            ascii_listed(word, calendar);

		return id || date ? SPAN("") : word;
	}
	if (rest.len <= 2 && ascii_all(rest, ASCII_DIGIT) &&
	    (!hex || word.len <= 3))
		return letters;
	return is_class_name(word) ? word : SPAN("");
}

static uint64_t
add_run(uint64_t signature, struct span run)
{
	if (is_mixed_id(run))
		return signature;
	for (bool beside_id = false; run.len > 0;) {
		struct span word = ascii_take(run, ASCII_ALNUM);
		struct span steady =
			word.len > 0 ? steady_part(word, beside_id) : word;

		if (steady.len > 0)
			signature = mix(signature, steady);
		beside_id = steady.len == 0;
		run = span_skip(run, word.len + 1);
	}
	return signature;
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
		struct span run = ascii_take(message, RUN);

		if (run.len > 0)
			signature = add_run(signature, run);
		else if ((message.data[0] & 0x80) != 0)
			signature =
				mix(signature, (struct span){message.data, 1});
		message = span_skip(message, run.len > 0 ? run.len : 1);
	}
	return signature;
}

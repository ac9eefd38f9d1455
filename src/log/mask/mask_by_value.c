/*
 * Every secret is at least SECRET_MIN bytes long, so wherever it lies, one of
 * its first STRIDE groups of four bytes starts at a multiple of STRIDE. The
 * search looks up only those groups, and costs the same for any number of
 * secrets.
 */
#include "atlas/log/mask_by_value.h"

#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "log/mask/secret_name.h"

#define SECRET_MIN 8
#define STRIDE (SECRET_MIN - sizeof(uint32_t) + 1)
#define FILTER_BITS 16
#define CHAIN_BITS 8

struct secret {
	char *value;
	size_t len;
	char *mark;
};

/* A group of four bytes, and the secret that has it at an offset. */
struct gram {
	uint32_t bytes;
	size_t offset;
	const struct secret *secret;
	const struct gram *next;
};

struct secret_set {
	struct secret *items;
	size_t count;
	bool spans_lines; /* some secret does */
	struct gram *grams;
	/* Each in the order of matches: leftmost first, then longest. */
	const struct gram *chains[1 << CHAIN_BITS];
	uint64_t filter[(1 << FILTER_BITS) / 64];
};

static uint32_t
load_gram(const char *at)
{
	uint32_t bytes;

	memcpy(&bytes, at, sizeof(bytes));
	return bytes;
}

static uint32_t
hash_gram(uint32_t bytes, unsigned bits)
{
	return bytes * 0x9e3779b1 >> (32 - bits);
}

static void
add_secret(struct secret_set *secrets, struct span name, struct span value)
{
	if (value.len < SECRET_MIN || ascii_is_word(value))
		return;
	*array_push(secrets->items, secrets->count) = (struct secret){
		.value = xstrndup(value.data, value.len),
		.len = value.len,
		.mark = xasprintf("[masked:%.*s]", SPAN_ARGS(name)),
	};
}

/* The value as a URL carries it, and as a JSON string does. */
static void
add_escaped(struct secret_set *secrets, struct span name, struct span value)
{
	auto_buf struct buf url = {0}, json = {0};

	for (size_t i = 0; i < value.len; i++) {
		char c = value.data[i];

		if (ascii_is(c, ASCII_NAME) || c == '~')
			buf_putc(&url, c);
		else
			buf_printf(&url, "%%%02X", (unsigned char)c);
		if (ascii_among(c, "\"\\\n"))
			buf_putc(&json, '\\');
		buf_putc(&json, (char)(c == '\n' ? 'n' : c));
	}
	if (url.len > value.len)
		add_secret(secrets, name, buf_span(&url));
	if (json.len > value.len)
		add_secret(secrets, name, buf_span(&json));
}

static void
add_variable(struct secret_set *secrets, struct span name, struct span value)
{
	if (value.len < SECRET_MIN)
		return;
	add_secret(secrets, name, value);
	add_escaped(secrets, name, value);
	if (memchr(value.data, '\n', value.len) == NULL)
		return;

	secrets->spans_lines = true;
	/* A process may indent its lines, or print only some. */
	for (struct span line; span_split(&value, '\n', &line);)
		add_secret(secrets, name, span_trim(line));
}

static int
by_length(const void *a, const void *b)
{
	const struct secret *first = a, *second = b;

	return (first->len > second->len) - (first->len < second->len);
}

static void
index_secrets(struct secret_set *secrets)
{
	qsort(secrets->items, secrets->count, sizeof(*secrets->items),
	      by_length);
	secrets->grams = xcalloc(secrets->count * STRIDE, sizeof(struct gram));

	for (size_t i = 0; i < secrets->count * STRIDE; i++) {
		struct gram *gram = &secrets->grams[i];

		gram->secret = &secrets->items[i % secrets->count];
		gram->offset = i / secrets->count;
		gram->bytes = load_gram(gram->secret->value + gram->offset);

		uint32_t bit = hash_gram(gram->bytes, FILTER_BITS);
		uint32_t chain = hash_gram(gram->bytes, CHAIN_BITS);
		secrets->filter[bit / 64] |= UINT64_C(1) << bit % 64;
		gram->next = secrets->chains[chain];
		secrets->chains[chain] = gram;
	}
}

struct secret_set *
secret_set_new(char *const *environment)
{
	auto_free struct secret_set *secrets = xcalloc(1, sizeof(*secrets));

	for (; *environment != NULL; environment++) {
		struct span value = span_of(*environment), name;

		if (span_split(&value, '=', &name) &&
		    secret_name(name) != SECRET_NONE)
			add_variable(secrets, name, span_trim(value));
	}
	if (secrets->count == 0)
		return NULL;
	index_secrets(secrets);
	return steal(&secrets);
}

void
secret_set_free(struct secret_set *secrets)
{
	if (secrets == NULL)
		return;
	for (size_t i = 0; i < secrets->count; i++) {
		free(secrets->items[i].value);
		free(secrets->items[i].mark);
	}
	free(secrets->items);
	free(secrets->grams);
	free(secrets);
}

/* The first place from at on whose group may be in a secret, or text.len. */
static size_t
next_candidate(const struct secret_set *secrets, struct span text, size_t at)
{
	for (; at + sizeof(uint32_t) <= text.len; at += STRIDE) {
		uint32_t bit =
			hash_gram(load_gram(text.data + at), FILTER_BITS);

		if (secrets->filter[bit / 64] >> bit % 64 & 1)
			return at;
	}
	return text.len;
}

struct value_masking {
	struct span text;
	size_t done;               /* what has been written or hidden */
	const struct secret *last; /* the one that was last hidden */
	struct buf *out;
};

static void
hide_if_there(struct value_masking *masking, const struct secret *secret,
              size_t start)
{
	struct span text = masking->text;
	size_t end = start + secret->len;

	if (end <= masking->done || end > text.len ||
	    memcmp(text.data + start, secret->value, secret->len) != 0)
		return;
	if (start > masking->done)
		buf_add(masking->out, span_between(text.data + masking->done,
		                                   text.data + start));
	if (start >= masking->done || secret != masking->last)
		buf_puts(masking->out, secret->mark);
	masking->done = end;
	masking->last = secret;
}

struct span
secret_set_mask_after(const struct secret_set *secrets, struct span text,
                      size_t context, struct buf *scratch)
{
	struct value_masking masking = {
		.text = text, .done = context, .out = scratch};

	scratch->len = 0;
	for (size_t at = 0; secrets != NULL &&
	                    (at = next_candidate(secrets, text, at)) < text.len;
	     at += STRIDE) {
		uint32_t bytes = load_gram(text.data + at);

		for (const struct gram *gram =
		             secrets->chains[hash_gram(bytes, CHAIN_BITS)];
		     gram != NULL; gram = gram->next)
			if (gram->bytes == bytes && gram->offset <= at)
				hide_if_there(&masking, gram->secret,
				              at - gram->offset);
	}
	if (masking.last == NULL)
		return span_skip(text, context);
	buf_add(scratch, span_skip(text, masking.done));
	return buf_span(scratch);
}

struct span
secret_set_mask(const struct secret_set *secrets, struct span text,
                struct buf *scratch)
{
	return secret_set_mask_after(secrets, text, 0, scratch);
}

/*
 * The first place where the secret starts before split and ends after it, be
 * it past the end of the text; split if there is none.
 */
static size_t
straddle(const struct secret *secret, struct span text, size_t split)
{
	size_t at = split < secret->len ? 0 : split - secret->len + 1;

	for (const char *found;
	     (found = memchr(text.data + at, secret->value[0], split - at));
	     at++) {
		at = (size_t)(found - text.data);

		size_t left = text.len - at;
		if (memcmp(found, secret->value,
		           left < secret->len ? left : secret->len) == 0)
			return at;
	}
	return split;
}

size_t
secret_set_unfinished(const struct secret_set *secrets, struct span text)
{
	size_t split = text.len;

	if (secrets == NULL || (!secrets->spans_lines && span_ends(text, "\n")))
		return 0;

	/*
	 * The second round steps back over a whole secret that overlaps the
	 * unfinished one. Chains of overlaps get no more: they could be
	 * endless.
	 */
	for (int round = 0; round < 2; round++) {
		size_t earliest = split;

		for (size_t i = 0; i < secrets->count; i++) {
			size_t at = straddle(&secrets->items[i], text, split);

			earliest = at < earliest ? at : earliest;
		}
		if (earliest == split)
			break;
		split = earliest;
	}
	return text.len - split;
}

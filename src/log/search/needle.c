#include "atlas/log/needle.h"
#include "atlas/base/alloc.h"

/* Needles are words, whose letters are far from independent. */
#define LEAST_SHARE 1e-9

void
byte_set_add(struct byte_set *set, unsigned char byte, bool any_case)
{
	unsigned lower = byte | 0x20U;

	set->bits[byte >> 6] |= UINT64_C(1) << (byte & 63);
	if (any_case && lower >= 'a' && lower <= 'z')
		set->bits[byte >> 6] |= UINT64_C(1) << ((byte ^ 0x20) & 63);
}

unsigned
byte_set_next(const struct byte_set *set, unsigned byte)
{
	for (; byte < 256; byte = (byte | 63) + 1) {
		uint64_t rest = set->bits[byte >> 6] >> (byte & 63);

		if (rest != 0)
			return byte + (unsigned)__builtin_ctzll(rest);
	}
	return 256;
}

double
byte_share(unsigned byte)
{
	/* In thousandths, from a to z. */
	static const unsigned char letters[] = {
		35, 12, 22, 35, 65, 12, 10, 10, 30, 2, 4, 20, 16,
		28, 38, 16, 3,  38, 45, 55, 25, 6,  5, 3, 6,  1};

	if (byte >= 'a' && byte <= 'z')
		return letters[byte - 'a'] / 1000.0;
	if (byte >= '0' && byte <= '9')
		return byte <= '2' ? 0.035 : 0.018;
	if (byte == ' ')
		return 0.08;
	if (byte > ' ' && byte < 0x7f)
		return strchr(":\"[]=/.,-", (int)byte) != NULL ? 0.015 : 0.002;
	/* First bytes of accents, Greek, Cyrillic, symbols, CJK, emoji. */
	if (byte == 0xc3 || (byte >= 0xce && byte <= 0xd1) ||
	    (byte >= 0xe2 && byte <= 0xf0))
		return 0.004;
	return byte >= 0x80 && byte < 0xc0 ? 0.0005 : 0.0001;
}

double
byte_set_share(const struct byte_set *set)
{
	double share = 0;

	for (unsigned byte = 0; (byte = byte_set_next(set, byte)) < 256; byte++)
		share += byte_share(byte);
	return share < 1 ? share : 1;
}

struct needle
needle_of(struct span text, bool any_case)
{
	struct needle needle = {.len = text.len < NEEDLE_MAX ? text.len
	                                                     : NEEDLE_MAX};

	for (size_t i = 0; i < needle.len; i++)
		byte_set_add(&needle.at[i], (unsigned char)text.data[i],
		             any_case);
	return needle;
}

void
needles_add(struct needles *needles, const struct needle *needle)
{
	for (size_t i = 0; i < needles->count; i++)
		if (needles->items[i].len == needle->len &&
		    needles->items[i].rare == needle->rare &&
		    needles->items[i].stretch == needle->stretch &&
		    memcmp(needles->items[i].at, needle->at,
		           needle->len * sizeof(needle->at[0])) == 0)
			return;
	*array_push(needles->items, needles->count) = *needle;
}

double
needles_share(const struct needles *needles)
{
	double sum = 0;

	for (size_t i = 0; i < needles->count; i++) {
		const struct needle *needle = &needles->items[i];
		double share = needle->rare ? 0 : 1;

		for (size_t k = 0; k < needle->len && share > LEAST_SHARE; k++)
			share *= byte_set_share(&needle->at[k]);
		sum += share;
	}
	return sum;
}

void
needles_free(struct needles *needles)
{
	free(needles->items);
	*needles = (struct needles){0};
}

/* SHA-256 (FIPS 180-4), to recognise a text without keeping it. */
#ifndef ATLAS_BASE_SHA256_H
#define ATLAS_BASE_SHA256_H

#include "atlas/base/span.h"

struct sha256_hex {
	char text[65];
};

struct sha256_hex sha256_hex(struct span bytes);

#endif

/*
 * What every fuzz target includes. NAME_fuzz.c is linked with libFuzzer to
 * fuzz, and with replay.c to run the files in corpus/NAME as a test.
 */
#ifndef ATLAS_TESTS_FUZZ_H
#define ATLAS_TESTS_FUZZ_H

#include "atlas/base/alloc.h"

#include <stdint.h>
#include <stdio.h>

/* A property that must hold for every input. */
#define REQUIRE(condition)                                                 \
	do {                                                               \
		if (!(condition)) {                                        \
			fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, \
			        __LINE__, #condition);                     \
			abort();                                           \
		}                                                          \
	} while (0)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif

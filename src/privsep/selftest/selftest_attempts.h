/* What the self-test tries, and who must be refused it. */
#ifndef ATLAS_PRIVSEP_SELFTEST_ATTEMPTS_H
#define ATLAS_PRIVSEP_SELFTEST_ATTEMPTS_H

#include "atlas/privsep/selftest_scratch.h"

enum subject {
	SUBJECT_FRONT = 1 << 0,
	SUBJECT_READER = 1 << 1,
	SUBJECT_CONTROL = 1 << 2,
	SUBJECT_ENGINE = 1 << 3,
	SUBJECT_READER_BROKER = 1 << 4,
	SUBJECT_CONTROL_BROKER = 1 << 5,
	SUBJECT_ENGINE_BROKER = 1 << 6,
	SUBJECT_RESOLVER = 1 << 7,
	SUBJECT_LOGGER = 1 << 8,
	SUBJECT_VIEWER = 1 << 9,
};

struct attempt {
	const char *what; /* NULL ends the table */
	unsigned refused; /* to these subjects */
	unsigned allowed; /* to these, to show that a success would be seen */
	int landlock_abi; /* that the refusal needs */
	/* Returns 0 if it worked, else an errno. */
	int (*run)(const struct scratch *scratch);
};

/* In place of an errno. */
#define REFUSED_BY_BROKER (-1)

extern const struct attempt attempts[];

#endif

/* Which names of variables, keys and flags go with a secret. */
#ifndef ATLAS_LOG_SECRET_NAME_H
#define ATLAS_LOG_SECRET_NAME_H

#include "atlas/base/span.h"

enum secret_kind {
	SECRET_NONE,
	SECRET_IF_RANDOM, /* mostly no secret, as "flag_key" and "sid" are */
	SECRET_AMBIGUOUS, /* also a common word, as "pass" and "auth" are */
	SECRET_TOKEN,
	SECRET_PASSWORD,
	SECRET_AUTHORIZATION, /* a scheme may come before the secret */
	SECRET_COOKIE,        /* a list of secrets */
};

/* The words that make "key" a secret beyond doubt, for ascii_listed(). */
#define SECRET_KEY_QUALIFIERS                                              \
	"access account admin api app auth client consumer crypto deploy " \
	"encryption hmac jwt licence license master private role secret "  \
	"service shared signing ssh subscription unseal write "

/* The words of a name may be joined as in a_b, a-b, a.b or aB. */
enum secret_kind secret_name(struct span name);

/* Whether letters, digits and capitals alternate as they do in no name. */
bool secret_looks_random(struct span text);

/* A secret's name holds one of these, in any case. NULL ends them. */
extern const char *const secret_name_trigrams[];

#endif

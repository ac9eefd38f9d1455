/*
 * The system calls that each process may make, as data. Any other fails with
 * ENOSYS, which the C library takes for an old kernel.
 */
#ifndef ATLAS_PRIVSEP_POLICY_H
#define ATLAS_PRIVSEP_POLICY_H

#include "atlas/base/cleanup.h"

#include <seccomp.h>
#include <stdbool.h>

/* Calls that libseccomp 2.5.2 has no name for. It takes their numbers. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#ifndef __SNR_epoll_pwait2
#define __SNR_epoll_pwait2 __NR_epoll_pwait2
#endif
#ifndef __SNR_landlock_create_ruleset
#define __SNR_landlock_create_ruleset __NR_landlock_create_ruleset
#define __SNR_landlock_add_rule __NR_landlock_add_rule
#define __SNR_landlock_restrict_self __NR_landlock_restrict_self
#endif
/* NOLINTEND(bugprone-reserved-identifier) */

struct rule {
	int call;
	bool allowed;
	int error; /* of a call that is not allowed; 0 feigns success */
	struct scmp_arg_cmp only_if[2];
};

#define ALLOW(name)                                     \
	{                                               \
		.call = SCMP_SYS(name), .allowed = true \
	}
#define ALLOW_IF(name, ...)                                           \
	{                                                             \
		.call = SCMP_SYS(name), .allowed = true, .only_if = { \
			__VA_ARGS__                                   \
		}                                                     \
	}

/* For a call that a library is known to try, and can do without. */
#define REFUSE(name, errno_value)                              \
	{                                                      \
		.call = SCMP_SYS(name), .error = (errno_value) \
	}

#define REFUSE_IF(name, errno_value, ...)                                    \
	{                                                                    \
		.call = SCMP_SYS(name), .error = (errno_value), .only_if = { \
			__VA_ARGS__                                          \
		}                                                            \
	}

#define ARG_MASKED(index, mask, value)                       \
	{                                                    \
		(index), SCMP_CMP_MASKED_EQ, (mask), (value) \
	}
#define ARG_EQ(index, value) ARG_MASKED(index, UINT32_MAX, value)
#define ARG_WITH(index, bits) ARG_MASKED(index, bits, bits)
#define ARG_WITHOUT(index, bits) ARG_MASKED(index, bits, 0)

struct rules {
	const struct rule *rule;
	size_t count;
};

#define RULES(array)                      \
	{                                 \
		(array), ARRAY_LEN(array) \
	}

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* A build for tests alone, whose sanitizer's runtime needs further calls. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
	__has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define POLICY_INSTRUMENTED 1
#endif

struct policy {
	/* Beyond common_rules. NULL ends them. */
	const struct rules *sets[6];
	/* Filters are inherited, so a broker allows what its worker needs. */
	const struct policy *worker;
	/* Its death signals processes that it forked before it was confined. */
	bool signals_outside;
};

extern const struct rules common_rules;
extern const struct rules worker_rules;
extern const struct rules pool_rules;
extern const struct rules thread_rules;
extern const struct rules broker_rules;
extern const struct rules loader_rules;

extern const struct policy front_stdio_policy;
extern const struct policy front_http_policy;
extern const struct policy reader_policy;
extern const struct policy reader_broker_policy;
extern const struct policy control_policy;
extern const struct policy control_broker_policy;
extern const struct policy requester_policy;
extern const struct policy engine_policy;
extern const struct policy engine_broker_policy;
extern const struct policy resolver_policy;
extern const struct policy logger_policy;
extern const struct policy viewer_policy;

#endif

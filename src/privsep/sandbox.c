#include "atlas/privsep/sandbox.h"
#include "atlas/base/alloc.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#ifdef POLICY_INSTRUMENTED
static const struct rule instrumented[] = {
	ALLOW(sigaltstack),    ALLOW(madvise),
	ALLOW(gettid),         ALLOW(sched_getaffinity),
	ALLOW(getpid),         ALLOW(sched_yield),
	ALLOW(rt_sigprocmask), ALLOW(futex),
	ALLOW(pipe2),          ALLOW(pipe),
	ALLOW(prctl),          ALLOW(nanosleep),
};
static const struct rules instrumented_rules = RULES(instrumented);
#else
static const struct rules instrumented_rules = {0};
#endif

static bool
allows(const struct policy *policy, int call)
{
	for (const struct rules *const *set = policy->sets; *set != NULL; set++)
		for (size_t i = 0; i < (*set)->count; i++)
			if ((*set)->rule[i].call == call &&
			    (*set)->rule[i].allowed)
				return true;
	return false;
}

/* Returns 0 or a negative errno, as libseccomp does. */
static int
add_rule(scmp_filter_ctx filter, const struct rule *rule)
{
	uint32_t action = rule->allowed ? SCMP_ACT_ALLOW
	                                : SCMP_ACT_ERRNO((uint32_t)rule->error);
	unsigned count = 0;

	while (count < ARRAY_LEN(rule->only_if) && rule->only_if[count].op != 0)
		count++;

	int result = seccomp_rule_add_array(filter, action, rule->call, count,
	                                    rule->only_if);
	/* EACCES: the rule says what the default does. */
	return result == -EACCES && !rule->allowed ? 0 : result;
}

static int
add_rules(scmp_filter_ctx filter, const struct rules *rules,
          const struct policy *policy)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < rules->count; i++)
		if (rules->rule[i].allowed ||
		    rules->rule[i].only_if[0].op != 0 ||
		    !allows(policy, rules->rule[i].call))
			result = add_rule(filter, &rules->rule[i]);
	return result;
}

static int
build(scmp_filter_ctx filter, const struct policy *policy)
{
	int result = add_rules(filter, &instrumented_rules, policy);

	if (result == 0)
		result = add_rules(filter, &common_rules, policy);
	for (const struct policy *part = policy; part; part = part->worker)
		for (size_t i = 0; result == 0 && part->sets[i] != NULL; i++)
			result = add_rules(filter, part->sets[i], policy);
	return result;
}

static void
on_trap(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	fatal("unlisted system call %d", info->si_syscall);
}

bool
sandbox_load_filter(scmp_filter_ctx filter, int result, struct error *err)
{
	seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	if (result == 0)
		result = seccomp_load(filter);
	seccomp_release(filter);
	errno = -result;
	return result == 0 || error_sys(err, "cannot load the seccomp filter");
}

static bool
load_filter(const struct policy *policy, struct error *err)
{
	bool trap = getenv(SANDBOX_TRAP_VARIABLE) != NULL;
	struct sigaction action = {.sa_sigaction = on_trap,
	                           .sa_flags = SA_SIGINFO};

	if (trap)
		sigaction(SIGSYS, &action, NULL);

	scmp_filter_ctx filter =
		seccomp_init(trap ? SCMP_ACT_TRAP : SCMP_ACT_ERRNO(ENOSYS));
	int result = filter != NULL ? build(filter, policy) : -ENOSYS;

	/* A binary search, which the kernel also loads sooner. */
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
	return sandbox_load_filter(filter, result, err);
}

static bool
forgo_privileges(struct error *err)
{
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ||
	       error_sys(err, "cannot set no_new_privs");
}

bool
sandbox_scope_signals(struct error *err)
{
	return forgo_privileges(err) && landlock_scope_signals(err);
}

bool
sandbox_enter(const struct policy *policy, const struct reach *reach,
              struct error *err)
{
	static const struct reach nothing;

	return forgo_privileges(err) &&
	       landlock_enter(reach != NULL ? reach : &nothing,
	                      policy->signals_outside, err) &&
	       load_filter(policy, err);
}

static bool
names_variable(const char *entry, const char *name)
{
	return strncmp(entry, name, strlen(name)) == 0 &&
	       entry[strlen(name)] == '=';
}

void
sandbox_wipe_environment(const char *const *kept)
{
	char **to = environ;

	for (char **entry = environ; *entry != NULL; entry++) {
		/* A worker is to find the libraries that we found. */
		bool keep = names_variable(*entry, "LD_LIBRARY_PATH") ||
		            names_variable(*entry, SANDBOX_TRAP_VARIABLE);

#ifdef POLICY_INSTRUMENTED
		keep = keep || names_variable(*entry, "TSAN_OPTIONS");
#endif
		for (size_t i = 0; kept != NULL && kept[i] != NULL; i++)
			keep = keep || names_variable(*entry, kept[i]);
		if (keep)
			*to++ = *entry;
		else
			explicit_bzero(*entry, strlen(*entry));
	}
	*to = NULL;
}

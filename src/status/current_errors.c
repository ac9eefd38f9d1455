/* The runner reads no output, so whoever shows a status counts the errors. */
#include "atlas/base/clock.h"
#include "atlas/log/errors.h"
#include "atlas/status/status.h"

#include <inttypes.h>
#include <pthread.h>

/* A count outlasts deleted or pruned logs by no more than this. */
#define CACHE_MS 10000

/* A long log of errors takes a hundred times as long as the rest of a status.
 */
static struct cached_count {
	uint64_t key;
	int64_t count;
	int64_t until_ms;
} cache[64];
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

static int64_t
modified_ns(const struct project *project, enum project_file file)
{
	auto_error struct error err = {0};
	struct file_info info;
	auto_close int fd = project_open(project, file, NULL, &info, &err);

	return fd >= 0 ? info.modified_ns : 0;
}

/* What the counts of several services share. Each is read when first needed. */
struct error_counter {
	const struct project *project;
	int64_t configured_ns;
	struct error_facts *facts;
};

/* Of all that the count depends on. The configuration has ignore_errors. */
static uint64_t
cache_key(struct error_counter *counter, const struct service_status *service)
{
	auto_buf struct buf key = {0};

	if (counter->configured_ns == 0)
		counter->configured_ns =
			modified_ns(counter->project, FILE_CONFIG) ^
			modified_ns(counter->project, FILE_LOCAL_CONFIG) / 2;
	buf_printf(&key, "%s %d %" PRId64 " %" PRId64 " %" PRId64,
	           service->name, service->phase, service->error_lines,
	           service->reloaded_us, counter->configured_ns);
	return span_hash(buf_span(&key));
}

static int64_t
read_count(struct error_counter *counter, const char *name)
{
	if (counter->facts == NULL)
		counter->facts = error_facts_read(counter->project);

	struct log_query query = {.project = counter->project,
	                          .service = name,
	                          .current_only = true,
	                          .unnumbered = true,
	                          .facts = counter->facts};
	auto_error_report struct error_report report = {0};
	auto_error struct error err = {0};

	if (!log_query_errors(&query, &report, &err))
		return err.code == ENOENT ? 0 : -1;
	return (int64_t)report.current.distinct;
}

static int64_t
count_errors(struct error_counter *counter,
             const struct service_status *service)
{
	if (service->error_lines < 0)
		return -1;
	if (!status_may_have_errors(service))
		return 0;
	/* Its log is short, or not fed by its own output, as a container's. */
	if (service->error_lines == 0)
		return read_count(counter, service->name);

	uint64_t key = cache_key(counter, service);
	struct cached_count *slot = &cache[key % ARRAY_LEN(cache)];

	pthread_mutex_lock(&cache_lock);
	struct cached_count found = *slot;
	pthread_mutex_unlock(&cache_lock);
	if (found.key == key && clock_steady_ms() < found.until_ms)
		return found.count;

	found = (struct cached_count){key, read_count(counter, service->name),
	                              clock_steady_ms() + CACHE_MS};
	pthread_mutex_lock(&cache_lock);
	*slot = found;
	pthread_mutex_unlock(&cache_lock);
	return found.count;
}

int64_t
status_count_errors(const struct project *project,
                    const struct service_status *service)
{
	struct error_counter counter = {.project = project};
	int64_t count = count_errors(&counter, service);

	error_facts_free(&counter.facts);
	return count;
}

void
status_add_error_counts(const struct project *project,
                        struct stack_status *status)
{
	struct error_counter counter = {.project = project};

	for (size_t i = 0; i < status->service_count; i++)
		status->rows[i].errors =
			count_errors(&counter, &status->rows[i]);
	error_facts_free(&counter.facts);
}

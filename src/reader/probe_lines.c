#include "reader/probe_lines.h"
#include "atlas/base/alloc.h"
#include "atlas/status/status.h"

#define CROWD 20 /* lines */

static size_t
count_requests(const struct log_records *records, const char *service,
               const char *path)
{
	size_t count = 0;

	for (size_t i = 0; i < records->count; i++) {
		struct span text = records->items[i].text;

		count +=
			(service == NULL ||
		         strcmp(records->items[i].service, service) == 0) &&
			memmem(text.data, text.len, "GET ", strlen("GET ")) !=
				NULL &&
			memmem(text.data, text.len, path, strlen(path)) != NULL;
	}
	return count;
}

/* NULL if it has none, or one that would need quoting. */
static const char *
path_of(const char *url)
{
	const char *host = url != NULL ? strstr(url, "//") : NULL;
	const char *path = host != NULL ? strchr(host + 2, '/') : NULL;

	return path != NULL && strchr(path, '\\') == NULL ? path : NULL;
}

/* A request for "/" is as likely to be somebody else's, so that is never
 * hidden. */
bool
probe_lines_find(const struct log_query *query,
                 const struct log_records *records, struct buf *exclude,
                 struct buf *paths)
{
	auto_status struct stack_status status = {0};
	auto_error struct error err = {0};
	auto_buf struct buf choices = {0};
	size_t count = 0;

	if (count_requests(records, NULL, "/") < CROWD ||
	    !status_read(query->project, &status, &err))
		return false;
	for (size_t i = 0; i < status.service_count; i++) {
		const char *path = path_of(status.rows[i].health);
		size_t own = path != NULL && path[1] != '\0'
		                     ? count_requests(records,
		                                      status.rows[i].name, path)
		                     : 0;
		auto_free char *quoted =
			own > 0 ? xasprintf("\\Q%s\\E", path) : NULL;

		count += own;
		if (quoted == NULL ||
		    strstr(buf_string(&choices), quoted) != NULL)
			continue;
		buf_join(&choices, "|", quoted);
		buf_join(paths, ", ", path);
	}
	buf_printf(exclude, "/^(?!.*\\s[45]\\d\\d\\s).*GET +\"?(?:%s)[\" ]/",
	           buf_string(&choices));
	return count >= CROWD;
}

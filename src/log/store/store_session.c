#include "log/store/store_session.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#define MAX_BYTES 4096

bool
store_session_write(int logs, int64_t started_us)
{
	auto_free char *text = xasprintf(
		"{\"format\":2,\"started_us\":%" PRId64 "}\n", started_us);
	auto_close int fd = files_replace(logs, NAME_SESSION, span_of(text), 0);

	return fd >= 0;
}

int64_t
store_session_read(const struct project *project)
{
	auto_error struct error err = {0};
	auto_close int fd =
		project_open(project, FILE_SESSION, NULL, NULL, &err);
	json_auto_t *session =
		fd >= 0 ? json_read_object(fd, MAX_BYTES, &err) : NULL;

	return json_get_int(session, "started_us", 0);
}

#include "log/store/store_session.h"
#include "atlas/base/alloc.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/project/files.h"
#include "atlas/project/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#define NAME_DRAFT NAME_SESSION ".tmp"
#define MAX_BYTES 4096

bool
store_session_write(int logs, int64_t started_us)
{
	auto_error struct error err = {0};
	auto_free char *text = xasprintf(
		"{\"format\":2,\"started_us\":%" PRId64 "}\n", started_us);

	unlinkat(logs, NAME_DRAFT, 0);

	auto_close int fd = files_open_in_logs(
		logs, NAME_DRAFT, O_WRONLY | O_CREAT | O_EXCL, NULL, &err);

	/* With its block allocated, ext4 does not flush a file on rename. */
	fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)strlen(text));
	return fd >= 0 && io_write_all(fd, span_of(text)) &&
	       renameat(logs, NAME_DRAFT, logs, NAME_SESSION) == 0;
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

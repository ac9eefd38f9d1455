#include "atlas/project/owner_trust.h"
#include "atlas/base/io.h"
#include "atlas/base/json.h"
#include "atlas/base/path.h"
#include "atlas/project/files.h"

#include <fcntl.h>

#define TRUST_MAX_BYTES (1 << 20)

bool
trust_covers(const char *root, uid_t owner)
{
	if (files_trusted_owner(owner))
		return true;

	auto_free char *path = state_path(TRUST_FILE);
	auto_buf struct buf text = {0};

	io_read_file(AT_FDCWD, path, TRUST_MAX_BYTES, &text);

	json_auto_t *trusted = json_loads(buf_string(&text), 0, NULL);

	return json_get_int(trusted, root, -1) == owner;
}

void
trust_add(struct span text, const char *root, uid_t owner, struct buf *out)
{
	json_auto_t *trusted = json_object();

	json_object_update_new(trusted,
	                       json_loadb(text.data, text.len, 0, NULL));
	json_object_set_new(trusted, root, json_integer(owner));
	json_write(out, trusted, JSON_INDENT(2));
	buf_putc(out, '\n');
}

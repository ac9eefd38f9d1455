#include "atlas/base/libexec.h"
#include "atlas/base/alloc.h"

#include <libgen.h>

char *
libexec_path(const char *name, struct error *err)
{
	auto_free char *self = realpath("/proc/self/exe", NULL);
	const char *dirs[] = {self != NULL ? dirname(self) : PKGLIBEXECDIR,
	                      PKGLIBEXECDIR};

	for (size_t i = 0; i < ARRAY_LEN(dirs); i++) {
		auto_free char *path = xasprintf("%s/%s", dirs[i], name);

		if (access(path, X_OK) == 0)
			return steal(&path);
	}
	error_sys(err, "atlas is not fully installed: %s/%s", PKGLIBEXECDIR,
	          name);
	return NULL;
}

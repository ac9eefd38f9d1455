/* Which packages of a monorepo a service uses, as far as their manifests say.
 */
#ifndef ATLAS_RUNNER_PACKAGE_USE_H
#define ATLAS_RUNNER_PACKAGE_USE_H

enum package_use {
	PACKAGE_UNUSED,
	PACKAGE_MAYBE_USED, /* a manifest is missing */
	PACKAGE_USED,
};

/* Of a file that lies outside the service's directory. All paths are absolute.
 */
enum package_use package_use_of(const char *root, const char *service_dir,
                                const char *file);

#endif

#include "front/http/token.h"
#include "atlas/base/alloc.h"
#include "atlas/base/ascii.h"
#include "atlas/base/invisible.h"
#include "atlas/base/io.h"
#include "atlas/base/path.h"
#include "atlas/project/files.h"
#include "front/http/listener.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>

#define RANDOM_BYTES 32
#define TOKEN_MIN 16
#define TOKEN_MAX 4096

static bool
add_random_hex(struct buf *out)
{
	unsigned char bytes[RANDOM_BYTES];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return false;
	for (size_t i = 0; i < sizeof(bytes); i++)
		buf_printf(out, "%02x", bytes[i]);
	return true;
}

/*
 * The file appears whole, and replaces nothing: of two listeners that start
 * together, both read the winner's.
 */
static bool
generate(const char *path, struct error *err)
{
	const char *name;
	auto_close int dir = listener_open_dir(path, &name, err);
	auto_buf struct buf token = {0}, draft = {0};

	if (dir < 0)
		return false;
	buf_putc(&draft, '.');
	if (!add_random_hex(&token) || !add_random_hex(&draft))
		return error_sys(err, "cannot get random bytes");
	buf_putc(&token, '\n');

	auto_close int fd =
		openat(dir, buf_string(&draft),
	               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool made = (fd >= 0 && io_write_all(fd, buf_span(&token)) &&
	             fsync(fd) == 0 &&
	             (linkat(dir, draft.data, dir, name, 0) == 0 ||
	              errno == EEXIST)) ||
	            error_sys(err, "cannot create %s", path);
	unlinkat(dir, draft.data, 0);
	return made;
}

static bool
check_private(int fd, const char *path, struct error *err)
{
	struct stat file;

	if (fstat(fd, &file) < 0)
		return error_sys(err, "cannot examine %s", path);
	if (!S_ISREG(file.st_mode) && !S_ISFIFO(file.st_mode))
		return error_set(err, "%s is not a file", path);
	if (!files_trusted_owner(file.st_uid))
		return error_set(err, "%s belongs to another user", path);

	/* root hands a service its secret by a group or an access list. */
	mode_t forbidden = file.st_uid == geteuid() ? 0077 : 0037;
	return (file.st_mode & forbidden) == 0 ||
	       error_set(err,
	                 "other users have access to %s; put a new token in "
	                 "it, and chmod 600 it",
	                 path);
}

static bool
is_token(struct span text)
{
	return text.len >= TOKEN_MIN && ascii_is_graphic(text);
}

static char *
read_token(int fd, const char *path, struct error *err)
{
	auto_buf struct buf text = {0};

	if (!check_private(fd, path, err))
		return NULL;
	/* It may be a pipe from a password manager. */
	if (fcntl(fd, F_SETFL, 0) < 0 || !io_read_all(fd, TOKEN_MAX, &text)) {
		error_sys(err, "cannot read %s", path);
		return NULL;
	}

	struct span token = span_trim(without_bom(buf_span(&text)));
	if (is_token(token))
		return xstrndup(token.data, token.len);
	error_set(err,
	          "%s must hold one token: at least %d ASCII characters, and "
	          "no space",
	          path, TOKEN_MIN);
	return NULL;
}

/*
 * Not in the project, whose files a development server may serve to anyone. If
 * the directory cannot be made, token_load() reports it.
 */
char *
token_default_path(const char *project_root)
{
	auto_free char *name = xasprintf("%016" PRIx64 ".token",
	                                 span_hash(span_of(project_root)));
	auto_error struct error ignored = {0};
	char *path = state_path(name);

	make_parents(path, 0700, &ignored);
	return path;
}

char *
token_load(const char *path, struct error *err)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	auto_close int fd = open(path, flags);

	if (fd < 0 && errno == ENOENT) {
		if (!generate(path, err))
			return NULL;
		fd = open(path, flags | O_NOFOLLOW);
	}
	if (fd >= 0)
		return read_token(fd, path, err);
	if (errno == ELOOP)
		error_set(err, "%s is a symbolic link that leads nowhere",
		          path);
	else
		error_sys(err, "cannot open %s", path);
	return NULL;
}

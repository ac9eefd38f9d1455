/*
 * The rules for opening a project's files on a machine that others share.
 * Only a process that may open files calls these; others use project_open().
 */
#ifndef ATLAS_PROJECT_FILES_H
#define ATLAS_PROJECT_FILES_H

#include "atlas/base/span.h"
#include "atlas/project/project.h"

#include <sys/types.h>

/* Whether a file of this owner is the user's own, or root's. */
bool files_trusted_owner(uid_t owner);

/* As project_open(), but name and info are needed. */
int files_open(const struct project *project, enum project_file file,
               const char *name, struct file_info *info, struct error *err);

/* The directories that the files of one batch share. */
struct open_dirs {
	bool root_checked;
	int logs, history;
	int stem; /* the one in history that was last asked for */
	char *stem_name;
};

#define OPEN_DIRS_NONE \
	((struct open_dirs){.logs = -1, .history = -1, .stem = -1})
#define auto_open_dirs CLEANUP(open_dirs_close)

void open_dirs_close(struct open_dirs *dirs);

/* As files_open(), for each file of a batch. */
int files_open_with(const struct project *project, struct open_dirs *dirs,
                    enum project_file file, const char *name,
                    struct file_info *info, struct error *err);

/*
 * Opens .logs, making it first with mode 0700 if create is set. A link is
 * followed only if the user owns it and its target.
 */
int files_open_logs(const struct project *project, bool create,
                    struct error *err);

/*
 * Opens, or with O_CREAT makes with mode 0600, a file inside .logs. It must be
 * a regular file with one link. O_TRUNC takes effect only after that check.
 * info may be NULL.
 */
int files_open_in_logs(int logs, const char *name, int flags,
                       struct file_info *info, struct error *err);

/*
 * Puts a new file in the place of one inside .logs, in one step, with that much
 * space set aside after its text. Returns it, or -1 with errno.
 */
int files_replace(int dir, const char *name, struct span text, size_t spare);

/* What an open regular file is; all zero if that fails. */
struct file_info files_info(int fd);

/* The pid in an open lock file, or 0 if it has none yet. */
pid_t files_lock_holder(int lock);

/* Writes a whole file inside .logs, by those rules. */
bool files_save_in_logs(const struct project *project, const char *name,
                        struct span text, struct error *err);

/*
 * Opens the directory of a log's history, or with stem NULL the one above. No
 * link is followed. With create set, what is missing is made with mode 0700.
 */
int files_open_history(int logs, const char *stem, bool create,
                       struct error *err);

/* Opens a FILE_HISTORY for reading. */
int files_open_in_history(int logs, const char *name, struct file_info *info,
                          struct error *err);

/*
 * Where .logs cannot hold a socket, as on WSL2's Windows drives, the runner's
 * is in a directory of the user's in /tmp. These give that directory, or -1
 * with errno, and the project's name in it, which the caller frees.
 */
int files_open_spare_sockets(bool create);
char *files_spare_socket_name(const struct project *project);

/* Whether the other end of a unix socket is this same user. */
bool files_peer_is_user(int socket);

#endif

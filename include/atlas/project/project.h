/*
 * A project: its root, and the way to its files. Code that reads a project
 * works alike in a process that opens the files itself and in a confined one
 * whose broker does.
 */
#ifndef ATLAS_PROJECT_PROJECT_H
#define ATLAS_PROJECT_PROJECT_H

#include "atlas/base/error.h"
#include "atlas/base/span.h"

#include <stddef.h>
#include <stdint.h>

enum project_file {
	FILE_CONFIG,
	FILE_LOCAL_CONFIG,
	FILE_LOGS_DIR, /* to list with getdents64() */
	FILE_LOG,      /* name is "api.log" or "api.prev.log" */
	FILE_HISTORY,  /* name is "api", a directory, or "api/journal" */
	FILE_SESSION,
	FILE_STATUS,
	FILE_METRICS,
	FILE_SETUP,
	FILE_PORTS,
	FILE_INFERRED,
	FILE_CHANGES,   /* a non-blocking inotify descriptor on .logs */
	FILE_PROCESS,   /* /proc/NAME/stat */
	FILE_CHECK,     /* to open it asks the runner to catch up with edits */
	FILE_HELD_LOCK, /* the runner's lock; ESRCH if nobody holds it */
	FILE_SOCKET,    /* a connection to the runner */
};

/* What fstat() would say: confined workers may not call it. */
struct file_info {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	int64_t modified_ns;
	int64_t born_ns; /* 0 if the file system does not say */
};

/* A request for a file, and what came of it. */
struct opening {
	enum project_file file;
	char *name;
	int fd; /* or -1, with err set */
	struct file_info info;
	struct error err;
};

struct project {
	char *root; /* absolute, without links */
	int fd;     /* the root; -1 in a confined worker */
	/* As project_open(), but name and info are needed. */
	int (*open)(const struct project *project, enum project_file file,
	            const char *name, struct file_info *info,
	            struct error *err);
	/*
	 * NULL unless that is quicker than one by one. Of a failure it gives
	 * at most err.code.
	 */
	void (*open_many)(struct opening *openings, size_t count);
};

/* The code of an error: there is no atlas.yaml, and nothing has ever run. */
#define PROJECT_UNKNOWN ENODATA

/* Whether an error of project_open() leaves it unknown if a runner is there. */
static inline bool
project_is_out_of_reach(const struct error *err)
{
	return err->code == ESTALE || err->code == EACCES;
}

#define auto_project CLEANUP(project_free)

/*
 * The project in dir. With dir NULL, the nearest directory from the working one
 * upwards that holds an atlas.yaml or has run without one; else the nearest in
 * the git checkout with a package.json or the like; else the working directory.
 * What marks it, and any atlas.local.yaml, must be a trusted user's.
 */
struct project *project_find(const char *dir, struct error *err);

/* Whether it is just the home or "/", where some clients start all servers. */
bool project_is_nowhere(const struct project *project);

/*
 * Of directories that each end in NUL, the first that is in a project, or else
 * the first. NULL without an error if none exists. It changes directory.
 */
struct project *project_among(struct span dirs, struct error *err);

void project_free(struct project **project);

/*
 * Opens one of the project's files for reading, from any thread. name and info
 * may be NULL. If the file does not exist, err->code is ENOENT.
 */
int project_open(const struct project *project, enum project_file file,
                 const char *name, struct file_info *info, struct error *err);

#define PROJECT_EXPECTED_MAX 64

/*
 * Says that this thread is about to open a file, and takes the name, if any.
 * The first project_open() of one such file opens them all, in order, which
 * saves a confined worker its waits for the broker. Each serves one
 * project_open().
 */
void project_expect(const struct project *project, enum project_file file,
                    char *name);

/*
 * Call project_expect() within the scope of such a variable. At its end, the
 * files that were expected in it and not asked for are closed.
 */
#define auto_expecting CLEANUP(project_expect_end) __attribute__((unused))

size_t project_expect_begin(void);
void project_expect_end(const size_t *begun);

#endif

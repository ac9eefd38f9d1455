/* What /proc/PID/stat says of a process. */
#ifndef ATLAS_BASE_PROC_H
#define ATLAS_BASE_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_stat {
	char name[16];
	bool zombie;
	int wait_status;  /* of a zombie */
	uint64_t stack;   /* changes when it executes a program; 0 if hidden */
	bool stopped;     /* by a signal or a debugger */
	bool working;     /* running, or waiting for a disk */
	uint32_t ignored; /* signals, with 1 as the lowest bit */
	pid_t parent;
	uint32_t threads;
	int64_t cpu_ms;     /* its own and its reaped children's */
	int64_t reaped_ms;  /* the latter alone */
	int64_t started_ms; /* on clock_boot_ms() */
	uint64_t rss_bytes;
};

/* From an open stat file. False if the process has gone. */
bool proc_stat_read(int fd, struct proc_stat *stat);

bool proc_stat_of(pid_t pid, struct proc_stat *stat);

/* The processor time of its own threads, far more cheaply; -1 if it has gone.
 */
int64_t proc_cpu_ns(pid_t pid);

/* When it started, on clock_wall_ms(). */
int64_t proc_started_wall_ms(const struct proc_stat *stat);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_GDB_SERVER_H
#define RRCTL_GDB_SERVER_H

/* Serves one program of a recorded process to gdb, which can run it in either direction. */

#include <signal.h>
#include <stdio.h>

#include "debug/cursor.h"

struct rrctl_server;

struct rrctl_server_options {
	const struct rrctl_process *process; /* has epochs */
	struct rrctl_when when;
	const char *folder; /* empty and private, for the files that gdb is to read */
	bool (*parse_when)(const char *text, struct rrctl_when *when);
	void (*escape)(FILE *stream, const void *data, size_t size);
	void (*diverged)(void *context, const struct rrctl_divergence *divergence);
	void *context;
	volatile sig_atomic_t *is_interrupted; /* stops this run or the next; it is cleared */
	struct rrctl_progress progress;	       /* of creating it */
};

struct rrctl_server *rrctl_server_create(struct rrctl_recording *recording,
					 const struct rrctl_server_options *options,
					 struct rrctl_error *error);
void rrctl_server_destroy(struct rrctl_server *server);

/* These are in the folder, or this machine's own. There may be no executable. */
const char *rrctl_server_executable(const struct rrctl_server *server);
const char *rrctl_server_commands(const struct rrctl_server *server);

/* Until gdb leaves. Another can follow, and finds the program where that one left it. */
int rrctl_server_run(struct rrctl_server *server, int fd);
/* Whether that was a debugger, rather than something that only tried the port. */
bool rrctl_server_was_greeted(const struct rrctl_server *server);

#endif /* RRCTL_GDB_SERVER_H */

/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_DEBUGGER_H
#define RRCTL_CLI_DEBUGGER_H

#include "gdb/server.h"

struct debugger {
	const char *program;
	char **arguments; /* the user's, up to a NULL */
	const char *folder;
	int port;
	bool keeps_listening;
};

extern volatile sig_atomic_t debugger_is_interrupted;

/* Returns gdb's exit status, or -1. */
int debugger_run(const struct debugger *debugger, struct rrctl_server *server,
		 struct rrctl_error *error);
int debugger_await(const struct debugger *debugger, struct rrctl_server *server,
		   struct rrctl_error *error);

#endif /* RRCTL_CLI_DEBUGGER_H */

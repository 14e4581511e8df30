/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_SHELF_H
#define RRCTL_CLI_SHELF_H

#include "util/buffer.h"

/* Added to an export's name, for its diagnosis. */
#define SHELF_DIAGNOSIS ".txt"

/* One of watch's exports: PROGRAM.CAUSE.TIME.PID.rrctl. The first two parts tell the failure. */
struct shelved {
	char name[128];
	uint64_t modified_ns;
	uint64_t bytes;
};

void shelf_name(struct shelved *file, const char *program, const char *cause, uint64_t utc_ns,
		unsigned int pid);
bool shelf_is_ours(const char *name);
size_t shelf_choose(struct shelved *files, size_t count, uint64_t max_bytes);
int shelf_prune(const char *path, uint64_t max_bytes, struct rrctl_error *error);

#endif /* RRCTL_CLI_SHELF_H */

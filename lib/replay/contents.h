/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_CONTENTS_H
#define RRCTL_REPLAY_CONTENTS_H

#include "epoch/files.h"

/* What a recording says is in one mapping: its own pages, over its file's, over zeroes. */
struct rrctl_contents {
	struct rrctl_recording *recording;
	const struct rrctl_mapping *mapping;
	struct rrctl_runs own;
	struct rrctl_runs file;
};

int rrctl_contents_init(struct rrctl_contents *contents, struct rrctl_recording *recording,
			const struct rrctl_files *files, const struct rrctl_mapping *mapping,
			struct rrctl_runs own, struct rrctl_error *error);
uint64_t rrctl_contents_next(const struct rrctl_contents *contents, uint64_t addr);
int rrctl_contents_read(const struct rrctl_contents *contents, uint64_t addr, void *pages,
			size_t size, struct rrctl_error *error);

#endif /* RRCTL_REPLAY_CONTENTS_H */

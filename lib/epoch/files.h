/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_FILES_H
#define RRCTL_EPOCH_FILES_H

#include "epoch/recording.h"
#include "epoch/runs.h"

struct rrctl_mapped_file {
	uint64_t id;
	uint32_t flags; /* RRCTL_STORED_* */
	uint64_t size;
	struct rrctl_runs pages;
	const char *path;
};

/* The files that an epoch's mappings refer to. */
struct rrctl_files {
	struct rrctl_buffer payload;
	struct rrctl_buffer list; /* of struct rrctl_mapped_file, by id */
};

#define __cleanup_files __cleanup(rrctl_files_deinit)

int rrctl_files_read(struct rrctl_files *files, struct rrctl_recording *recording, uint64_t offset,
		     struct rrctl_error *error);
void rrctl_files_deinit(struct rrctl_files *files);
const struct rrctl_mapped_file *rrctl_files_find(const struct rrctl_files *files, uint32_t id);
const struct rrctl_mapped_file *rrctl_files_find_flagged(const struct rrctl_files *files,
							 uint32_t flag);

#endif /* RRCTL_EPOCH_FILES_H */

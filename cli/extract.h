/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_EXTRACT_H
#define RRCTL_CLI_EXTRACT_H

#include <stdio.h>

#include "calls/traffic.h"

/* Files in a folder, one for each channel and direction. None appears before extract_commit(). */
struct extract {
	const char *path;
	bool force;
	struct rrctl_error *error;

	/* The rest begins as zero. */
	bool made_folder;
	char *drafts; /* a hidden folder inside, in which each has a number for a name */
	size_t highest;
	FILE *file;
	size_t open;
};

struct file_name {
	char text[128];
};

int extract_begin(struct extract *extract);
void extract_deinit(struct extract *extract);
int extract_take(void *context, const struct rrctl_channel *channel, enum rrctl_direction direction,
		 const void *data, size_t size);
int extract_commit(struct extract *extract, const struct rrctl_traffic *traffic);

/* Has only letters, digits and "._-", and begins with the channel's number. */
struct file_name extract_name(const struct rrctl_channel *channel, enum rrctl_direction direction);

#endif /* RRCTL_CLI_EXTRACT_H */

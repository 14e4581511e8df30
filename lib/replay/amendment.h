/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_AMENDMENT_H
#define RRCTL_REPLAY_AMENDMENT_H

#include "epoch/recording.h"
#include "epoch/writer.h"

/* A copy of a recording in which some epochs have another log. All zero can be deinitialised. */
struct rrctl_amendment {
	struct rrctl_recording *recording;
	struct rrctl_writer *writer;
	struct rrctl_error *error; /* for every failure */
	struct rrctl_buffer logs;
};

int rrctl_amendment_init(struct rrctl_amendment *amendment, struct rrctl_recording *recording,
			 int fd, const char *name, struct rrctl_error *error);
void rrctl_amendment_deinit(struct rrctl_amendment *amendment);
int rrctl_amendment_add(struct rrctl_amendment *amendment, const struct rrctl_epoch_entry *epoch,
			const struct rrctl_buffer *log);
int rrctl_amendment_seal(struct rrctl_amendment *amendment);

#endif /* RRCTL_REPLAY_AMENDMENT_H */

/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_WORKER_H
#define RRCTL_REPLAY_WORKER_H

/*
 * A worker is a fork of ours with a player of its own. It reads stints from its socket, and answers
 * each with messages. Pointers to what was there before the fork are good on both sides.
 */

#include "replay/player.h"
#include "replay/stints.h"

/* About what one needs for itself. */
#define RRCTL_WORKER_BYTES (32 << 20)

enum rrctl_message_type {
	RRCTL_MESSAGE_OUTPUT,	/* @value is its order_ns; the bytes follow */
	RRCTL_MESSAGE_PROGRESS, /* @value is the number of events */
	RRCTL_MESSAGE_VERDICT,	/* struct rrctl_report follows, and then the paths of its places */
	RRCTL_MESSAGE_IDLE,	/* the stint is over */
};

struct rrctl_message {
	uint16_t type;
	uint16_t stream;
	uint32_t size; /* of what follows */
	uint64_t value;
};

struct rrctl_report {
	bool failed;
	struct rrctl_error error;
	struct rrctl_verdict verdict;
};

struct rrctl_worker {
	pid_t pid;
	int socket;
};

bool rrctl_worker_start(struct rrctl_worker *worker, struct rrctl_recording *recording,
			const struct rrctl_replay_options *options);
int rrctl_worker_stop(struct rrctl_worker *worker);
void rrctl_report_unpack(struct rrctl_report *report, const void *body);

#endif /* RRCTL_REPLAY_WORKER_H */

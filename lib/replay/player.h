/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_PLAYER_H
#define RRCTL_REPLAY_PLAYER_H

#include "replay/replayer.h"

/* What hears of an epoch while it is played. */
struct rrctl_audience {
	/* NULL if no output is wanted. */
	int (*output)(void *context, uint64_t order_ns, enum rrctl_stream stream, const void *data,
		      size_t size, struct rrctl_error *error);
	void (*progress)(void *context, uint64_t events);
	void *context;
};

/* How an epoch went, whether it failed or not. The counts are as in struct rrctl_replay_result. */
struct rrctl_verdict {
	uint64_t order_ns; /* that it came to */
	uint64_t preemptions;
	uint64_t counted;
	uint64_t by_counter;
	uint64_t counter_setbacks;
	uint64_t retries;
	uint64_t instructions;
	uint64_t prompted;
	bool same_cpu;
	/* Lasts until the next epoch. Without a divergence, only its last events mean anything. */
	struct rrctl_divergence divergence;
};

/* Plays epochs, one at a time. All zero can be deinitialised. */
struct rrctl_player {
	struct rrctl_replayer replayer;
	struct rrctl_replay_options options;
	struct rrctl_audience audience;
	uint64_t reached; /* the checkpoint that it is known to be in, or 0 */
};

int rrctl_player_init(struct rrctl_player *player, struct rrctl_recording *recording,
		      const struct rrctl_replay_options *options, struct rrctl_audience audience,
		      struct rrctl_error *error);
void rrctl_player_deinit(struct rrctl_player *player);
int rrctl_player_play(struct rrctl_player *player, const struct rrctl_epoch_entry *epoch,
		      struct rrctl_verdict *verdict);
int rrctl_player_run_again(struct rrctl_player *player, const struct rrctl_buffer *records);

/* In reschedule.c. */
int rrctl_player_reschedule(struct rrctl_player *player, uint64_t *tries);

#endif /* RRCTL_REPLAY_PLAYER_H */

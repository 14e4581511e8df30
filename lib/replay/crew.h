/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_CREW_H
#define RRCTL_REPLAY_CREW_H

#include "replay/player.h"

/* Does what a player does, with workers that are ahead of it. */
struct rrctl_crew;

/* Leaves @crew NULL if a player would do as well. @turns are the stints to play, in order. */
int rrctl_crew_create(struct rrctl_crew **crew, struct rrctl_recording *recording,
		      const struct rrctl_replay_options *options, const struct rrctl_buffer *turns,
		      struct rrctl_audience audience, struct rrctl_error *error);
void rrctl_crew_destroy(struct rrctl_crew *crew);

/* Like rrctl_player_play(). @epoch is the next of those turns. */
int rrctl_crew_play(struct rrctl_crew *crew, const struct rrctl_epoch_entry *epoch,
		    struct rrctl_verdict *verdict);

#endif /* RRCTL_REPLAY_CREW_H */

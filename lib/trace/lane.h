/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_LANE_H
#define RRCTL_TRACE_LANE_H

#include "trace/packets.h"
#include "util/table.h"

/* The choice that ends both sides. No address is this. */
#define RRCTL_LANE_END BIT(63)

enum rrctl_lane_verdict {
	RRCTL_LANE_FAILS = -1,
	RRCTL_LANE_GOES_ON,
	RRCTL_LANE_DIFFERS,	/* the stream has @expected here */
	RRCTL_LANE_FALLS_SHORT, /* the stream is over */
	RRCTL_LANE_ASTRAY,	/* what follows a gap is nowhere in replay */
	RRCTL_LANE_UNPLACED,	/* likewise, but it may have loops that replay leaves out */
};

/*
 * Compares one kind of a thread's choices with its stream: whether conditional branches are taken,
 * or where indirect ones lead. Some CPUs hold the second kind back, so the two have no common
 * order. It begins with only the first four fields set.
 */
struct rrctl_lane {
	struct rrctl_packets packets;
	bool takes_targets;
	void (*gap)(void *context, const struct rrctl_packet *gap); /* or NULL */
	void *context;

	struct rrctl_buffer choices;	/* of uint64_t: a window of the stream */
	struct rrctl_buffer interrupts; /* within that */
	struct rrctl_buffer borders;	/* of the window, once it is searched for */
	size_t base;			/* the first that has not been counted */
	size_t next;
	uint64_t offset; /* in the stream, of the window */
	bool gap_follows;
	bool is_over;

	bool is_adrift;		   /* since a gap, so that it may be ahead of replay */
	uint64_t streak;	   /* the choices before @base that agreed in a row */
	struct rrctl_table pauses; /* has a key for the address of each */
	bool is_paused;
	uint64_t pause_addr;
	size_t pause;

	uint64_t expected;
	uint64_t agreed;
	uint64_t idle;
};

void rrctl_lane_deinit(struct rrctl_lane *lane);
enum rrctl_lane_verdict rrctl_lane_put_slowly(struct rrctl_lane *lane, uint64_t choice);
int rrctl_lane_pause(struct rrctl_lane *lane, uint64_t addr);
enum rrctl_lane_verdict rrctl_lane_finish(struct rrctl_lane *lane, bool is_whole);

/* Takes replay's next choice. */
static inline enum rrctl_lane_verdict rrctl_lane_put(struct rrctl_lane *lane, uint64_t choice)
{
	if (lane->next == rrctl_buffer_count(&lane->choices, choice) ||
	    ((const uint64_t *)lane->choices.data)[lane->next] != choice)
		return rrctl_lane_put_slowly(lane, choice);
	lane->next++;
	return RRCTL_LANE_GOES_ON;
}

#endif /* RRCTL_TRACE_LANE_H */

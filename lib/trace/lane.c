// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * lane.c - keeps a stream and a replay in step, although each may lack a part of the other.
 *
 * After a gap, the stream does not say how much is missing. Each window of it is then searched for
 * among replay's choices as they come (Knuth, Morris and Pratt). The first place may be too early
 * in a loop, but never too late, so the next window is still found.
 *
 * A preemption that replay finds by its state is at the first pass of a loop that changes nothing,
 * and the stream has all the passes. So if the two differ soon after one, the stream skips to the
 * next interrupt at that instruction from which they agree.
 */
#include "trace/lane.h"

/* A window ends at a PSB if it can, so that it holds all that a bad packet puts in doubt. */
#define WINDOW_MIN 4096
#define WINDOW_MAX (1 << 18)
#define SOON 1024
/* Skipping cannot be undone, so after a gap it takes this much agreement. */
#define STREAK_MIN 256

struct interrupt {
	uint64_t index; /* of the next choice */
	uint64_t addr;
};

void rrctl_lane_deinit(struct rrctl_lane *lane)
{
	rrctl_packets_deinit(&lane->packets);
	rrctl_buffer_deinit(&lane->choices);
	rrctl_buffer_deinit(&lane->interrupts);
	rrctl_buffer_deinit(&lane->borders);
	rrctl_table_deinit(&lane->pauses, NULL);
}

static size_t count_of(const struct rrctl_lane *lane)
{
	return rrctl_buffer_count(&lane->choices, uint64_t);
}

static uint64_t *choice_at(const struct rrctl_lane *lane, size_t index)
{
	return (uint64_t *)lane->choices.data + index;
}

static size_t interrupts_before(const struct rrctl_lane *lane, size_t index)
{
	return rrctl_buffer_search(&lane->interrupts, sizeof(struct interrupt), index);
}

/* The lowest of @count bits comes last. */
static int add_choices(struct rrctl_lane *lane, uint64_t value, unsigned int count, bool as_bits)
{
	size_t first = count_of(lane);

	if (rrctl_buffer_resize(&lane->choices, (first + count) * sizeof(value),
				lane->packets.error))
		return -1;
	for (uint64_t *choice = choice_at(lane, first); count--; choice++)
		*choice = as_bits ? value >> count & 1 : value;
	return 0;
}

static int add_packet(struct rrctl_lane *lane, const struct rrctl_packet *packet)
{
	const struct pt_packet_tnt *bits = &packet->raw.payload.tnt;
	struct interrupt interrupt = { count_of(lane), packet->addr };

	switch (packet->raw.type) {
	case ppt_tnt_8:
	case ppt_tnt_64:
		return lane->takes_targets ? 0 :
					     add_choices(lane, bits->payload, bits->bit_size, true);
	case ppt_tip:
		return lane->takes_targets ? add_choices(lane, packet->addr, 1, false) : 0;
	case ppt_fup:
		return rrctl_buffer_append(&lane->interrupts, &interrupt, sizeof(interrupt),
					   lane->packets.error);
	default:
		return 0;
	}
}

static void meet_gap(struct rrctl_lane *lane, const struct rrctl_packet *gap, size_t trusted)
{
	lane->gap_follows = true;
	if (gap->is_damage) {
		lane->choices.size = trusted * sizeof(uint64_t);
		lane->interrupts.size =
			interrupts_before(lane, trusted + 1) * sizeof(struct interrupt);
	}
	if (lane->gap)
		lane->gap(lane->context, gap);
}

/* Lengthens the window, up to a gap at most. */
static int read_on(struct rrctl_lane *lane)
{
	size_t trusted = count_of(lane), before = lane->choices.size + lane->interrupts.size;
	struct rrctl_packet packet;
	int more;

	lane->offset = lane->packets.base + lane->packets.position;
	lane->borders.size = 0;
	while ((more = rrctl_packets_next(&lane->packets, &packet)) > 0) {
		size_t added =
			(lane->choices.size + lane->interrupts.size - before) / sizeof(uint64_t);

		if (packet.gap) {
			meet_gap(lane, &packet, trusted);
			return 0;
		}
		if (!packet.is_lead_in && add_packet(lane, &packet))
			return -1;
		if (packet.raw.type == ppt_psb)
			trusted = count_of(lane);
		if (added >= (packet.raw.type == ppt_psb ? WINDOW_MIN : WINDOW_MAX))
			return 0;
	}
	lane->is_over = true;
	return more ?: add_choices(lane, RRCTL_LANE_END, 1, false);
}

static void drop(struct rrctl_lane *lane, size_t count)
{
	struct interrupt *interrupts = lane->interrupts.data;

	rrctl_buffer_remove(&lane->choices, 0, count * sizeof(uint64_t));
	rrctl_buffer_remove(&lane->interrupts, 0,
			    interrupts_before(lane, count) * sizeof(*interrupts));
	for (size_t i = 0; i < rrctl_buffer_count(&lane->interrupts, *interrupts); i++)
		interrupts[i].index -= count;
}

/* Counts the choices up to @index as agreed, or takes back those from there on. */
static void count_to(struct rrctl_lane *lane, size_t index)
{
	lane->agreed += index - lane->base;
	lane->streak += index - lane->base;
	lane->base = index;
}

static bool has_just_paused(const struct rrctl_lane *lane)
{
	return lane->is_paused && lane->next - lane->pause <= SOON;
}

/* The window has agreed to its end. What has since a pause is kept. */
static int turn_window(struct rrctl_lane *lane)
{
	count_to(lane, lane->next);
	lane->is_paused = has_just_paused(lane);
	if (lane->gap_follows) {
		lane->gap_follows = false;
		lane->is_paused = false;
		lane->is_adrift = true;
		lane->streak = 0;
	}
	drop(lane, lane->is_paused ? lane->pause : lane->next);
	lane->pause = 0;
	lane->base = count_of(lane);
	lane->next = lane->base;
	return read_on(lane);
}

int rrctl_lane_pause(struct rrctl_lane *lane, uint64_t addr)
{
	lane->is_paused = true;
	lane->pause = lane->next;
	lane->pause_addr = addr;
	if (rrctl_table_get(&lane->pauses, addr))
		return 0;
	return rrctl_table_add(&lane->pauses, addr, lane, lane->packets.error);
}

/* The index of the first interrupt at the pause's instruction, from @index on; or else SIZE_MAX. */
static size_t find_interrupt(const struct rrctl_lane *lane, size_t index)
{
	const struct interrupt *interrupts = lane->interrupts.data;

	for (size_t i = interrupts_before(lane, index);
	     i < rrctl_buffer_count(&lane->interrupts, *interrupts); i++) {
		if (interrupts[i].addr == lane->pause_addr)
			return interrupts[i].index;
	}
	return SIZE_MAX;
}

/* Returns 1 if the stream now agrees up to and with @choice, 0 at a gap or at its end, or -1. */
static int skip_idling(struct rrctl_lane *lane, uint64_t choice)
{
	size_t count = lane->next - lane->pause + 1, from = lane->pause + 1, found;
	uint64_t since[SOON + 1], skipped = -lane->pause;

	memcpy(since, choice_at(lane, lane->pause), (count - 1) * sizeof(*since));
	since[count - 1] = choice;
	count_to(lane, lane->pause);
	for (;;) {
		found = min_u64(find_interrupt(lane, from), count_of(lane));
		if (count <= count_of(lane) - found) {
			if (!memcmp(choice_at(lane, found), since, count * sizeof(*since)))
				break;
			from = found + 1;
			continue;
		}
		if (lane->gap_follows || lane->is_over) {
			lane->base = count_of(lane);
			lane->next = lane->base;
			lane->pause = lane->base;
			return 0;
		}
		drop(lane, found);
		skipped += found;
		from = 0;
		if (read_on(lane))
			return -1;
	}
	lane->idle += skipped + found;
	lane->borders.size = 0;
	lane->base = found;
	lane->pause = found;
	lane->next = found + count;
	return 1;
}

/* Given that @length of the window's choices have agreed, how many do with @choice as well. */
static size_t extend(const struct rrctl_lane *lane, size_t length, uint64_t choice)
{
	const uint64_t *window = choice_at(lane, lane->base);
	const uint32_t *borders = lane->borders.data;

	while (length && window[length] != choice)
		length = borders[length - 1];
	return length + (window[length] == choice);
}

static int fall_back(struct rrctl_lane *lane, uint64_t choice)
{
	size_t length = count_of(lane) - lane->base;

	if (!lane->borders.size) {
		uint32_t *borders;

		if (rrctl_buffer_resize(&lane->borders, length * sizeof(*borders),
					lane->packets.error))
			return -1;
		borders = lane->borders.data;
		borders[0] = 0;
		for (size_t i = 1; i < length; i++)
			borders[i] = extend(lane, borders[i - 1], *choice_at(lane, lane->base + i));
	}
	lane->next = lane->base + extend(lane, lane->next - lane->base, choice);
	lane->is_paused = false;
	lane->streak = 0;
	return 0;
}

static bool may_skip(const struct rrctl_lane *lane)
{
	return has_just_paused(lane) &&
	       (!lane->is_adrift || lane->streak + (lane->next - lane->base) >= STREAK_MIN);
}

enum rrctl_lane_verdict rrctl_lane_put_slowly(struct rrctl_lane *lane, uint64_t choice)
{
	for (;;) {
		int found;

		while (lane->next == count_of(lane)) {
			if (lane->is_over)
				return RRCTL_LANE_GOES_ON;
			if (turn_window(lane))
				return RRCTL_LANE_FAILS;
		}
		lane->expected = *choice_at(lane, lane->next);
		if (lane->expected == choice) {
			lane->next++;
			return RRCTL_LANE_GOES_ON;
		}
		if (lane->expected == RRCTL_LANE_END && !lane->is_adrift) {
			count_to(lane, lane->next++);
			lane->base++;
			return RRCTL_LANE_FALLS_SHORT;
		}
		if (!may_skip(lane))
			return lane->is_adrift ? fall_back(lane, choice) : RRCTL_LANE_DIFFERS;
		found = skip_idling(lane, choice);
		if (found)
			return found < 0 ? RRCTL_LANE_FAILS : RRCTL_LANE_GOES_ON;
		if (lane->is_over)
			return lane->is_adrift ? RRCTL_LANE_UNPLACED : RRCTL_LANE_DIFFERS;
	}
}

/* Whether the window may have passes that replay leaves out: their last, or a long row. */
static bool may_have_idled(const struct rrctl_lane *lane)
{
	const struct interrupt *interrupts = lane->interrupts.data;
	size_t count = count_of(lane);

	if (!lane->pauses.count)
		return false;
	if (count < WINDOW_MIN / 2)
		return true;
	for (size_t i = 0; i < rrctl_buffer_count(&lane->interrupts, *interrupts); i++) {
		if (rrctl_table_get(&lane->pauses, interrupts[i].addr))
			return true;
	}
	for (size_t period = 1; period <= SOON; period++) {
		if (!memcmp(choice_at(lane, count - SOON), choice_at(lane, count - SOON - period),
			    SOON * sizeof(uint64_t)))
			return true;
	}
	return false;
}

/* Replay is over. Unless it @is_whole, the thread may have run on. */
enum rrctl_lane_verdict rrctl_lane_finish(struct rrctl_lane *lane, bool is_whole)
{
	enum rrctl_lane_verdict verdict = RRCTL_LANE_GOES_ON;
	struct rrctl_packet packet;
	int more = 0;

	if (is_whole)
		verdict = rrctl_lane_put(lane, RRCTL_LANE_END);
	if (verdict == RRCTL_LANE_FAILS || verdict == RRCTL_LANE_DIFFERS)
		return verdict;
	if (lane->is_over && lane->next == count_of(lane))
		count_to(lane, max_u64(lane->next - 1, lane->base));
	else if (!lane->is_adrift)
		count_to(lane, lane->next);
	else if (is_whole && !may_have_idled(lane))
		verdict = RRCTL_LANE_ASTRAY;
	else
		verdict = RRCTL_LANE_UNPLACED;

	while (lane->gap && (more = rrctl_packets_next(&lane->packets, &packet)) > 0) {
		if (packet.gap)
			lane->gap(lane->context, &packet);
	}
	return more < 0 ? RRCTL_LANE_FAILS : verdict;
}

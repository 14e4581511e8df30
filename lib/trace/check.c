// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * check.c - lays each thread's recorded Intel PT over the code that replay runs.
 *
 * A stream has only the CPU's choices, and means nothing without the code as it was at that very
 * moment. Replay has that, also where a JIT compiler keeps rewriting it: so each branch that it
 * meets takes its outcome from the stream, which has to be the one that replay has computed.
 */
#include "trace/check.h"

#include <inttypes.h>
#include <stdio.h>

#include "trace/lane.h"
#include "trace/streams.h"

#define TRAP_FLAG BIT(8)

enum {
	CONDITIONS,
	TARGETS,
	NR_LANES
};

struct witness {
	struct rrctl_check *check;
	uint32_t tid;
	bool has_stream;
	bool has_complained; /* of something that both lanes may find */
	uint64_t event;	     /* that the thread has last headed for */
	struct rrctl_stream_cursor cursors[NR_LANES];
	struct rrctl_lane lanes[NR_LANES];
};

struct rrctl_check {
	struct rrctl_recording *recording;
	struct rrctl_check_options options;
	struct rrctl_check_result *result;
	struct rrctl_error *error;
	struct pt_config config;
	const struct rrctl_epoch_entry *epoch;
	struct rrctl_streams streams;
	struct rrctl_table witnesses; /* by thread */
	struct witness *running;      /* NULL without PT */
	bool steps;		      /* the segment runs natively, so its branch is not seen */
};

struct rrctl_check *rrctl_check_create(struct rrctl_recording *recording,
				       const struct rrctl_check_options *options,
				       struct rrctl_check_result *result, struct rrctl_error *error)
{
	struct rrctl_check *check = malloc(sizeof(*check));

	if (!check) {
		rrctl_error_set(error, RRCTL_FAILED, "out of memory");
		return NULL;
	}
	*check = (struct rrctl_check){ recording, *options, result, .error = error };
	rrctl_pt_configure(&check->config, &recording->cpu);
	rrctl_streams_init(&check->streams);
	return check;
}

static void destroy_witness(void *pointer)
{
	struct witness *witness = pointer;

	for (int i = 0; i < NR_LANES; i++)
		rrctl_lane_deinit(&witness->lanes[i]);
	free(witness);
}

void rrctl_check_destroy(struct rrctl_check *check)
{
	if (!check)
		return;
	rrctl_table_deinit(&check->witnesses, destroy_witness);
	rrctl_streams_deinit(&check->streams);
	free(check);
}

static void tell_gap(void *context, const struct rrctl_packet *packet)
{
	const struct witness *witness = context;
	const struct rrctl_check *check = witness->check;
	struct rrctl_gap gap = { check->epoch->info.number, witness->tid, packet->offset,
				 packet->gap };

	check->result->gaps++;
	if (check->options.gap)
		check->options.gap(check->options.context, &gap);
}

static struct witness *get_witness(struct rrctl_check *check, uint32_t tid)
{
	const struct rrctl_chain *chain = rrctl_table_get(&check->streams.chains, tid);
	struct witness *witness = rrctl_table_get(&check->witnesses, tid);

	if (witness)
		return witness;
	witness = malloc(sizeof(*witness));
	if (rrctl_table_add(&check->witnesses, tid, witness, check->error)) {
		free(witness);
		return NULL;
	}
	*witness = (struct witness){ check, tid, .has_stream = chain };
	for (int i = 0; i < NR_LANES; i++) {
		witness->cursors[i] =
			(struct rrctl_stream_cursor){ &check->streams, chain ? chain->first : 0 };
		witness->lanes[i] = (struct rrctl_lane){ .takes_targets = i == TARGETS,
							 .gap = i == CONDITIONS ? tell_gap : NULL,
							 .context = witness };
		rrctl_packets_init(&witness->lanes[i].packets, &check->config, rrctl_streams_read,
				   &witness->cursors[i], check->error);
	}
	return witness;
}

struct place {
	char text[256];
};

static struct place name_place(const struct rrctl_check *check, uint64_t addr)
{
	struct rrctl_symbols *symbols = check->options.symbols;
	char line_text[96] = "";
	struct rrctl_symbol symbol;
	struct rrctl_line line;
	struct place place;

	if (rrctl_symbols_find(symbols, addr, &symbol) ||
	    rrctl_symbols_line(symbols, addr, &line)) {
		snprintf(place.text, sizeof(place.text), "%#" PRIx64, addr);
		return place;
	}
	if (line.file)
		snprintf(line_text, sizeof(line_text), ", %.64s:%u", basename(line.file),
			 line.number);
	snprintf(place.text, sizeof(place.text), "%#" PRIx64 " (%.100s%s)", addr,
		 symbol.function->name, line_text);
	return place;
}

static int disagree(struct witness *witness, const char *how)
{
	struct rrctl_check *check = witness->check;

	check->result->disagrees = true;
	return rrctl_fail(
		check->error,
		"the recorded Intel PT and replay differ in epoch %llu, thread %u, by event %" PRIu64
		": %s",
		check->epoch->info.number, witness->tid, witness->event, how);
}

static int disagree_at(struct witness *witness, const struct rrctl_lane *lane,
		       const struct rrctl_branch *branch)
{
	struct rrctl_branch other = *branch;
	char how[3 * sizeof(struct place) + 64];

	if (lane->takes_targets)
		other.to = lane->expected;
	else
		other.taken = lane->expected;
	snprintf(how, sizeof(how), "the branch at %s led to %s, but in replay to %s",
		 name_place(witness->check, branch->from).text,
		 name_place(witness->check, rrctl_branch_next(&other)).text,
		 name_place(witness->check, rrctl_branch_next(branch)).text);
	return disagree(witness, how);
}

static void complain(struct witness *witness, uint64_t offset, const char *cause)
{
	if (!witness->has_complained)
		tell_gap(witness, &(struct rrctl_packet){ .offset = offset, .gap = cause });
	witness->has_complained = true;
}

/* @branch is NULL at the epoch's end. */
static int judge(struct witness *witness, const struct rrctl_lane *lane,
		 enum rrctl_lane_verdict verdict, const struct rrctl_branch *branch)
{
	char how[128];

	switch (verdict) {
	case RRCTL_LANE_DIFFERS:
		return branch ? disagree_at(witness, lane, branch) :
				disagree(witness, "the thread took more branches than replay does");
	case RRCTL_LANE_ASTRAY:
		snprintf(how, sizeof(how),
			 "replay does not take the branches from byte %" PRIu64 " of the stream on",
			 lane->offset);
		return disagree(witness, how);
	case RRCTL_LANE_FALLS_SHORT:
		complain(witness, lane->packets.base,
			 witness->has_stream ? "it ends before the thread does" : "there is none");
		return 0;
	case RRCTL_LANE_UNPLACED:
		complain(witness, lane->offset, "the rest could not be placed after a gap");
		return 0;
	default:
		return verdict;
	}
}

int rrctl_check_begin_epoch(struct rrctl_check *check, const struct rrctl_epoch_entry *epoch)
{
	check->epoch = epoch;
	if (rrctl_streams_load(&check->streams, check->recording, epoch, check->error))
		return -1;
	check->result->has_pt |= !!check->streams.chains.count;
	return 0;
}

int rrctl_check_begin_segment(struct rrctl_check *check, const struct rrctl_position *at)
{
	if (!check->result->has_pt)
		return 0;
	check->steps = at->regs[RRCTL_RFLAGS] & TRAP_FLAG;
	check->running = get_witness(check, at->tid);
	if (!check->running)
		return -1;
	check->running->event = at->event + 1;
	return 0;
}

int rrctl_check_branches(struct rrctl_check *check, const struct rrctl_branch *branches,
			 size_t count)
{
	struct witness *witness = check->running;

	for (const struct rrctl_branch *branch = branches; branch < branches + count; branch++) {
		bool is_indirect = rrctl_branch_is_indirect(branch);
		enum rrctl_lane_verdict verdict;
		struct rrctl_lane *lane;

		if (!is_indirect && branch->kind != RRCTL_BRANCH_CONDITIONAL)
			continue;
		check->result->branches++;
		if (!witness)
			continue;
		lane = &witness->lanes[is_indirect ? TARGETS : CONDITIONS];
		verdict = rrctl_lane_put(lane, is_indirect ? branch->to : !!branch->taken);
		if (verdict && judge(witness, lane, verdict, branch))
			return -1;
	}
	return 0;
}

int rrctl_check_end_segment(struct rrctl_check *check, enum rrctl_point kind,
			    const struct rrctl_position *at)
{
	if (!check->running || (kind != RRCTL_POINT_PREEMPTION && !check->steps))
		return 0;
	for (int i = 0; i < NR_LANES; i++) {
		if (rrctl_lane_pause(&check->running->lanes[i], at->regs[RRCTL_RIP]))
			return -1;
	}
	return 0;
}

static int finish(struct witness *witness)
{
	struct rrctl_check *check = witness->check;

	for (int i = 0; i < NR_LANES; i++) {
		struct rrctl_lane *lane = &witness->lanes[i];

		if (judge(witness, lane, rrctl_lane_finish(lane, check->epoch->end), NULL))
			return -1;
		check->result->agreed += lane->agreed;
		check->result->idle += lane->idle;
		rrctl_lane_deinit(lane);
	}
	return 0;
}

int rrctl_check_end_epoch(struct rrctl_check *check)
{
	const struct rrctl_chain *chain;
	struct witness *witness;

	/* A thread that has not run in replay must not have in its stream. */
	rrctl_for_each_value(chain, &check->streams.chains) {
		if (!get_witness(check, chain->tid))
			return -1;
	}
	rrctl_for_each_value(witness, &check->witnesses) {
		if (finish(witness))
			return -1;
	}
	rrctl_table_deinit(&check->witnesses, destroy_witness);
	check->running = NULL;
	return 0;
}

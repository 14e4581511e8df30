// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * decoding FILE: decodes the Intel PT in a recording twice: into branches, as rrctl does, and by a
 * bare loop over libipt's blocks. Prints the instructions that both found, and each one's CPU time.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "replay/tracee.h"
#include "trace/decoder.h"
#include "trace/streams.h"

/* In instructions. */
#define TAIL_MAX 1000
#define LEAD_IN_MAX 1000000
#define TURN 5000000

static struct rrctl_error error;
static uint64_t instructions, our_ns, bare_ns;

static void check(bool failed)
{
	if (failed)
		errx(1, "%s", error.message);
}

/* The bare loop. It catches up with our decoder now and then, so that both meet the same load. */
struct race {
	struct rrctl_code *code;
	struct pt_block_decoder *decoder;
	int status;
	uint64_t bare;
	uint64_t ours;
};

static void loop(struct race *race, uint64_t until)
{
	uint64_t start_ns = rrctl_own_time_ns(), count = race->bare, spent_ns;
	struct pt_block_decoder *decoder = race->decoder;
	struct pt_block block = {};
	int status = race->status;
	struct pt_event event;

	for (; status >= 0 && count < until; count += block.ninsn) {
		while (status > 0 && (status & pts_event_pending))
			status = pt_blk_event(decoder, &event, sizeof(event));
		status = pt_blk_next(decoder, &block, sizeof(block));
		check(race->code->lacks_section && rrctl_code_add_section(race->code));
	}
	race->status = status;
	race->bare = count;
	spent_ns = rrctl_own_time_ns() - start_ns;
	bare_ns += spent_ns;
	our_ns -= spent_ns;
}

static int take_branches(void *context, const struct rrctl_branch *branches, size_t size)
{
	struct race *race = context;

	race->ours += (uint32_t)(branches[size - 1].count - race->ours);
	if (race->ours > race->bare + TURN)
		loop(race, race->ours);
	return 0;
}

static int take_gap(void *unused, const struct rrctl_packet *gap)
{
	(void)unused;
	errx(1, "a gap at byte %" PRIu64 ": %s", gap->offset, gap->gap);
}

/* Its blocks end at every branch too, and it begins as cold. */
static void start(struct race *race, struct pt_config config, const struct rrctl_buffer *bytes)
{
	config.begin = bytes->data;
	config.end = bytes->data + bytes->size;
	config.flags.variant.block.end_on_call = true;
	config.flags.variant.block.end_on_jump = true;
	race->decoder = pt_blk_alloc_decoder(&config);
	pt_blk_set_image(race->decoder, race->code->image);
	race->status = pt_blk_sync_forward(race->decoder);
}

static void measure(struct rrctl_code code[2], struct rrctl_stream_cursor whole)
{
	struct rrctl_stream_cursor cursor = whole;
	struct race race = { .code = &code[1] };
	struct rrctl_decoding decoding = { .code = code,
					   rrctl_streams_read,
					   &cursor,
					   take_branches,
					   take_gap,
					   &race };
	struct rrctl_buffer bytes __cleanup_buffer = {};
	uint64_t tolerance = TAIL_MAX, start_ns;
	enum rrctl_trace how;
	int more;

	while ((more = rrctl_streams_read(&whole, &bytes, &how, &error)) > 0)
		tolerance = how == RRCTL_TRACE_LEAD_IN ? LEAD_IN_MAX : tolerance;
	check(more);
	rrctl_pt_configure(&decoding.config, &code->recording->cpu);
	start(&race, decoding.config, &bytes);
	start_ns = rrctl_own_time_ns();
	check(rrctl_decode_stream(&decoding, &error));
	loop(&race, UINT64_MAX);
	our_ns += rrctl_own_time_ns() - start_ns;
	pt_blk_free_decoder(race.decoder);
	if (race.status != -pte_eos)
		errx(1, "libipt: %s", pt_errstr(pt_errcode(race.status)));
	/* We skip the lead-in, and count only up to the last branch. */
	if (race.ours > race.bare || race.bare - race.ours > tolerance)
		errx(1, "we found %" PRIu64 " instructions, and libipt %" PRIu64, race.ours,
		     race.bare);
	instructions += race.ours;
}

int main(int argc, char **argv)
{
	struct rrctl_recording *recording;
	struct rrctl_streams streams;

	if (argc != 2)
		errx(2, "usage: decoding FILE");
	recording = rrctl_recording_open(argv[1], &error);
	check(!recording);
	rrctl_streams_init(&streams);
	for (size_t i = 0; i < rrctl_recording_epoch_count(recording); i++) {
		const struct rrctl_chain *chain;
		struct rrctl_epoch_entry epoch;
		struct rrctl_code code[2];

		check(rrctl_recording_entry(recording, i, &epoch, &error) ||
		      rrctl_code_init(&code[0], recording, &epoch, NULL, &error) ||
		      rrctl_code_init(&code[1], recording, &epoch, NULL, &error) ||
		      rrctl_streams_load(&streams, recording, &epoch, &error));
		rrctl_for_each_value(chain, &streams.chains)
			measure(code, (struct rrctl_stream_cursor){ &streams, chain->first });
		rrctl_code_deinit(&code[0]);
		rrctl_code_deinit(&code[1]);
	}
	printf("%" PRIu64 " %.3f %.3f\n", instructions, our_ns / 1e9, bare_ns / 1e9);
	return 0;
}

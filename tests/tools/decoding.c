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

static struct rrctl_error error;
static uint64_t instructions, our_ns, bare_ns;

static void check(bool failed)
{
	if (failed)
		errx(1, "%s", error.message);
}

static int take_branches(void *count, const struct rrctl_branch *branches, size_t size)
{
	*(uint64_t *)count += (uint32_t)(branches[size - 1].count - *(uint64_t *)count);
	return 0;
}

static int take_gap(void *unused, const struct rrctl_packet *gap)
{
	(void)unused;
	errx(1, "a gap at byte %" PRIu64 ": %s", gap->offset, gap->gap);
}

/* Its blocks end at every branch too. It gets its code in the same way, and begins as cold. */
static uint64_t loop(struct pt_config config, struct rrctl_code *code,
		     const struct rrctl_buffer *bytes)
{
	struct pt_block_decoder *decoder;
	struct pt_block block = {};
	struct pt_event event;
	uint64_t count = 0;
	int status;

	config.begin = bytes->data;
	config.end = bytes->data + bytes->size;
	config.flags.variant.block.end_on_call = true;
	config.flags.variant.block.end_on_jump = true;
	decoder = pt_blk_alloc_decoder(&config);
	pt_blk_set_image(decoder, code->image);
	for (status = pt_blk_sync_forward(decoder); status >= 0; count += block.ninsn) {
		while (status > 0 && (status & pts_event_pending))
			status = pt_blk_event(decoder, &event, sizeof(event));
		status = pt_blk_next(decoder, &block, sizeof(block));
		check(code->lacks_section && rrctl_code_add_section(code));
	}
	pt_blk_free_decoder(decoder);
	if (status != -pte_eos)
		errx(1, "libipt: %s", pt_errstr(pt_errcode(status)));
	return count;
}

static void measure(struct rrctl_code code[2], struct rrctl_stream_cursor start)
{
	struct rrctl_stream_cursor cursor = start;
	uint64_t ours = 0, tolerance = TAIL_MAX, bare, start_ns;
	struct rrctl_decoding decoding = { .code = code,
					   rrctl_streams_read,
					   &cursor,
					   take_branches,
					   take_gap,
					   &ours };
	struct rrctl_buffer bytes __cleanup_buffer = {};
	enum rrctl_trace how;
	int more;

	while ((more = rrctl_streams_read(&start, &bytes, &how, &error)) > 0)
		tolerance = how == RRCTL_TRACE_LEAD_IN ? LEAD_IN_MAX : tolerance;
	check(more);
	rrctl_pt_configure(&decoding.config, &code->recording->cpu);
	start_ns = rrctl_own_time_ns();
	check(rrctl_decode_stream(&decoding, &error));
	our_ns += rrctl_own_time_ns() - start_ns;
	start_ns = rrctl_own_time_ns();
	bare = loop(decoding.config, &code[1], &bytes);
	bare_ns += rrctl_own_time_ns() - start_ns;
	/* We skip the lead-in, and count only up to the last branch. */
	if (ours > bare || bare - ours > tolerance)
		errx(1, "we found %" PRIu64 " instructions, and libipt %" PRIu64, ours, bare);
	instructions += ours;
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

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * unreplayed.c - a trace from the recorded Intel PT alone, which runs no recorded code.
 *
 * The streams have no times, so it goes by whole epochs, and within each by one thread after
 * another.
 */
#include "trace/decoder.h"
#include "trace/streams.h"
#include "trace/tracer.h"

/* Nothing is known of the callers after it. */
static int tell_gap(void *context, const struct rrctl_packet *packet)
{
	struct rrctl_tracer *tracer = context;
	struct rrctl_gap gap = { tracer->epoch->info.number, tracer->running->track.tid,
				 packet->offset, packet->gap };

	tracer->result->check.gaps++;
	if (tracer->options->gap)
		tracer->options->gap(tracer->options->context, &gap);
	return rrctl_stack_cut(&tracer->running->stack, 0);
}

static int decode_thread(struct rrctl_tracer *tracer, struct rrctl_code *code,
			 const struct rrctl_streams *streams, const struct rrctl_chain *chain)
{
	struct rrctl_stream_cursor cursor = { streams, chain->first };
	struct rrctl_decoding decoding = { .code = code,
					   .read = rrctl_streams_read,
					   .source = &cursor,
					   .branches = rrctl_tracer_take,
					   .gap = tell_gap,
					   .context = tracer };
	struct rrctl_strand *strand;

	if (rrctl_strand_get(tracer, chain->tid, &strand))
		return -1;
	if (!strand)
		return 0;
	rrctl_pt_configure(&decoding.config, &tracer->recording->cpu);
	tracer->running = strand;
	tracer->last_count = 0;
	tracer->window.done = 0;
	if (rrctl_strand_show(strand, true) || rrctl_decode_stream(&decoding, tracer->error))
		return -1;
	strand->instructions += tracer->window.done;
	tracer->running = NULL;
	return 0;
}

static int decode_epoch(struct rrctl_tracer *tracer, struct rrctl_streams *streams)
{
	const struct rrctl_epoch_entry *epoch = tracer->epoch;
	struct rrctl_code code __cleanup(rrctl_code_deinit);
	const struct rrctl_chain *chain;

	tracer->files = &code.files;
	tracer->window.start_ns = epoch->info.start_ns;
	if (rrctl_code_init(&code, tracer->recording, epoch, tracer->options->symbols,
			    tracer->error) ||
	    rrctl_strands_restore(tracer, &code.opening) ||
	    rrctl_streams_load(streams, tracer->recording, epoch, tracer->error))
		return -1;
	rrctl_for_each_value(chain, &streams->chains) {
		tracer->result->check.has_pt = true;
		if (decode_thread(tracer, &code, streams, chain))
			return -1;
	}
	tracer->result->met_written_code |= code.met_written;
	return 0;
}

int rrctl_tracer_decode(struct rrctl_tracer *tracer, const struct rrctl_replay_options *epochs)
{
	const struct rrctl_process *process = epochs->process;
	size_t end = process->nr_epochs - epochs->omitted_epochs;
	struct rrctl_streams streams __cleanup(rrctl_streams_deinit);
	struct rrctl_epoch_entry epoch;
	uint64_t gaps = 0;

	rrctl_streams_init(&streams);
	tracer->window.phase = RRCTL_INSIDE;
	tracer->window.ends[RRCTL_INSIDE] = UINT64_MAX;
	for (size_t i = epochs->skipped_epochs; i < end; i++) {
		rrctl_progress_report(&tracer->options->tracing, i - epochs->skipped_epochs,
				      end - epochs->skipped_epochs);
		tracer->epoch = &epoch;
		if (rrctl_recording_entry(tracer->recording, process->first_epoch + i, &epoch,
					  tracer->error) ||
		    decode_epoch(tracer, &streams))
			return -1;
		/* After a gap, the next checkpoint knows the stacks better. */
		tracer->goes_on = rrctl_epoch_goes_on(&epoch) && gaps == tracer->result->check.gaps;
		gaps = tracer->result->check.gaps;
	}
	if (tracer->result->check.has_pt || epochs->skipped_epochs >= end)
		return 0;
	rrctl_error_set(tracer->error, RRCTL_FAILED, "%s has no Intel PT",
			tracer->recording->source.path);
	rrctl_error_hint(tracer->error, "a trace by replay needs none");
	return -1;
}

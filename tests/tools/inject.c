// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * inject IN OUT [HOW]...: copies a recording, and adds the Intel PT that its first process would
 * have left. Each thread has one stream, with interrupts at random, which is cut at the epochs'
 * ends.
 *
 *	lap		the middle of each long part is lost
 *	overflow	likewise, but it is the CPU that says so
 *	damage		it is overwritten
 *	flip		a conditional branch goes the other way there
 *	headless	lead-ins are left out
 *
 * It prints how many parts it has altered.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>

#include "epoch/log.h"
#include "epoch/writer.h"
#include "trace/encoder.h"
#include "util/table.h"

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define PSB_SIZE (sizeof(PSB) - 1)
#define LONG_PART (24 * 1024)
#define RECORD_BYTES 40001 /* so that records end within packets */
#define INTERRUPT_ODDS 5000

struct thread {
	uint32_t tid;
	struct rrctl_encoder encoder;
	struct rrctl_buffer bytes; /* from the last PSB before the epoch on */
	size_t lead_in;
};

static struct rrctl_recording *recording;
static struct rrctl_writer *writer;
static struct rrctl_error error;
static struct rrctl_table threads, checkpoints;
static struct thread *running;
static struct rrctl_epoch_entry epoch;
static struct rrctl_buffer block;
static char **alterations;
static unsigned int altered;

static void check(bool failed)
{
	if (failed)
		errx(1, "%s", error.message);
}

static bool wants(const char *how)
{
	for (char **next = alterations; *next; next++) {
		if (!strcmp(*next, how))
			return true;
	}
	return false;
}

/* The pages move, so a run may fall apart. Appends the new runs, and returns their number. */
static size_t copy_runs(struct rrctl_runs runs, struct rrctl_buffer *payload)
{
	struct rrctl_buffer copied __cleanup_buffer = {};

	for (const struct rrctl_run *run = runs.runs; run < runs.runs + runs.count; run++) {
		for (uint64_t at = run->start, ref = 0; at < rrctl_run_end(run);
		     at += RRCTL_PAGE_SIZE) {
			const void *page =
				run->ref ? rrctl_recording_pages(recording, rrctl_run_ref(run, at),
								 1, &error) :
					   NULL;

			check(run->ref && (!page || rrctl_writer_page(writer, page, &ref)));
			check(rrctl_runs_add(&copied, at, ref, &error));
		}
	}
	check(rrctl_buffer_append(payload, copied.data, copied.size, &error));
	return rrctl_runs_of(&copied).count;
}

static uint64_t copy_checkpoint(uint64_t offset)
{
	uint64_t moved = (uintptr_t)rrctl_table_get(&checkpoints, offset), count;
	struct rrctl_checkpoint old __cleanup_checkpoint = {};
	struct rrctl_buffer payload __cleanup_buffer = {};

	if (moved || !offset)
		return moved;
	check(rrctl_checkpoint_read(&old, recording, offset, &error));
	check(rrctl_buffer_append(&payload, old.payload.data,
				  (void *)old.pages.runs - old.payload.data, &error));
	count = copy_runs(old.pages, &payload);
	((struct rrctl_checkpoint_head *)payload.data)->nr_runs = count;
	check(rrctl_buffer_append(&payload, old.threads,
				  old.payload.data + old.payload.size - (void *)old.threads,
				  &error));
	check(rrctl_writer_chunk(writer, RRCTL_CHUNK_CHECKPOINT, payload.data, payload.size,
				 &moved));
	check(rrctl_table_add(&checkpoints, offset, (void *)moved, &error));
	return moved;
}

static uint64_t copy_files(const struct rrctl_files *files)
{
	const struct rrctl_mapped_file *file = files->list.data;
	struct rrctl_buffer payload __cleanup_buffer = {};
	uint64_t offset;

	for (size_t i = 0; i < rrctl_buffer_count(&files->list, *file); i++) {
		struct rrctl_stored_file head =
			((const struct rrctl_stored_file *)file[i].pages.runs)[-1];
		size_t at = payload.size;

		check(rrctl_buffer_resize(&payload, at + sizeof(head), &error));
		head.nr_runs = copy_runs(file[i].pages, &payload);
		memcpy(payload.data + at, &head, sizeof(head));
		check(rrctl_buffer_append(&payload, file[i].path, head.path_size, &error));
	}
	check(rrctl_writer_chunk(writer, RRCTL_CHUNK_FILES, payload.data, payload.size, &offset));
	return offset;
}

static void end_block(void)
{
	uint64_t offset;

	if (!block.size)
		return;
	check(rrctl_writer_chunk(writer, RRCTL_CHUNK_LOG, block.data, block.size, &offset));
	epoch.log = epoch.nr_blocks++ ? epoch.log : offset;
	epoch.info.log_bytes += block.size;
	block.size = 0;
}

static void add_record(struct rrctl_record head, const void *body)
{
	static const uint64_t padding;

	if (block.size + ALIGN_UP(head.size, RRCTL_RECORD_ALIGN) > RRCTL_LOG_BLOCK_MAX)
		end_block();
	check(rrctl_buffer_append(&block, &head, sizeof(head), &error) ||
	      rrctl_buffer_append(&block, body, head.size - sizeof(head), &error) ||
	      rrctl_buffer_append(&block, &padding, -block.size % RRCTL_RECORD_ALIGN, &error));
}

static void add_trace(uint32_t tid, enum rrctl_trace how, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = min_u64(size - done, RECORD_BYTES);
		add_record((struct rrctl_record){ RRCTL_LOG_TRACE, how,
						  sizeof(struct rrctl_record) + part, tid },
			   bytes + done);
		how = how == RRCTL_TRACE_LEAD_IN ? how : RRCTL_TRACE_MORE;
	}
}

static void flip_at(uint8_t *psb, uint8_t *end)
{
	struct pt_config config = { .size = sizeof(config), .begin = psb, .end = end };
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	struct pt_packet packet;

	pt_pkt_sync_set(decoder, 0);
	while (pt_pkt_next(decoder, &packet, sizeof(packet)) > 0 && packet.type != ppt_tnt_8)
		psb += packet.size;
	*psb ^= 2;
	pt_pkt_free_decoder(decoder);
}

static void add_part(uint32_t tid, uint8_t *bytes, size_t size)
{
	static const uint8_t invalid[] = { 0x02, 0xff, 0x02, 0xff };
	uint8_t *end = bytes + size, *middle, *later;

	if (size < LONG_PART ||
	    !(wants("lap") || wants("overflow") || wants("damage") || wants("flip"))) {
		add_trace(tid, RRCTL_TRACE_MORE, bytes, size);
		return;
	}
	altered++;
	middle = memmem(bytes + size / 4, size / 2, PSB, PSB_SIZE);
	later = memmem(bytes + size / 2, size / 2, PSB, PSB_SIZE);
	if (wants("flip"))
		flip_at(wants("lap") ? later : middle, end);
	if (wants("damage"))
		memcpy(memset(middle + 100, 0xaa, 12) + 12, invalid, sizeof(invalid));
	if (wants("lap")) {
		add_trace(tid, RRCTL_TRACE_MORE, bytes, middle + 101 - bytes);
		add_trace(tid, RRCTL_TRACE_AFTER_GAP, later - 101, end - (later - 101));
	} else if (wants("overflow")) {
		add_trace(tid, RRCTL_TRACE_MORE, bytes, middle - bytes);
		add_trace(tid, RRCTL_TRACE_MORE, (const uint8_t *)"\x02\xf3", 2);
		add_trace(tid, RRCTL_TRACE_MORE, later, end - later);
	} else {
		add_trace(tid, RRCTL_TRACE_MORE, bytes, size);
	}
}

static void cut(struct thread *thread)
{
	struct rrctl_buffer *bytes = &thread->bytes;
	size_t last;

	check(rrctl_encoder_flush(&thread->encoder, false));
	if (bytes->size == thread->lead_in)
		return;
	for (last = bytes->size - PSB_SIZE; memcmp(bytes->data + last, PSB, PSB_SIZE);)
		last--;
	if (wants("headless"))
		altered += thread->lead_in && memcmp(bytes->data + thread->lead_in, PSB, PSB_SIZE);
	else
		add_trace(thread->tid, RRCTL_TRACE_LEAD_IN, bytes->data, thread->lead_in);
	add_part(thread->tid, bytes->data + thread->lead_in, bytes->size - thread->lead_in);
	rrctl_buffer_remove(bytes, 0, last);
	thread->lead_in = bytes->size;
}

static int begin_epoch(void *unused, const struct rrctl_epoch_entry *old,
		       const struct rrctl_files *files)
{
	(void)unused;
	epoch = *old;
	epoch.files = copy_files(files);
	epoch.start = copy_checkpoint(old->start);
	epoch.end = copy_checkpoint(old->end);
	epoch.log = epoch.nr_blocks = epoch.info.log_bytes = 0;
	return 0;
}

static int end_epoch(void *unused)
{
	struct thread *thread;

	(void)unused;
	rrctl_for_each_value(thread, &threads)
		cut(thread);
	end_block();
	return rrctl_writer_epoch(writer, &epoch);
}

static int keep(void *thread, const void *data, size_t size)
{
	return rrctl_buffer_append(&((struct thread *)thread)->bytes, data, size, &error);
}

static int resume(uint64_t addr)
{
	return rrctl_encoder_resume(&running->encoder, &(struct rrctl_track){}, addr);
}

static int take_record(void *unused, const struct rrctl_record *record,
		       const struct rrctl_position *at)
{
	(void)unused;
	add_record(*record, rrctl_record_body(record));
	if (record->type != RRCTL_LOG_POINT)
		return 0;
	running = rrctl_table_get(&threads, at->tid);
	if (!running) {
		running = calloc(1, sizeof(*running));
		check(rrctl_table_add(&threads, at->tid, running, &error) ||
		      rrctl_encoder_init(&running->encoder, keep, running, false, &error));
		running->tid = at->tid;
	}
	return resume(at->regs[RRCTL_RIP]);
}

static int take_branches(void *unused, const struct rrctl_branch *branches, size_t count)
{
	(void)unused;
	for (size_t i = 0; i < count; i++) {
		uint64_t next = rrctl_branch_next(&branches[i]);

		check(rrctl_encoder_branch(&running->encoder, &branches[i], false));
		if (!(lrand48() % INTERRUPT_ODDS))
			check(rrctl_encoder_suspend(&running->encoder, next, false) ||
			      resume(next));
	}
	return 0;
}

static int arrive(void *unused, enum rrctl_point kind, const struct rrctl_position *at)
{
	(void)kind;
	(void)unused;
	return rrctl_encoder_suspend(&running->encoder, at->regs[RRCTL_RIP], at->by_instruction);
}

static void copy_farewell(uint64_t offset)
{
	struct rrctl_buffer payload __cleanup_buffer = {};
	struct rrctl_process_entry *entry;

	check(rrctl_source_chunk(&recording->source, &offset, RRCTL_CHUNK_PROCESS, &payload,
				 &error));
	entry = payload.data;
	check(rrctl_writer_process(writer, &entry->info, entry + 1, payload.size - sizeof(*entry)));
}

int main(int argc, char **argv)
{
	struct rrctl_observer observer = {
		.begin_epoch = begin_epoch,
		.record = take_record,
		.branches = take_branches,
		.arrive = arrive,
		.end_epoch = end_epoch,
	};
	struct rrctl_replay_options options = { .observer = &observer };
	struct rrctl_replay_result result;
	int fd;

	if (argc < 3)
		errx(2, "usage: inject IN OUT [HOW]...");
	alterations = argv + 3;
	recording = rrctl_recording_open(argv[1], &error);
	check(!recording);
	fd = open(argv[2], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		err(1, "cannot create %s", argv[2]);
	writer = rrctl_writer_create(fd, argv[2], &error);
	check(!writer ||
	      rrctl_writer_chunk(writer, RRCTL_CHUNK_PROPERTIES, recording->properties.data,
				 recording->properties.size, NULL) ||
	      rrctl_writer_chunk(writer, RRCTL_CHUNK_CPU, recording->cpu.payload.data,
				 recording->cpu.payload.size, NULL));

	options.process = rrctl_process_at(recording, 0);
	check(rrctl_replay(recording, &options, &result, &error) || result.divergences);
	copy_farewell(options.process->farewell);
	check(rrctl_writer_seal(writer, &recording->ending));
	printf("%u\n", altered);
	return 0;
}

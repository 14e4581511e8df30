// SPDX-License-Identifier: GPL-2.0-or-later
/* sample.c - builds small recordings, whose tables a test may change before they are written. */
#include "sample.h"

#include <stdio.h>
#include <sys/mman.h>

#include "unit.h"

struct entry_chunk {
	struct rrctl_chunk_head head;
	struct rrctl_epoch_entry entry;
};

static uint64_t put(struct sample *sample, enum rrctl_chunk_type type, const void *data,
		    size_t size)
{
	uint64_t offset = 0;

	assert_int_equal(rrctl_writer_chunk(sample->writer, type, data, size, &offset), 0);
	return offset;
}

/* Writes what comes before the first epoch. */
void sample_init(struct sample *sample)
{
	static const char properties[] = "argument=subject\0host=here\0argument=a=b\0argument=";
	struct rrctl_cpu_head cpu = { .xcr0 = 3 };

	*sample = (struct sample){ .fd = memfd_create("sample", MFD_CLOEXEC) };
	assert_true(sample->fd >= 0);
	snprintf(sample->path, sizeof(sample->path), "/proc/self/fd/%d", sample->fd);
	sample->writer = rrctl_writer_create(sample->fd, sample->path, &sample->error);
	assert_non_null(sample->writer);
	put(sample, RRCTL_CHUNK_PROPERTIES, properties, sizeof(properties));
	put(sample, RRCTL_CHUNK_CPU, &cpu, sizeof(cpu));
}

void sample_deinit(struct sample *sample)
{
	rrctl_writer_destroy(sample->writer);
	close(sample->fd);
}

/* Different for each number, never zero, and small once it is compressed. */
void sample_page(void *page, uint64_t number)
{
	memset(page, 0xa5, RRCTL_PAGE_SIZE);
	memcpy(page, &number, sizeof(number));
}

uint64_t sample_store_page(struct sample *sample, uint64_t number)
{
	char page[RRCTL_PAGE_SIZE];
	uint64_t ref;

	sample_page(page, number);
	assert_int_equal(rrctl_writer_page(sample->writer, page, &ref), 0);
	return ref;
}

void sample_prepare_epoch(struct sample *sample, struct sample_epoch *epoch, uint64_t number)
{
	const uint64_t low = SAMPLE_ADDRESS, high = low + RRCTL_PAGE_SIZE;
	uint64_t constant = sample_store_page(sample, 0);
	uint64_t changing = sample_store_page(sample, number);

	*epoch = (struct sample_epoch){
		.files.head = { .id = 1, .size = RRCTL_PAGE_SIZE, .nr_runs = 1, .path_size = 16 },
		.files.run = { 0, constant, 1 },
		.files.path = SAMPLE_PATH,
		.checkpoint.head = { .nr_threads = 1, .nr_mappings = 2, .nr_runs = 2 },
		.checkpoint.mappings[0] = { low, high, .file = 1, .prot = PROT_READ },
		.checkpoint.mappings[1] = { high, high + RRCTL_PAGE_SIZE, .prot = PROT_WRITE },
		.checkpoint.runs = { { low, constant, 1 }, { high, changing, 1 } },
		.checkpoint.thread = { .tid = 100, .xsave_size = sizeof(epoch->checkpoint.xsave) },
		.log.thread = { RRCTL_LOG_THREAD, 0, 8, 100 },
		.log.point = { RRCTL_LOG_POINT, RRCTL_POINT_CALL, 24, BIT(RRCTL_RAX) },
		.log.rax = number,
		.entry.info = { .number = number,
				.first_event = number,
				.events = 1,
				.pid = 100,
				.process = 1 },
		.entry.nr_blocks = 1,
	};
}

void sample_write_epoch(struct sample *sample, struct sample_epoch *epoch)
{
	struct rrctl_epoch_entry *entry = &epoch->entry;
	uint64_t files = put(sample, RRCTL_CHUNK_FILES, &epoch->files, sizeof(epoch->files));
	uint64_t start =
		put(sample, RRCTL_CHUNK_CHECKPOINT, &epoch->checkpoint, sizeof(epoch->checkpoint));
	uint64_t log = put(sample, RRCTL_CHUNK_LOG, &epoch->log, sizeof(epoch->log));

	sample->last_number = entry->info.number;
	sample->ending.epochs_begun++;
	entry->files = entry->files ?: files;
	entry->start = entry->start ?: start;
	entry->log = entry->log ?: log;
	assert_int_equal(rrctl_writer_epoch(sample->writer, entry), 0);
}

void sample_write_farewell(struct sample *sample, struct rrctl_process_info info)
{
	static const char arguments[] = { 'a', 0, 0, 'c', 'u', 't' };

	sample->ending.processes = max_u64(sample->ending.processes, info.process);
	assert_false(rrctl_writer_process(sample->writer, &info, arguments, sizeof(arguments)));
}

/* With the farewells that it has. */
void sample_seal_tree(struct sample *sample)
{
	assert_int_equal(rrctl_writer_seal(sample->writer, &sample->ending), 0);
	sample->size = rrctl_writer_size(sample->writer);
}

/* After the farewell of its one process. */
void sample_seal(struct sample *sample)
{
	struct rrctl_process_info info = { .process = 1, .pid = 100, .stop = RRCTL_STOP_EXIT };

	info.epochs = sample->last_number;
	sample->ending.stop = info.stop;
	sample_write_farewell(sample, info);
	sample_seal_tree(sample);
}

void sample_init_whole(struct sample *sample)
{
	struct sample_epoch epoch;

	sample_init(sample);
	for (size_t i = 0; i < SAMPLE_EPOCHS; i++) {
		sample_prepare_epoch(sample, &epoch, i + 1);
		sample_write_epoch(sample, &epoch);
		sample->epoch_ends[i] = rrctl_writer_size(sample->writer);
		sample->entries[i] = sample->epoch_ends[i] - sizeof(struct entry_chunk);
	}
	sample_seal(sample);
}

void sample_flip(const struct sample *sample, uint64_t offset, unsigned int bit)
{
	uint8_t byte;

	assert_int_equal(pread(sample->fd, &byte, 1, offset), 1);
	byte ^= BIT(bit);
	assert_int_equal(pwrite(sample->fd, &byte, 1, offset), 1);
}

/* Makes the chunk's checksums right again, but not the seal. */
void sample_change_entry(const struct sample *sample, size_t index, size_t field, uint64_t value)
{
	uint64_t offset = sample->entries[index];
	struct entry_chunk chunk;

	assert_int_equal(pread(sample->fd, &chunk, sizeof(chunk), offset), sizeof(chunk));
	memcpy((char *)&chunk.entry + field, &value, sizeof(value));
	chunk.head.payload_check = rrctl_chunk_payload_check(&chunk.entry, sizeof(chunk.entry));
	chunk.head.check = rrctl_chunk_head_check(&chunk.head, offset);
	assert_int_equal(pwrite(sample->fd, &chunk, sizeof(chunk), offset), sizeof(chunk));
}

struct rrctl_recording *sample_open(struct sample *sample)
{
	struct rrctl_recording *recording = rrctl_recording_open(sample->path, &sample->error);

	if (!recording)
		fail_msg("%s", sample->error.message);
	return recording;
}

/* Why it does not open or verify, or else "intact". */
const char *sample_complaint(struct sample *sample)
{
	struct rrctl_recording *recording __cleanup_recording = NULL;

	recording = rrctl_recording_open(sample->path, &sample->error);
	if (recording && !rrctl_recording_verify(recording, NULL, &sample->error))
		return "intact";
	assert_int_equal(sample->error.status, RRCTL_FAILED);
	return sample->error.message;
}

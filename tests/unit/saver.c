// SPDX-License-Identifier: GPL-2.0-or-later
/* saver.c - the saver's work and memory, over many short processes from a made-up module. */
#include "control/saver.h"

#include <sys/ioctl.h>

#include "epoch/checkpoint.h"
#include "epoch/process.h"
#include "support/sample.h"
#include "support/unit.h"

#define CHILDREN 5000
#define LIBRARY 1

/* Each process maps a library and a program of its own, and has one page that never changes. */
static struct {
	struct rrctl_epoch_info info;
	uint32_t library_id; /* which changes whenever no process has had it mapped */
	uint64_t last_checkpoint[CHILDREN + 2];
	uint64_t library_reads;
	uint64_t page_reads;
} module;

static int give(const struct rrctl_read *request, const void *data, size_t size)
{
	memcpy((void *)request->buffer, data, size);
	return size;
}

static int read_item(const struct rrctl_read *request)
{
	const uint64_t low = SAMPLE_ADDRESS, high = low + RRCTL_PAGE_SIZE;
	const uint32_t process = module.info.process;
	struct rrctl_mapping mappings[] = {
		{ low, high, .file = module.library_id },
		{ high, high + RRCTL_PAGE_SIZE, .file = 2 * process },
	};
	struct rrctl_file_info file = { .inode = request->index ? LIBRARY + process : LIBRARY,
					.size = RRCTL_PAGE_SIZE };
	struct rrctl_process_info about = { .process = process,
					    .parent = process > 1,
					    .epochs = process > 1 ? 1 : CHILDREN };
	struct {
		struct rrctl_thread_state state;
		uint8_t xsave[576];
	} thread = { .state.xsave_size = sizeof(thread.xsave) };

	switch (request->item) {
	case RRCTL_ITEM_THREADS:
		return request->offset ? 0 : give(request, &thread, sizeof(thread));
	case RRCTL_ITEM_MAPPINGS:
		return request->index ? 0 : give(request, mappings, sizeof(mappings));
	case RRCTL_ITEM_FILE_INFO:
		return give(request, &file, sizeof(file));
	case RRCTL_ITEM_FILE_DATA:
		module.library_reads += file.inode == LIBRARY;
		sample_page((void *)request->buffer, file.inode);
		return RRCTL_PAGE_SIZE;
	case RRCTL_ITEM_PROCESS:
		return give(request, &about, sizeof(about));
	default:
		return 0;
	}
}

static int read_pages(struct rrctl_pages *window)
{
	uint64_t *last = &module.last_checkpoint[module.info.process];

	assert_int_equal(window->base_id, *last);
	if (window->addr) {
		*last = module.info.start_id;
		return 0;
	}
	window->present[0] = BIT(SAMPLE_ADDRESS / RRCTL_PAGE_SIZE);
	window->same[0] = *last ? window->present[0] : 0;
	if (!*last) {
		module.page_reads++;
		sample_page((void *)window->buffer, BIT(32) + module.info.process);
	}
	return 1;
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	(void)fd;
	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	return request == RRCTL_IOC_READ ? read_item(argument) : read_pages(argument);
}

static void save(struct rrctl_saver *saver, uint32_t process, uint64_t number)
{
	module.info = (struct rrctl_epoch_info){ .number = number,
						 .process = process,
						 .start_id = module.info.start_id + 1 };
	if (rrctl_saver_save(saver, &module.info))
		fail_msg("%s", saver->error->message);
}

static void assert_own_page(struct sample *sample, struct rrctl_recording *recording, size_t index)
{
	struct rrctl_checkpoint checkpoint __cleanup_checkpoint = {};
	struct rrctl_epoch_entry entry;
	char page[RRCTL_PAGE_SIZE];

	assert_false(rrctl_recording_entry(recording, index, &entry, &sample->error));
	assert_false(rrctl_checkpoint_read(&checkpoint, recording, entry.start, &sample->error));
	sample_page(page, BIT(32) + entry.info.process);
	assert_memory_equal(
		rrctl_recording_pages(recording, checkpoint.pages.runs->ref, 1, &sample->error),
		page, sizeof(page));
}

TEST(nothing_is_read_twice_and_little_is_remembered)
{
	struct rrctl_saver saver __cleanup(rrctl_saver_deinit);
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct sample sample __cleanup_sample;
	size_t files_size = 0;

	sample_init(&sample);
	saver = (struct rrctl_saver){ .writer = sample.writer,
				      .error = &sample.error,
				      .scratch = malloc(RRCTL_SAVER_SCRATCH_SIZE) };
	for (uint32_t child = 1; child <= CHILDREN; child++) {
		module.library_id = child < CHILDREN / 2 ? 1 : 2 * child + 1;
		save(&saver, 1 + child, 1);
		save(&saver, 1, child);
		save(&saver, 1 + child, 0);
		if (child <= CHILDREN / 2)
			files_size = max_u64(files_size, saver.files.size);
		assert_true(saver.files.size <= files_size);
	}
	save(&saver, 1, 0);
	saver.writer = NULL;
	assert_int_equal(saver.bases.size, 0);
	assert_int_equal(module.library_reads, 1);
	assert_int_equal(module.page_reads, 1 + CHILDREN);

	sample.ending =
		(struct rrctl_ending){ .processes = 1 + CHILDREN, .epochs_begun = 2UL * CHILDREN };
	sample_seal_tree(&sample);
	assert_string_equal(sample_complaint(&sample), "intact");
	recording = sample_open(&sample);
	assert_int_equal(rrctl_process_count(recording), 1 + CHILDREN);
	for (size_t i = 0; i < rrctl_recording_epoch_count(recording); i += 97)
		assert_own_page(&sample, recording, i);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_is_read_twice_and_little_is_remembered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

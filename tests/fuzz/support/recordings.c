// SPDX-License-Identifier: GPL-2.0-or-later
/* recordings.c - takes recordings apart for seeds, and reads what the fuzzer has made of them. */
#include <err.h>
#include <glob.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <sys/mman.h>

#include "command.h"
#include "epoch/checkpoint.h"
#include "epoch/files.h"
#include "fuzz.h"
#include "redact/path.h"
#include "replay/xsave.h"
#include "util/io.h"

void fuzz_each_recording(void (*visit)(struct rrctl_source *source))
{
	glob_t found;

	if (glob("tests/recordings/*.rrctl", 0, NULL, &found))
		errx(1, "there is no tests/recordings here");
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct rrctl_source source;

		if (rrctl_source_init(&source, found.gl_pathv[i], &fuzz_error))
			errx(1, "%s", fuzz_error.message);
		visit(&source);
		rrctl_source_deinit(&source);
	}
	globfree(&found);
}

void fuzz_each_chunk(struct rrctl_source *source, fuzz_chunk_visitor *visit)
{
	struct rrctl_buffer payload __cleanup_buffer = {};
	uint64_t next = sizeof(struct rrctl_file_head);

	for (uint64_t offset = next; offset < source->size; offset = next) {
		struct rrctl_chunk_head head;

		if (rrctl_source_head(source, offset, &head, &fuzz_error) ||
		    rrctl_source_chunk(source, &next, head.type, &payload, &fuzz_error))
			errx(1, "%s", fuzz_error.message);
		visit(head.type, offset, &payload);
	}
}

/* No mutation would ever get past a checksum. */
static void mend(struct rrctl_buffer *file)
{
	struct rrctl_file_head *file_head = file->data;
	struct rrctl_chunk_head head;

	if (file->size < sizeof(*file_head))
		return;
	file_head->check = rrctl_file_head_check(file_head);
	for (uint64_t offset = sizeof(*file_head); offset + sizeof(head) <= file->size;
	     offset = rrctl_chunk_end(offset, &head)) {
		uint8_t *stored = file->data + offset + sizeof(head);

		memcpy(&head, file->data + offset, sizeof(head));
		if (rrctl_chunk_end(offset, &head) <= file->size) {
			if (head.type == RRCTL_CHUNK_SEAL && head.stored_size == RRCTL_SHA256_SIZE)
				SHA256(file->data, offset, stored);
			head.payload_check = rrctl_chunk_payload_check(stored, head.stored_size);
		}
		head.check = rrctl_chunk_head_check(&head, offset);
		memcpy(file->data + offset, &head, sizeof(head));
	}
}

static void read_pages(struct rrctl_recording *recording, struct rrctl_runs pages)
{
	for (const struct rrctl_run *run = pages.runs; run < pages.runs + pages.count; run++) {
		const volatile char *bytes;

		if (!run->ref)
			continue;
		bytes = rrctl_recording_pages(recording, run->ref, run->pages, &fuzz_error);
		if (bytes)
			(void)bytes[run->pages * RRCTL_PAGE_SIZE - 1];
	}
}

/* The recording says itself where its CPU keeps each register. */
static void read_vectors(const struct rrctl_cpu *cpu, const struct rrctl_thread_state *thread)
{
	void *image __cleanup_free = NULL;
	struct rrctl_xsave_layout layout;

	if (!rrctl_xsave_layout_init(&layout, cpu))
		return;
	image = malloc(layout.size);
	fuzz_assert(image);
	rrctl_xsave_reset(&layout, image);
	rrctl_xsave_import(&layout, image, thread + 1, thread->xsave_size);
	for (int form = RRCTL_FORM_FXSAVE; form <= RRCTL_FORM_XSAVEC; form++) {
		size_t size = rrctl_xsave_store_size(&layout, form, layout.components);
		void *area = calloc(1, size);

		fuzz_assert(area);
		rrctl_xsave_store(&layout, image, form, layout.components, area);
		rrctl_xsave_load(&layout, image, form, layout.components, area, size);
		free(area);
	}
}

static void read_epoch(struct rrctl_recording *recording, size_t index)
{
	struct rrctl_checkpoint checkpoint __cleanup_checkpoint = {};
	struct rrctl_files files __cleanup_files = {};
	const struct rrctl_mapped_file *file;
	struct rrctl_epoch_entry entry;

	if (rrctl_recording_entry(recording, index, &entry, &fuzz_error))
		return;
	if (!rrctl_checkpoint_read(&checkpoint, recording, entry.start, &fuzz_error)) {
		read_pages(recording, checkpoint.pages);
		read_vectors(&recording->cpu, checkpoint.threads);
	}
	if (rrctl_files_read(&files, recording, entry.files, &fuzz_error))
		return;
	rrctl_for_each_in(file, &files.list)
		read_pages(recording, file->pages);
}

/* What only a replay or a reconstruction would read. */
static void read_rest(struct rrctl_recording *recording)
{
	rrctl_cpu_answers_vary(&recording->cpu);
	for (size_t i = 0; i < rrctl_recording_epoch_count(recording); i++)
		read_epoch(recording, i);
	for (size_t i = 0; recording->is_redacted && i < rrctl_process_count(recording); i++) {
		struct rrctl_path path __cleanup_path = {};

		rrctl_path_read(&path, recording, rrctl_process_at(recording, i), &fuzz_error);
	}
}

static void run(const struct command *command, char *option, char *path)
{
	char *argv[4] = { (char *)command->name, option, path };

	begin_command(command);
	optind = 0;
	fuzz_assert(command->run(ARRAY_SIZE(argv) - 1, argv) != EXIT_USAGE);
}

/* Makes its checksums right, and gives it to every command that runs no recorded code. */
void fuzz_read_recording(struct rrctl_buffer *file)
{
	struct rrctl_recording *recording __cleanup_recording = NULL;
	int fd __cleanup_close = memfd_create("recording", MFD_CLOEXEC);
	char path[32];

	mend(file);
	fuzz_assert(fd >= 0 && !rrctl_write_all(fd, file->data, file->size));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	recording = rrctl_recording_open(path, &fuzz_error);
	if (!recording)
		return;
	read_rest(recording);
	run(&verify_command, "--", path);
	run(&info_command, "--epochs", path);
	run(&info_command, "--json", path);
	run(&ps_command, "--", path);
	run(&dump_command, "--all", path);
	run(&io_command, "--", path);
}

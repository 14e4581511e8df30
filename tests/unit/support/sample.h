/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TESTS_SAMPLE_H
#define RRCTL_TESTS_SAMPLE_H

#include "epoch/recording.h"
#include "epoch/writer.h"

#define SAMPLE_EPOCHS 3
#define SAMPLE_ADDRESS 0x10000
#define SAMPLE_PATH "/bin/subject"

/* A small recording in memory, made by the real writer. */
struct sample {
	int fd;
	char path[32];
	struct rrctl_error error;
	struct rrctl_writer *writer;
	struct rrctl_ending ending;
	uint64_t last_number;		    /* of an epoch that it has */
	uint64_t size;			    /* once it is sealed */
	uint64_t entries[SAMPLE_EPOCHS];    /* the offset of each epoch's last chunk */
	uint64_t epoch_ends[SAMPLE_EPOCHS]; /* the file's size after each */
};

/*
 * An epoch's chunks. Its memory is two pages: sample_page(0), which is also its file's only page,
 * and sample_page(number).
 */
struct sample_epoch {
	struct {
		struct rrctl_stored_file head;
		struct rrctl_run run;
		char path[16];
	} files;
	struct {
		struct rrctl_checkpoint_head head;
		struct rrctl_mapping mappings[2];
		struct rrctl_run runs[2];
		struct rrctl_thread_state thread;
		uint8_t xsave[576];
	} checkpoint;
	struct {
		struct rrctl_record thread;
		struct rrctl_record point;
		uint64_t time_ns;
		uint64_t rax;
	} log;
	struct rrctl_epoch_entry entry; /* offsets that are zero are filled in */
};

#define __cleanup_sample __cleanup(sample_deinit)

void sample_init(struct sample *sample);
void sample_deinit(struct sample *sample);
void sample_page(void *page, uint64_t number);
uint64_t sample_store_page(struct sample *sample, uint64_t number);
void sample_prepare_epoch(struct sample *sample, struct sample_epoch *epoch, uint64_t number);
void sample_write_epoch(struct sample *sample, struct sample_epoch *epoch);
void sample_write_farewell(struct sample *sample, struct rrctl_process_info info);
void sample_seal_tree(struct sample *sample);
void sample_seal(struct sample *sample);
void sample_init_whole(struct sample *sample);
void sample_flip(const struct sample *sample, uint64_t offset, unsigned int bit);
void sample_change_entry(const struct sample *sample, size_t index, size_t field, uint64_t value);
struct rrctl_recording *sample_open(struct sample *sample);
const char *sample_complaint(struct sample *sample);

#endif /* RRCTL_TESTS_SAMPLE_H */

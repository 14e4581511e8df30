/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_CONTROL_SAVER_H
#define RRCTL_CONTROL_SAVER_H

#include "epoch/writer.h"

/* Copies epochs from the device to a writer, storing nothing twice. */
struct rrctl_saver {
	int device;
	struct rrctl_writer *writer;
	struct rrctl_error *error;
	void *scratch; /* a window of pages */
	struct rrctl_epoch_info current;
	uint64_t epoch;		   /* counts those of all processes, up to the current one */
	struct rrctl_buffer marks; /* records to end the current epoch's log with */
	uint32_t nr_marks;
	bool has_referred; /* its log has, to a file */
	bool has_blanks;   /* any log may have */
	bool is_stale;	   /* the last read failed because the module was short of memory */

	struct rrctl_buffer bases;	 /* each live process's last checkpoint, by process */
	struct rrctl_buffer files;	 /* those stored lately */
	size_t files_kept;		 /* how many were left when some were last forgotten */
	struct rrctl_buffer files_table; /* as it was last written */
	uint64_t files_offset;
};

#define RRCTL_SAVER_SCRATCH_SIZE (RRCTL_WINDOW_PAGES * RRCTL_PAGE_SIZE)

int rrctl_saver_init(struct rrctl_saver *saver, int device, int fd, const char *name,
		     struct rrctl_error *error);
void rrctl_saver_deinit(struct rrctl_saver *saver);
int rrctl_saver_save(struct rrctl_saver *saver, const struct rrctl_epoch_info *info);

ssize_t rrctl_saver_read(struct rrctl_saver *saver, struct rrctl_read request);
int rrctl_saver_pages(struct rrctl_saver *saver, struct rrctl_pages *window);
int rrctl_saver_add_mark(struct rrctl_saver *saver, const char *label);
int rrctl_saver_read_all(struct rrctl_saver *saver, enum rrctl_part part, enum rrctl_item item,
			 struct rrctl_buffer *buffer);

/* In blocks.c. */
int rrctl_saver_save_log(struct rrctl_saver *saver, struct rrctl_epoch_entry *entry);

/* In files.c. */
int rrctl_saver_save_files(struct rrctl_saver *saver, bool has_end);
int rrctl_saver_lose_referred(struct rrctl_saver *saver, uint32_t index, uint32_t id);
int rrctl_saver_read_referred(struct rrctl_saver *saver, uint32_t index, uint32_t id,
			      uint64_t offset, void *bytes, size_t size);
int rrctl_saver_list_files(struct rrctl_saver *saver, uint64_t *offset);
void rrctl_saver_forget_files(struct rrctl_saver *saver);

#endif /* RRCTL_CONTROL_SAVER_H */

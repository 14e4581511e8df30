/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PT_BUFFER_H
#define RRCTL_PT_BUFFER_H

#include <linux/types.h>

/* An Intel PT event on one task, and the ring that it overwrites. All zero is none. */
struct rrctl_pt_buffer {
	struct file *file;
	struct mm_struct *mm; /* maps nothing else, and no task uses it */
	struct page *control;
	size_t size; /* a power of two */
};

int rrctl_pt_buffer_init(struct rrctl_pt_buffer *buffer, u32 pmu_type, size_t size);
void rrctl_pt_buffer_deinit(struct rrctl_pt_buffer *buffer);

void rrctl_pt_buffer_start(struct rrctl_pt_buffer *buffer);
size_t rrctl_pt_buffer_stop(struct rrctl_pt_buffer *buffer);
bool rrctl_pt_buffer_is_dead(const struct rrctl_pt_buffer *buffer);

/* While it is stopped. Offsets wrap around. */
bool rrctl_pt_buffer_read(struct rrctl_pt_buffer *buffer, size_t offset, void *data, size_t size);
bool rrctl_pt_buffer_write(struct rrctl_pt_buffer *buffer, size_t offset, const void *data,
			   size_t size);

#endif /* RRCTL_PT_BUFFER_H */

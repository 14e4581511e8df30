/* SPDX-License-Identifier: GPL-2.0 */
/* References to open files, by an address that is compared and never followed. */
#ifndef RRCTL_ROLLBACK_FILE_SET_H
#define RRCTL_ROLLBACK_FILE_SET_H

#include <linux/file.h>
#include <linux/xarray.h>

#include "gfp.h"

static inline unsigned long rrctl_file_set_index(const struct file *key)
{
	return (unsigned long)key / L1_CACHE_BYTES;
}

static inline struct file *rrctl_file_set_find(struct xarray *set, const struct file *key)
{
	return xa_load(set, rrctl_file_set_index(key));
}

/* Takes over the reference to @file. One that is there already stays. */
static inline int rrctl_file_set_add(struct xarray *set, const struct file *key, struct file *file)
{
	int err = xa_insert(set, rrctl_file_set_index(key), file, RRCTL_GFP);

	if (err)
		fput(file);
	return err == -EBUSY ? 0 : err;
}

static inline void rrctl_file_set_clear(struct xarray *set)
{
	unsigned long key;
	struct file *file;

	xa_for_each(set, key, file)
		fput(file);
	xa_destroy(set);
}

#endif /* RRCTL_ROLLBACK_FILE_SET_H */

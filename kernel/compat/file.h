/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_COMPAT_FILE_H
#define RRCTL_COMPAT_FILE_H

#include <linux/file.h>
#include <linux/workqueue.h>

struct rrctl_closing {
	struct work_struct work;
	struct file *file;
};

static inline void rrctl_close_in_worker(struct work_struct *work)
{
	__fput_sync(container_of(work, struct rrctl_closing, work)->file);
}

/* Until "fs: use __fput_sync in close(2)", in 6.6, only a kernel thread may call that. */
static inline void rrctl_fput_now(struct file *file)
{
	struct rrctl_closing closing = { .file = file };

	INIT_WORK_ONSTACK(&closing.work, rrctl_close_in_worker);
	queue_work(system_unbound_wq, &closing.work);
	flush_work(&closing.work);
	destroy_work_on_stack(&closing.work);
}

#endif /* RRCTL_COMPAT_FILE_H */

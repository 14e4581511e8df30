/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PROCESS_H
#define RRCTL_PROCESS_H

#include <linux/kref.h>
#include <linux/rrctl.h>
#include <linux/workqueue.h>

#include "blocks.h"
#include "file.h"
#include "ring.h"
#include "token.h"
#include "vdso.h"

struct rrctl_options {
	u64 epoch_ns;
	u64 keep_ns;	 /* 0: no limit */
	u64 max_memory;	 /* 0: by the resident size */
	u32 keep_epochs; /* 0: no limit */
	bool lossless;
	u32 vdso[RRCTL_NR_VDSO];
};

/* Compared and never followed: a reference would keep a pipe from closing. */
struct rrctl_stream_id {
	const struct file
		*file; /* only for a device that many streams lead to, such as /dev/null */
	unsigned long inode;
	dev_t device;
};

/*
 * The recording of one process. It waits for an exec, runs, and is stopped: by the process's end,
 * by request or by giving way. Then its threads leave one by one, and the upkeep work finishes the
 * ring as soon as nobody holds the token.
 *
 * Lock order: an open device's mutex, the registry's mutex, threads_lock, a runqueue lock,
 * token.lock. The locks of the ring, the blocks and the files are leaves. mmap_lock nests inside
 * vdso.lock and the device's mutex. The token is held across sleeps, outside all of these.
 */
struct rrctl_process {
	struct kref refs;	     /* each thread, and the open device */
	struct list_head registered; /* while it has threads; under the registry's mutex */
	struct work_struct upkeep;
	struct work_struct release;

	/* Constant. */
	struct pid *pid;
	struct pid_namespace *pid_ns; /* the starter's */
	const struct cred *starter;
	struct rrctl_options options;

	/* The token's holder is always on the list. */
	spinlock_t threads_lock;
	struct list_head threads;
	unsigned int nr_threads;
	enum rrctl_stop stop; /* set once */
	u32 stop_detail;

	atomic64_t forks;
	struct rrctl_token token;
	struct rrctl_ring ring;
	struct rrctl_blocks blocks;
	struct rrctl_files files;
	struct rrctl_vdso vdso;

	/* Under the token; once that is retired, the upkeep work's. */
	bool started;
	struct rrctl_epoch *epoch; /* the open one, if any */
	struct rrctl_log *log;	   /* its log */
	struct rrctl_checkpoint *newest;
	u64 epochs;    /* also read, racily, for the status */
	u64 shortages; /* likewise */
	u64 events;
	u64 checkpoints;
	u64 retry_ns;			/* after a failed checkpoint, when to try again */
	unsigned int irrevocable_calls; /* in flight */
	unsigned int stalls;		/* also read by waiters */
	u32 lasting_hazards;
	struct rrctl_stream_id streams[RRCTL_NR_STREAMS];
};

int rrctl_processes_init(void);
void rrctl_processes_deinit(void);

struct rrctl_process *rrctl_process_create(struct task_struct *leader,
					   const struct rrctl_options *options);
void rrctl_process_put(struct rrctl_process *process);
void rrctl_process_unregister(struct rrctl_process *process);
void rrctl_process_stop(struct rrctl_process *process, enum rrctl_stop reason, u32 detail);
void rrctl_process_schedule_upkeep(struct rrctl_process *process);
void rrctl_process_check_access(struct rrctl_process *process);

static inline bool rrctl_process_is_stopped(const struct rrctl_process *process)
{
	return READ_ONCE(process->token.abolished);
}

#endif /* RRCTL_PROCESS_H */

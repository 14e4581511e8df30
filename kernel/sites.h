/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SITES_H
#define RRCTL_SITES_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/rrctl.h>
#include <linux/wait.h>

/* Stands in for the 0x0f of an instruction that has to be trapped: HLT. */
#define RRCTL_SITE_TRAP 0xf4

struct file;
struct mm_struct;
struct rrctl_process;
struct rrctl_thread;

/* Where the files of one recording have RDRAND and its kin, as far as the client has said. */
struct rrctl_sites_table {
	struct mutex asking; /* one question at a time; outside the lock */
	struct mutex lock;   /* guards the rest, and every change to code */
	DECLARE_HASHTABLE(files, 8);
	unsigned int nr_empty;
	size_t nr_sites;

	struct file *question;	   /* also read racily; the asker keeps it alive */
	bool question_taken;	   /* likewise */
	struct rrctl_code *answer; /* likewise */
	bool abandoned;		   /* likewise */
	bool finished;		   /* likewise */
	wait_queue_head_t changed;
};

void rrctl_sites_init(struct rrctl_sites_table *table);
void rrctl_sites_deinit(struct rrctl_sites_table *table);
void rrctl_sites_abandon(struct rrctl_sites_table *table);
void rrctl_sites_finish(struct rrctl_sites_table *table);

void rrctl_sites_learn(struct rrctl_thread *visitor, struct mm_struct *mm);
void rrctl_sites_arm(struct rrctl_thread *thread, unsigned long start, unsigned long end);
void rrctl_sites_note_armed(struct rrctl_process *process, struct mm_struct *mm);
void rrctl_sites_disarm(struct rrctl_process *process, struct mm_struct *mm);
void rrctl_sites_supersede(struct rrctl_process *earlier);

long rrctl_sites_take_question(struct rrctl_sites_table *table);
long rrctl_sites_answer(struct rrctl_sites_table *table, const struct rrctl_sites __user *argument);

#endif /* RRCTL_SITES_H */

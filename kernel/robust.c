// SPDX-License-Identifier: GPL-2.0
/* robust.c - logs the robust futexes that a thread dies holding. */
#include "robust.h"

#include <linux/delay.h>
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <uapi/linux/futex.h>

#include "log.h"

#define INHERITS_PRIORITY 1UL /* in an entry's address */
#define HEIR_PATIENCE (HZ / 2)
#define HEIR_INTERVAL_US 50

void rrctl_robust_note(struct rrctl_robust *robust)
{
	robust->list = current->robust_list;
	robust->has_heirs = !list_empty(&current->pi_state_list);
}

/* The heir stores its id as it wakes, without a token. Nobody may run until it has. */
static void await_heir(u32 __user *word, unsigned long deadline)
{
	u32 value;

	while (time_before(jiffies, deadline) && !get_user(value, word) &&
	       value == (FUTEX_OWNER_DIED | FUTEX_WAITERS))
		fsleep(HEIR_INTERVAL_US);
}

static unsigned long address_of(const struct robust_list __user *entry)
{
	return (unsigned long)entry & ~INHERITS_PRIORITY;
}

static void settle(struct rrctl_log *log, const struct robust_list __user *entry, long offset,
		   unsigned long deadline)
{
	u32 __user *word = (u32 __user *)(address_of(entry) + offset);

	if (!address_of(entry))
		return;
	if ((unsigned long)entry & INHERITS_PRIORITY)
		await_heir(word, deadline);
	rrctl_log_memory(log, word, sizeof(*word));
}

/* The kernel has marked them, and left the list as it was. @log may be NULL. */
void rrctl_robust_settle(const struct rrctl_robust *robust, struct rrctl_log *log)
{
	unsigned long deadline = jiffies + (robust->has_heirs ? HEIR_PATIENCE : 0);
	struct robust_list __user *entry;
	struct robust_list_head head;

	if (!robust->list || copy_from_user(&head, robust->list, sizeof(head)))
		return;
	settle(log, head.list_op_pending, head.futex_offset, deadline);
	entry = head.list.next;
	for (unsigned int i = 0; i < ROBUST_LIST_LIMIT; i++) {
		struct robust_list __user *link = (struct robust_list __user *)address_of(entry);

		if (link == &robust->list->list)
			break;
		settle(log, entry, head.futex_offset, deadline);
		if (get_user(entry, &link->next))
			break;
	}
}

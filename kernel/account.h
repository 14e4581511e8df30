/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ACCOUNT_H
#define RRCTL_ACCOUNT_H

#include <linux/atomic.h>
#include <linux/list.h>
#include <linux/uidgid.h>

/* The memory that the logs and checkpoints of one user's recordings take. */
struct rrctl_account {
	kuid_t uid;
	atomic_long_t bytes;
	unsigned int recordings; /* under the accounts' lock, as is the next */
	struct list_head node;
};

struct rrctl_account *rrctl_account_get(kuid_t uid);
void rrctl_account_put(struct rrctl_account *account);

void rrctl_account_add(struct rrctl_account *account, long bytes);
bool rrctl_account_try_add(struct rrctl_account *account, size_t bytes);
size_t rrctl_account_limit(const struct rrctl_account *account);
bool rrctl_account_is_over(const struct rrctl_account *account);
size_t rrctl_accounts_bytes(void);
size_t rrctl_accounts_limit(void);

#endif /* RRCTL_ACCOUNT_H */

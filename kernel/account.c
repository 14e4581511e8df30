// SPDX-License-Identifier: GPL-2.0
/* account.c - the budgets of each user and of the whole machine. */
#include "account.h"

#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/rrctl.h>
#include <linux/slab.h>

static unsigned int machine_percent = 25;
module_param(machine_percent, uint, 0644);
MODULE_PARM_DESC(machine_percent, "The share of memory for all recordings together");

static unsigned int user_percent = 12;
module_param(user_percent, uint, 0644);
MODULE_PARM_DESC(user_percent,
		 "The share of memory for the recordings of one user other than root");

static DEFINE_MUTEX(lock);
static LIST_HEAD(accounts);
static atomic_long_t total_bytes;

static struct rrctl_account *find_or_create(kuid_t uid)
{
	struct rrctl_account *account;

	lockdep_assert_held(&lock);
	list_for_each_entry(account, &accounts, node) {
		if (uid_eq(account->uid, uid))
			return account;
	}
	account = kzalloc(sizeof(*account), GFP_KERNEL);
	if (account) {
		account->uid = uid;
		list_add(&account->node, &accounts);
	}
	return account;
}

/* For one more recording. */
struct rrctl_account *rrctl_account_get(kuid_t uid)
{
	struct rrctl_account *account;

	mutex_lock(&lock);
	account = find_or_create(uid);
	if (!account)
		account = ERR_PTR(-ENOMEM);
	else if (account->recordings >= RRCTL_RECORDINGS_PER_USER && !uid_eq(uid, GLOBAL_ROOT_UID))
		account = ERR_PTR(-EDQUOT);
	else
		account->recordings++;
	mutex_unlock(&lock);
	return account;
}

void rrctl_account_put(struct rrctl_account *account)
{
	mutex_lock(&lock);
	if (!--account->recordings) {
		WARN_ON_ONCE(atomic_long_read(&account->bytes));
		list_del(&account->node);
		kfree(account);
	}
	mutex_unlock(&lock);
}

static size_t share_of_memory(unsigned int percent)
{
	return (totalram_pages() * min(percent, 100U) / 100) << PAGE_SHIFT;
}

size_t rrctl_accounts_bytes(void)
{
	return atomic_long_read(&total_bytes);
}

size_t rrctl_accounts_limit(void)
{
	return share_of_memory(READ_ONCE(machine_percent));
}

size_t rrctl_account_limit(const struct rrctl_account *account)
{
	if (uid_eq(account->uid, GLOBAL_ROOT_UID))
		return rrctl_accounts_limit();
	return min(share_of_memory(READ_ONCE(user_percent)), rrctl_accounts_limit());
}

bool rrctl_account_is_over(const struct rrctl_account *account)
{
	return atomic_long_read(&account->bytes) > rrctl_account_limit(account);
}

void rrctl_account_add(struct rrctl_account *account, long bytes)
{
	atomic_long_add(bytes, &account->bytes);
	atomic_long_add(bytes, &total_bytes);
}

/* For a log or a checkpoint, which may overdraw by a quarter while old epochs are dropped. */
bool rrctl_account_try_add(struct rrctl_account *account, size_t bytes)
{
	if (atomic_long_read(&account->bytes) + bytes > rrctl_account_limit(account) / 4 * 5 ||
	    rrctl_accounts_bytes() + bytes > rrctl_accounts_limit() / 4 * 5)
		return false;
	rrctl_account_add(account, bytes);
	return true;
}

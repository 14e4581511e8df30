/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_ROLLBACK_H
#define RRCTL_ROLLBACK_ROLLBACK_H

#include "rollback/summons.h"

struct rrctl_checkpoint;
struct rrctl_ledger;

struct rrctl_rollback {
	struct rrctl_summons summons;
	u64 epoch; /* 0 for the newest, until that has been found */
	bool allows_irreversible;
	struct rrctl_checkpoint *checkpoint; /* at its start */
	struct rrctl_ledger *ledger;
};

struct rrctl_rollback *rrctl_rollback_create(struct rrctl_process *process, u64 epoch, u32 flags);

#endif /* RRCTL_ROLLBACK_ROLLBACK_H */

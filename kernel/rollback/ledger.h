/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_LEDGER_H
#define RRCTL_ROLLBACK_LEDGER_H

#include <linux/types.h>

struct rrctl_findings;
struct rrctl_ledger;

struct rrctl_ledger *rrctl_ledger_turn(struct rrctl_ledger **newest);
struct rrctl_ledger *rrctl_ledger_get(struct rrctl_ledger *ledger);
void rrctl_ledger_put(struct rrctl_ledger *ledger);

/* The caller holds the token. Each of these accepts NULL. */
void rrctl_ledger_note_call(struct rrctl_ledger *ledger, unsigned int nr, const unsigned long *args,
			    long ret);
void rrctl_ledger_note_irrevocable(struct rrctl_ledger *ledger, unsigned int nr, long ret,
				   bool changed_confinement);
void rrctl_ledger_note_signal(struct rrctl_ledger *ledger, int signal);
void rrctl_ledger_note_gap(struct rrctl_ledger *ledger);
void rrctl_ledger_report(const struct rrctl_ledger *ledger, struct rrctl_findings *findings);

#endif /* RRCTL_ROLLBACK_LEDGER_H */

/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_EPOCH_NAMES_H
#define RRCTL_EPOCH_NAMES_H

#include "epoch/process.h"

/* Room for any of the texts below. */
struct rrctl_name {
	char text[96];
};

struct rrctl_name rrctl_call_name(uint64_t number);
struct rrctl_name rrctl_signal_name(unsigned int number);
struct rrctl_name rrctl_outcome_name(struct rrctl_outcome outcome);
struct rrctl_name rrctl_process_name(const struct rrctl_process *process);
const char *rrctl_stop_name(enum rrctl_stop stop);
const char *rrctl_end_name(enum rrctl_end end);
const char *rrctl_hazard_name(uint32_t hazard);
const char *rrctl_reg_name(enum rrctl_reg reg);

#endif /* RRCTL_EPOCH_NAMES_H */

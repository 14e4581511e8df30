/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_FEATURES_H
#define RRCTL_ROLLBACK_FEATURES_H

#include <linux/mm_types.h>

struct rrctl_findings;
struct rrctl_process;

#define RRCTL_FEATURE_LODGERS "one address space with another process"

/* For an errand. Each returns as rrctl_findings_refuse() does, or 0. */
int rrctl_features_check_threads(struct rrctl_process *process, struct rrctl_findings *findings);
int rrctl_features_check_process(struct rrctl_process *process, struct rrctl_findings *findings);
int rrctl_features_check_mapping(vm_flags_t flags, struct rrctl_findings *findings);

#endif /* RRCTL_ROLLBACK_FEATURES_H */

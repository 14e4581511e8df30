/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PMU_H
#define RRCTL_PMU_H

int rrctl_pmu_type(const char *name);

#endif /* RRCTL_PMU_H */

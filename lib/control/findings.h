/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_CONTROL_FINDINGS_H
#define RRCTL_CONTROL_FINDINGS_H

#include <linux/rrctl.h>

struct rrctl_finding_text {
	char text[RRCTL_FINDING_NAME_SIZE + 200];
};

const char *rrctl_finding_kind_name(const struct rrctl_finding *finding);
struct rrctl_finding_text rrctl_finding_describe(const struct rrctl_finding *finding);

#endif /* RRCTL_CONTROL_FINDINGS_H */

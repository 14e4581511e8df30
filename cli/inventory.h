/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CLI_INVENTORY_H
#define RRCTL_CLI_INVENTORY_H

#include <jansson.h>

#include "epoch/summary.h"

/* Each returns a new array of objects, for the epochs of @summary; or NULL. */
json_t *inventory_build_ids(struct rrctl_recording *recording, const struct rrctl_summary *summary,
			    struct rrctl_error *error);
json_t *inventory_marks(struct rrctl_recording *recording, const struct rrctl_summary *summary,
			struct rrctl_error *error);

#endif /* RRCTL_CLI_INVENTORY_H */

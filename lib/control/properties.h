/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_CONTROL_PROPERTIES_H
#define RRCTL_CONTROL_PROPERTIES_H

#include "util/buffer.h"

int rrctl_properties_collect(struct rrctl_buffer *properties, int pid,
			     const struct rrctl_record_options *options, struct rrctl_error *error);

#endif /* RRCTL_CONTROL_PROPERTIES_H */

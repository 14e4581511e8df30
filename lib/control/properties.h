/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_CONTROL_PROPERTIES_H
#define RRCTL_CONTROL_PROPERTIES_H

#include "util/buffer.h"

int rrctl_properties_collect(struct rrctl_buffer *properties, int pid,
			     const struct rrctl_record_options *options, struct rrctl_error *error);
int rrctl_properties_add_export(struct rrctl_buffer *properties, const char *note,
				struct rrctl_error *error);
int rrctl_properties_add_each(struct rrctl_buffer *properties, const char *name, const char *values,
			      size_t size, struct rrctl_error *error);
int rrctl_properties_add_files(struct rrctl_buffer *properties, const char *list, size_t size,
			       struct rrctl_error *error);

#endif /* RRCTL_CONTROL_PROPERTIES_H */

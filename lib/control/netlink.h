/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_CONTROL_NETLINK_H
#define RRCTL_CONTROL_NETLINK_H

#include "epoch/format.h"
#include "util/error.h"

struct rrctl_module_status {
	struct rrctl_ending ending; /* as if the recording ended now */
	uint32_t running;
};

int rrctl_netlink_start(int device, int pidfd, const struct rrctl_record_options *options,
			struct rrctl_error *error);
int rrctl_netlink_stop(int device, int signal, struct rrctl_error *error);
int rrctl_netlink_status(int device, struct rrctl_module_status *status, struct rrctl_error *error);

#endif /* RRCTL_CONTROL_NETLINK_H */

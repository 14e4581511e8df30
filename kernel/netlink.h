/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_NETLINK_H
#define RRCTL_NETLINK_H

int rrctl_netlink_init(void);
void rrctl_netlink_deinit(void);

#endif /* RRCTL_NETLINK_H */

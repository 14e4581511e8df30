/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CALLS_CONSTANTS_H
#define RRCTL_CALLS_CONSTANTS_H

#include "calls/line.h"

extern const struct rrctl_constant rrctl_access_names[], rrctl_access_at_names[],
	rrctl_access_mode_names[], rrctl_action_names[], rrctl_advice_names[],
	rrctl_arch_prctl_names[], rrctl_at_names[], rrctl_bus_names[], rrctl_child_names[],
	rrctl_clock_names[], rrctl_clone_names[], rrctl_close_range_names[],
	rrctl_control_type_names[], rrctl_epoll_names[], rrctl_epoll_flags_names[],
	rrctl_epoll_operation_names[], rrctl_eventfd_names[], rrctl_family_names[],
	rrctl_fcntl_names[], rrctl_fd_flags_names[], rrctl_file_advice_names[],
	rrctl_file_type_names[], rrctl_flock_names[], rrctl_fpe_names[], rrctl_futex_names[],
	rrctl_id_type_names[], rrctl_ill_names[], rrctl_inet_protocol_names[],
	rrctl_inotify_names[], rrctl_ioctl_names[], rrctl_ip_option_names[],
	rrctl_ipv6_option_names[], rrctl_level_names[], rrctl_lock_type_names[],
	rrctl_mapping_names[], rrctl_masking_names[], rrctl_memfd_names[], rrctl_message_names[],
	rrctl_msync_names[], rrctl_netlink_protocol_names[], rrctl_open_names[], rrctl_poll_names[],
	rrctl_prctl_names[], rrctl_priority_names[], rrctl_protection_names[], rrctl_random_names[],
	rrctl_remapping_names[], rrctl_rename_names[], rrctl_resource_names[], rrctl_seals_names[],
	rrctl_segv_names[], rrctl_sender_names[], rrctl_shutdown_names[], rrctl_signalfd_names[],
	rrctl_socket_flags_names[], rrctl_socket_option_names[], rrctl_socket_type_names[],
	rrctl_splice_names[], rrctl_stack_names[], rrctl_statx_names[],
	rrctl_statx_attributes_names[], rrctl_statx_flags_names[], rrctl_tcp_option_names[],
	rrctl_timer_names[], rrctl_timer_flags_names[], rrctl_timerfd_names[],
	rrctl_timerfd_setting_names[], rrctl_trap_names[], rrctl_usage_names[], rrctl_wait_names[],
	rrctl_whence_names[];

#endif /* RRCTL_CALLS_CONSTANTS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Declares rrctl_handle_<handler>() for each special row of the table. It makes the call. */
#ifndef RRCTL_SYSCALL_HANDLERS_H
#define RRCTL_SYSCALL_HANDLERS_H

#include "syscall/call.h"

#define RRCTL_CALL(...)
#define RRCTL_SPECIAL(nr, name, class, waiting, handler) \
	long rrctl_handle_##handler(struct rrctl_call *call);
#include <linux/rrctl_calls.h>
#undef RRCTL_CALL
#undef RRCTL_SPECIAL

#endif /* RRCTL_SYSCALL_HANDLERS_H */

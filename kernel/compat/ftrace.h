/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_COMPAT_FTRACE_H
#define RRCTL_COMPAT_FTRACE_H

#include <linux/ftrace.h>

/* "ftrace: rename ftrace_instruction_pointer_set()", in 6.2. */
#ifndef ftrace_regs_set_instruction_pointer
#define ftrace_regs_set_instruction_pointer ftrace_instruction_pointer_set
#endif

#endif /* RRCTL_COMPAT_FTRACE_H */

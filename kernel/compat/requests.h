/* SPDX-License-Identifier: GPL-2.0 */
/* Request codes that are newer than 6.1. An older kernel refuses them, and stores nothing. */
#ifndef RRCTL_COMPAT_REQUESTS_H
#define RRCTL_COMPAT_REQUESTS_H

#include <asm/prctl.h>
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/prctl.h>
#include <linux/ptrace.h>

#ifndef FS_IOC_GETFSUUID
#define FS_IOC_GETFSUUID _IOR(0x15, 0, char[17])
#define FS_IOC_GETFSSYSFSPATH _IOR(0x15, 1, char[129])
#endif

#ifndef F_DUPFD_QUERY
#define F_DUPFD_QUERY (F_LINUX_SPECIFIC_BASE + 3)
#endif

#ifndef F_CREATED_QUERY
#define F_CREATED_QUERY (F_LINUX_SPECIFIC_BASE + 4)
#endif

#ifndef AT_HANDLE_MNT_ID_UNIQUE
#define AT_HANDLE_MNT_ID_UNIQUE 0x001
#endif

#ifndef PR_GET_MDWE
#define PR_GET_MDWE 66
#endif

#ifndef PR_GET_AUXV
#define PR_GET_AUXV 0x41555856
#endif

#ifndef PR_GET_MEMORY_MERGE
#define PR_SET_MEMORY_MERGE 67
#define PR_GET_MEMORY_MERGE 68
#endif

#ifndef ARCH_GET_UNTAG_MASK
#define ARCH_GET_UNTAG_MASK 0x4001
#define ARCH_GET_MAX_TAG_BITS 0x4003
#endif

#ifndef ARCH_SHSTK_STATUS
#define ARCH_SHSTK_STATUS 0x5005
#endif

#endif /* RRCTL_COMPAT_REQUESTS_H */

// SPDX-License-Identifier: LGPL-2.1-or-later
/* self.c - a program's requests to its own recorder. */
#include <errno.h>
#include <linux/rrctl.h>
#include <sys/syscall.h>

#include "util/error.h"

static int ask(enum rrctl_self_request request, const char *text)
{
	size_t size = text ? strnlen(text, RRCTL_LABEL_MAX + 1) : 0;
	int saved = errno, result;

	if (!text || size > RRCTL_LABEL_MAX)
		return -EINVAL;
	result = syscall(SYS_getpid, RRCTL_SELF_MAGIC, (long)request, text, size);
	result = result < 0 ? -errno : result ? -ESRCH : 0;
	errno = saved;
	return result;
}

int rrctl_mark(const char *label)
{
	return ask(RRCTL_SELF_MARK, label);
}

int rrctl_checkpoint(void)
{
	return ask(RRCTL_SELF_CHECKPOINT, "");
}

int rrctl_request_export(const char *reason)
{
	return ask(RRCTL_SELF_EXPORT, reason);
}

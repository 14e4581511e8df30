// SPDX-License-Identifier: LGPL-2.1-or-later
#include <rrctl.h>

const char *rrctl_version(void)
{
	return RRCTL_VERSION;
}

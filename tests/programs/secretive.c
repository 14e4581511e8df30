// SPDX-License-Identifier: GPL-2.0-or-later
/* Forbids tracing, and only then learns a secret. */
#include <sys/prctl.h>

#include "subject.h"

int main(void)
{
	puts("public");
	fflush(stdout);
	CHECK(!prctl(PR_SET_DUMPABLE, 0));
	printf("secret %lx\n", random_word());
	fflush(stdout);
	return prctl(PR_SET_DUMPABLE, 1);
}

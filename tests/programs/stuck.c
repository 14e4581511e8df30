// SPDX-License-Identifier: GPL-2.0-or-later
/* One thread sleeps in a page fault, which only another thread can resolve. */
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

#include "subject.h"

static int faults;

static void *resolve(void *page)
{
	struct uffdio_zeropage zero = { .range = { (uintptr_t)page, PAGE } };
	struct uffd_msg message;

	CHECK(read(faults, &message, sizeof(message)) == sizeof(message));
	CHECK(!ioctl(faults, UFFDIO_ZEROPAGE, &zero));
	return NULL;
}

int main(void)
{
	char *page = map_pages(1);
	struct uffdio_register range = { { (uintptr_t)page, PAGE },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	pthread_t resolver;

	faults = syscall(SYS_userfaultfd, 0);
	CHECK(faults >= 0 && !ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	CHECK(!ioctl(faults, UFFDIO_REGISTER, &range));
	resolver = start_thread(resolve, page);
	printf("resolved %d\n", *(volatile char *)page);
	return pthread_join(resolver, NULL);
}

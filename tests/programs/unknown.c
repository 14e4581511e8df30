// SPDX-License-Identifier: GPL-2.0-or-later
/* Calls that the table does not describe. One writes to memory, and one sleeps meanwhile. */
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "subject.h"

static int ends[2];

static void *send_later(void *unused)
{
	pass_checkpoint();
	printf("still running: %lx\n", random_word());
	fflush(stdout);
	pass_checkpoint();
	CHECK(write(ends[1], "late", 5) == 5);
	return unused;
}

int main(void)
{
	struct ifreq interfaces[8];
	struct ifconf list = { .ifc_len = sizeof(interfaces), .ifc_req = interfaces };
	char text[8];
	struct iovec part = { text, sizeof(text) };
	pthread_t sender;

	CHECK(syscall(-10) < 0 && errno == ENOSYS);
	CHECK(syscall(5000) < 0 && errno == ENOSYS);
	CHECK(syscall(-1) < 0 && errno == ENOSYS);
	CHECK(!ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCGIFCONF, &list) && list.ifc_len);
	printf("%s\n", interfaces[0].ifr_name);

	CHECK(!pipe(ends));
	sender = start_thread(send_later, NULL);
	CHECK(vmsplice(ends[0], &part, 1, 0) == 5);
	printf("%s\n", text);
	return pthread_join(sender, NULL);
}

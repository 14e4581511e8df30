// SPDX-License-Identifier: GPL-2.0-or-later
/* Calls that the table does not describe. One writes to memory, and one sleeps meanwhile. */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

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
	struct ethtool_value link = { .cmd = ETHTOOL_GLINK };
	struct ifreq request = { .ifr_name = "lo", .ifr_data = (void *)&link };
	char *text = map_pages(2);
	pthread_t sender;

	CHECK(syscall(-10) < 0 && errno == ENOSYS);
	CHECK(syscall(5000) < 0 && errno == ENOSYS);
	CHECK(syscall(400) < 0 && errno == ENOSYS);
	CHECK(syscall(-1) < 0 && errno == ENOSYS);
	CHECK(!ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCETHTOOL, &request) && link.data);
	printf("%u\n", link.data);

	CHECK(!pipe(ends));
	sender = start_thread(send_later, NULL);
	/* A buffer with a bad end cannot be redirected. */
	CHECK(!mprotect(text + PAGE, PAGE, PROT_NONE) && read(ends[0], text, 2 * PAGE) == 5);
	printf("%s\n", text);
	return pthread_join(sender, NULL);
}

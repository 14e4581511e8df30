// SPDX-License-Identifier: GPL-2.0-or-later
/* Has terabytes of shadow memory. At exit, the leak checker traces it from its own address space. */
#include "subject.h"

static void *churn(void *unused)
{
	for (int i = 0; i < 100; i++) {
		size_t size = random_word() % 1000 + 1;
		volatile char *block = malloc(size);

		block[size - 1] = 'x';
		free((char *)block);
	}
	return unused;
}

static void behave(void)
{
	pthread_t other = start_thread(churn, NULL);

	churn(NULL);
	CHECK(!pthread_join(other, NULL));
	printf("sound: %lx\n", random_word());
}

static void overflow(void)
{
	size_t size = random_word() % 1000 + 1;
	volatile char *block = malloc(size);

	block[size] = 'x';
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "sound", behave }, { "overflow", overflow }, {} };

	return run_mode(argc, argv, modes);
}

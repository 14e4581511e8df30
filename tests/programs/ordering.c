// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A server that loads its routes in the background, and forgets to wait for them: probing the
 * backends takes so much longer. It crashes only if the loader is held up through all the probes.
 */
#include <poll.h>

#include "subject.h"

#define ROUTES 16
#define PROBES 20

static uint64_t *volatile routes;

static void *load_routes(void *unused)
{
	uint64_t *table = calloc(ROUTES, sizeof(*table));

	for (int i = 0; i < ROUTES; i++)
		table[i] = random_word();
	routes = table;
	return unused;
}

int main(void)
{
	pthread_t loader;

	/* On two virtual CPUs, a busy host could hold up the loader's alone. */
	move_to_cpu(0, sched_getcpu());
	loader = start_thread(load_routes, NULL);
	for (int i = 0; i < PROBES; i++)
		poll(NULL, 0, 1);
	printf("first route: %lx\n", routes[0]);
	return pthread_join(loader, NULL);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef ORDERS_H
#define ORDERS_H

#include "subject.h"

/* Answers as "service" does. Unbuffered, so that no order is half read at a checkpoint. */
static inline int take_orders(long (*obey)(const char *order, long number))
{
	char line[64];
	ssize_t size;

	while ((size = read(STDIN_FILENO, line, sizeof(line) - 1)) > 0) {
		char *rest = line, *order;

		line[size] = '\0';
		order = strsep(&rest, "\n ");
		dprintf(STDOUT_FILENO, "%s %ld %lx\n", order,
			obey(order, strtol(rest ?: "", NULL, 10)), random_word());
	}
	return 0;
}

#endif /* ORDERS_H */

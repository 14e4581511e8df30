/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CANARY_SENTRY_H
#define RRCTL_CANARY_SENTRY_H

#include "canary/check.h"
#include "control/inspector.h"
#include "util/table.h"

/* Watches over the heaps of one recording. Set the callbacks, which run in the saver's thread. */
struct rrctl_sentry {
	struct rrctl_inspector inspector;
	void (*found)(void *context, uint32_t pid, const struct rrctl_damage *damage);
	void (*unchecked)(void *context, uint32_t pid, const char *why);
	void *context;

	struct rrctl_table processes;
	struct rrctl_damages told;
	struct rrctl_damages marked; /* in what is being saved */
	enum rrctl_pass pass;
};

void rrctl_sentry_init(struct rrctl_sentry *sentry);
void rrctl_sentry_deinit(struct rrctl_sentry *sentry);

#endif /* RRCTL_CANARY_SENTRY_H */

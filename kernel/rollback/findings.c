// SPDX-License-Identifier: GPL-2.0
/* findings.c - a list in which no kind of finding crowds out another. */
#include "rollback/findings.h"

#include <linux/string.h>

#include "compat/fs.h"

static unsigned int room_for(enum rrctl_finding_kind kind)
{
	if (kind >= RRCTL_OBSTACLE_FIRST)
		return 2;
	return kind == RRCTL_FOUND_CALL ? 24 : 9;
}

/* Bytes that go to one place add up. @name may be NULL. */
void rrctl_findings_add(struct rrctl_findings *findings, enum rrctl_finding_kind kind, int number,
			u64 amount, const char *name)
{
	struct rrctl_finding new = { .kind = kind, .number = number, .amount = amount };
	bool is_transfer = kind <= RRCTL_FOUND_WRITTEN;
	struct rrctl_finding *last = NULL;
	unsigned int count = 0;

	strscpy_pad(new.name, name ?: "", sizeof(new.name));
	findings->has_obstacle |= kind >= RRCTL_OBSTACLE_FIRST;
	for (unsigned int i = 0; i < findings->count; i++) {
		struct rrctl_finding *item = &findings->items[i];

		if (item->kind != kind)
			continue;
		if (item->number == number && !strcmp(item->name, new.name) &&
		    (is_transfer || item->amount == amount)) {
			item->amount += is_transfer ? amount : 0;
			return;
		}
		last = item;
		count++;
	}
	if (is_transfer && number >= 0 && count >= room_for(kind) - 1)
		rrctl_findings_add(findings, kind, -1, amount, NULL);
	else if (count < room_for(kind) && findings->count < RRCTL_FINDINGS_MAX)
		findings->items[findings->count++] = new;
	else if (last)
		last->others++;
}

/* A name that is too long is left out. */
void rrctl_findings_add_file(struct rrctl_findings *findings, enum rrctl_finding_kind kind,
			     u64 amount, struct file *file)
{
	char room[RRCTL_FINDING_NAME_SIZE];
	const char *name = d_path(file_user_path(file), room, sizeof(room));

	rrctl_findings_add(findings, kind, 0, amount, IS_ERR(name) ? NULL : name);
}

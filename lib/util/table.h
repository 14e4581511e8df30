/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RRCTL_UTIL_TABLE_H
#define RRCTL_UTIL_TABLE_H

#include "util/error.h"

struct rrctl_table_entry {
	uint64_t key;
	void *value; /* NULL if the entry is free */
};

/* A hash table of pointers. All zero is empty. */
struct rrctl_table {
	struct rrctl_table_entry *entries;
	size_t capacity; /* a power of two, or 0 */
	size_t count;
};

/* Passes each value to @destroy, unless that is NULL. */
void rrctl_table_deinit(struct rrctl_table *table, void (*destroy)(void *value));
void *rrctl_table_get(const struct rrctl_table *table, uint64_t key);
int rrctl_table_add(struct rrctl_table *table, uint64_t key, void *value,
		    struct rrctl_error *error);
void rrctl_table_remove(struct rrctl_table *table, uint64_t key);
void *rrctl_table_next(const struct rrctl_table *table, size_t *index);

/* The body must not add or remove. */
#define rrctl_for_each_value(value, table) \
	for (size_t index_ = 0; ((value) = rrctl_table_next(table, &index_));)

#endif /* RRCTL_UTIL_TABLE_H */

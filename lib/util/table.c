// SPDX-License-Identifier: LGPL-2.1-or-later
/* table.c - open addressing with linear probing, at most half full. */
#include "util/table.h"

#define FIRST_CAPACITY 16
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

void rrctl_table_deinit(struct rrctl_table *table, void (*destroy)(void *value))
{
	void *value;

	rrctl_for_each_value(value, table) {
		if (destroy)
			destroy(value);
	}
	free(table->entries);
	*table = (struct rrctl_table){};
}

static size_t home_of(const struct rrctl_table *table, uint64_t key)
{
	return key * GOLDEN_RATIO >> (64 - __builtin_ctzll(table->capacity));
}

/* The key's entry, or the free one that it would get. */
static struct rrctl_table_entry *probe(const struct rrctl_table *table, uint64_t key)
{
	size_t index = home_of(table, key);

	while (table->entries[index].value && table->entries[index].key != key)
		index = (index + 1) & (table->capacity - 1);
	return &table->entries[index];
}

void *rrctl_table_get(const struct rrctl_table *table, uint64_t key)
{
	return table->count ? probe(table, key)->value : NULL;
}

static int grow(struct rrctl_table *table, struct rrctl_error *error)
{
	struct rrctl_table larger = { .capacity = 2 * table->capacity ?: FIRST_CAPACITY,
				      .count = table->count };

	larger.entries = calloc(larger.capacity, sizeof(*larger.entries));
	if (!larger.entries)
		return rrctl_fail_memory(error);
	for (size_t i = 0; i < table->capacity; i++) {
		if (table->entries[i].value)
			*probe(&larger, table->entries[i].key) = table->entries[i];
	}
	free(table->entries);
	*table = larger;
	return 0;
}

/* @key must be new. A @value of NULL is taken for an allocation that has failed. */
int rrctl_table_add(struct rrctl_table *table, uint64_t key, void *value, struct rrctl_error *error)
{
	if (!value)
		return rrctl_fail_memory(error);
	if (2 * table->count >= table->capacity && grow(table, error))
		return -1;
	*probe(table, key) = (struct rrctl_table_entry){ key, value };
	table->count++;
	return 0;
}

void rrctl_table_remove(struct rrctl_table *table, uint64_t key)
{
	size_t mask = table->capacity - 1, hole;

	if (!rrctl_table_get(table, key))
		return;
	hole = probe(table, key) - table->entries;
	/* Those that have probed past the hole move up, or they would not be found again. */
	for (size_t i = (hole + 1) & mask; table->entries[i].value; i = (i + 1) & mask) {
		if (((i - home_of(table, table->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			table->entries[hole] = table->entries[i];
			hole = i;
		}
	}
	table->entries[hole].value = NULL;
	table->count--;
}

/* The first value from @index on, which moves past it; NULL at the end. */
void *rrctl_table_next(const struct rrctl_table *table, size_t *index)
{
	while (*index < table->capacity) {
		void *value = table->entries[(*index)++].value;

		if (value)
			return value;
	}
	return NULL;
}

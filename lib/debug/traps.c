// SPDX-License-Identifier: GPL-2.0-or-later
/* traps.c - gives breakpoints to the translator, and watches to the debug registers. */
#include "debug/tape.h"

#define SENSOR_BYTES_MAX 8
#define USER_END ((1ULL << 47) - RRCTL_PAGE_SIZE)

static bool has(const struct rrctl_buffer *addresses, uint64_t addr)
{
	size_t index = rrctl_buffer_search(addresses, sizeof(addr), addr);

	return index < rrctl_buffer_count(addresses, addr) &&
	       ((const uint64_t *)addresses->data)[index] == addr;
}

bool rrctl_traps_has_breakpoint(const struct rrctl_traps *traps, uint64_t addr)
{
	return has(&traps->breakpoints, addr);
}

static void instrument(void *context, struct rrctl_emitter *emitter, uint64_t addr,
		       const struct rrctl_instruction *instruction __attribute__((__unused__)))
{
	if (rrctl_traps_has_breakpoint(context, addr))
		rrctl_emit_breakpoint(emitter);
}

void rrctl_traps_init(struct rrctl_traps *traps)
{
	*traps = (struct rrctl_traps){ .tool = { instrument, traps } };
}

static void refresh_missing(struct rrctl_cursor *cursor, const struct rrctl_buffer *some,
			    const struct rrctl_buffer *others)
{
	const uint64_t *addresses = some->data;

	for (size_t i = 0; i < rrctl_buffer_count(some, *addresses); i++) {
		if (!has(others, addresses[i]))
			rrctl_translator_refresh(cursor->replayer.translator, addresses[i]);
	}
}

/* Replaces the breakpoints. Only what changes is translated anew. */
int rrctl_traps_break_at(struct rrctl_cursor *cursor, const uint64_t *breakpoints, size_t count)
{
	const struct rrctl_buffer wanted = { (void *)breakpoints, count * sizeof(*breakpoints), 0 };
	struct rrctl_buffer *present = &cursor->traps.breakpoints;

	refresh_missing(cursor, present, &wanted);
	refresh_missing(cursor, &wanted, present);
	present->size = 0;
	return count ? rrctl_buffer_append(present, wanted.data, wanted.size, cursor->error) : 0;
}

static bool add_sensor(struct rrctl_traps *traps, struct rrctl_sensor sensor)
{
	for (size_t i = 0; i < traps->nr_sensors; i++) {
		if (!memcmp(&traps->sensors[i], &sensor, sizeof(sensor)))
			return true;
	}
	if (traps->nr_sensors == RRCTL_SENSORS_MAX)
		return false;
	traps->sensors[traps->nr_sensors++] = sensor;
	return true;
}

static bool cover(struct rrctl_traps *traps, const struct rrctl_watch *watch)
{
	struct rrctl_sensor sensor = { watch->addr, 0, watch->kind >= RRCTL_WATCH_READ };
	uint64_t end = watch->addr + watch->size;

	if (watch->addr >= USER_END || !watch->size || watch->size > USER_END - watch->addr)
		return false;
	for (; sensor.addr < end; sensor.addr += sensor.size) {
		sensor.size = SENSOR_BYTES_MAX;
		while (sensor.addr % sensor.size || sensor.size > end - sensor.addr)
			sensor.size /= 2;
		if (!add_sensor(traps, sensor))
			return false;
	}
	return true;
}

bool rrctl_watches_fit(const struct rrctl_watch *watches, size_t count)
{
	struct rrctl_traps traps = {};

	for (size_t i = 0; i < count; i++) {
		if (!cover(&traps, &watches[i]))
			return false;
	}
	return count <= RRCTL_WATCHES_MAX;
}

/* Replaces the watches, with ones that fit. */
void rrctl_traps_watch(struct rrctl_traps *traps, const struct rrctl_watch *watches, size_t count)
{
	traps->nr_sensors = 0;
	for (size_t i = 0; i < count; i++)
		cover(traps, &watches[i]);
}

/* Before the tracee runs: gives it the sensors if it @senses, and else none. */
int rrctl_traps_set(struct rrctl_cursor *cursor, bool senses)
{
	struct rrctl_traps *traps = &cursor->traps;
	size_t count = senses ? traps->nr_sensors : 0, size = count * sizeof(*traps->sensors);

	if (count == traps->nr_set && !memcmp(traps->set, traps->sensors, size))
		return 0;
	memcpy(traps->set, traps->sensors, size);
	traps->nr_set = count;
	return rrctl_tracee_set_sensors(&cursor->replayer.tracee, traps->set, count);
}

/* A bit for each that tells of an access to @watch. */
unsigned int rrctl_traps_sensors_of(const struct rrctl_traps *traps,
				    const struct rrctl_watch *watch)
{
	unsigned int sensors = 0;

	for (size_t i = 0; i < traps->nr_sensors; i++) {
		const struct rrctl_sensor *sensor = &traps->sensors[i];

		if (sensor->addr >= watch->addr &&
		    sensor->addr + sensor->size <= watch->addr + watch->size &&
		    sensor->senses_reads == (watch->kind >= RRCTL_WATCH_READ))
			sensors |= BIT(i);
	}
	return sensors;
}

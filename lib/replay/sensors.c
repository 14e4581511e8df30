// SPDX-License-Identifier: GPL-2.0-or-later
/* sensors.c - has the debug registers of a ptraced tracee watch its memory. */
#include <sys/ptrace.h>

#include "replay/tracee.h"

#define STATUS 6
#define CONTROL 7
#define ON_WRITE 1
#define ON_ACCESS 3

static void *place_of(size_t number)
{
	return (void *)(offsetof(struct user, u_debugreg) + number * sizeof(uint64_t));
}

static uint64_t control_bits(const struct rrctl_sensor *sensor, size_t number)
{
	static const uint8_t lengths[] = { [1] = 0, [2] = 1, [4] = 3, [8] = 2 };
	uint64_t condition = (sensor->senses_reads ? ON_ACCESS : ON_WRITE) | lengths[sensor->size]
										     << 2;

	return BIT(2 * number) | condition << (16 + 4 * number);
}

/*
 * Replaces those that it has, and its hardware breakpoint. The kernel checks a new address against
 * the length that the register last had, so each gets an address that suits any, and then its length.
 */
int rrctl_tracee_set_sensors(struct rrctl_tracee *tracee, const struct rrctl_sensor *sensors,
			     size_t count)
{
	uint64_t control = 0;
	bool failed = false;

	for (size_t i = 0; i < count; i++) {
		failed |= ptrace(PTRACE_POKEUSER, tracee->pid, place_of(i), NULL);
		control |= control_bits(&sensors[i], i);
	}
	failed |= ptrace(PTRACE_POKEUSER, tracee->pid, place_of(CONTROL), control);
	for (size_t i = 0; i < count; i++)
		failed |= ptrace(PTRACE_POKEUSER, tracee->pid, place_of(i), sensors[i].addr);
	if (failed && count)
		return rrctl_fail_as(tracee->error, RRCTL_UNSUPPORTED,
				     "cannot watch memory with this machine's debug registers: %m");
	return 0;
}

/* After a trap of TRAP_HWBKPT: a bit for each sensor that was set off. */
unsigned int rrctl_tracee_sensed(struct rrctl_tracee *tracee)
{
	return ptrace(PTRACE_PEEKUSER, tracee->pid, place_of(STATUS), NULL) &
	       (BIT(RRCTL_SENSORS_MAX) - 1);
}

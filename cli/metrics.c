// SPDX-License-Identifier: GPL-2.0-or-later
/* metrics.c - the status in Prometheus's text format. */
#include <stdio.h>

#include "states.h"
#include "text.h"

enum {
	UP,
	HELD,
	EPOCHS,
	GAPS,
	LIMITS,
	MEMORY,
	BUDGET,
	OVERHEAD,
	COST,
	EVENTS,
	SHORTAGES,
	NR_METRICS
};

static const struct {
	const char *name;
	const char *help;
} metrics[NR_METRICS] = {
	[UP] = { "recording", "Whether the process is being recorded now." },
	[HELD] = { "held_seconds", "How much of its past is held." },
	[EPOCHS] = { "held_epochs", "How many of its epochs are held." },
	[GAPS] = { "gaps", "Interruptions within the span that is held." },
	[LIMITS] = { "limits", "How many things limit its replay." },
	[MEMORY] = { "memory_bytes", "What its ended epochs take." },
	[BUDGET] = { "max_memory_bytes", "The budget of the recording that it is in." },
	[OVERHEAD] = { "overhead_ratio", "The share of time for which it was lately held up." },
	[COST] = { "cost_seconds_total", "For how long the recorder has held it up." },
	[EVENTS] = { "events_total", "The system calls, traps and preemptions recorded." },
	[SHORTAGES] = { "shortages_total", "Stretches that went unrecorded for lack of memory." },
};

static double value_of(const struct rrctl_state *state, unsigned int metric)
{
	const uint32_t idle =
		RRCTL_STATE_OVER | RRCTL_STATE_PAUSED | RRCTL_STATE_BRAKED | RRCTL_STATE_GATHERING;
	const double values[NR_METRICS] = {
		[UP] = !(state->flags & idle),
		[HELD] = (double)state->covered_ns / NS_PER_SECOND,
		[EPOCHS] = state->first_epoch ? state->last_epoch - state->first_epoch + 1 : 0,
		[GAPS] = state->gaps,
		[LIMITS] = state_limits(state, NULL, NULL),
		[MEMORY] = state->memory_bytes,
		[BUDGET] = state->max_memory_bytes,
		[OVERHEAD] = state->overhead / 1000.0,
		[COST] = (double)state->cost_ns / NS_PER_SECOND,
		[EVENTS] = state->events,
		[SHORTAGES] = state->shortages,
	};

	return values[metric];
}

static void print_labels(const struct rrctl_state *state)
{
	char *name __cleanup_free = valid_utf8(state->name);

	printf("{recording=\"%llu\",process=\"%u\",pid=\"%u\",name=\"", state->recording,
	       state->process, state->pid);
	for (const char *next = name ?: ""; *next; next++) {
		if (*next == '\\' || *next == '"')
			putchar('\\');
		putchar((unsigned char)*next < ' ' || *next == '\x7f' ? '?' : *next);
	}
	fputs("\"}", stdout);
}

void print_metrics(const struct rrctl_buffer *states)
{
	const struct rrctl_state *state;

	for (unsigned int i = 0; i < NR_METRICS; i++) {
		const char *name = metrics[i].name;

		printf("# HELP rrctl_%s %s\n# TYPE rrctl_%s %s\n", name, metrics[i].help, name,
		       strstr(name, "_total") ? "counter" : "gauge");
		for_each_state(state, states) {
			printf("rrctl_%s", name);
			print_labels(state);
			printf(" %.15g\n", value_of(state, i));
		}
	}
}

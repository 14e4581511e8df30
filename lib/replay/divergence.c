// SPDX-License-Identifier: GPL-2.0-or-later
/* divergence.c - says where replay left the recorded past, and what may be to blame. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "epoch/names.h"
#include "replay/replayer.h"

static void name_event(const struct rrctl_replayer *replayer, char *name, size_t size)
{
	if (replayer->at_checkpoint)
		snprintf(name, size, "the closing checkpoint");
	else if (replayer->event < replayer->epoch.info.first_event)
		snprintf(name, size, "the epoch's start");
	else
		snprintf(name, size, "%s",
			 rrctl_event_name(replayer->event_kind, replayer->event_call).text);
}

static void guess_cause(struct rrctl_replayer *replayer)
{
	const struct rrctl_mapped_file *changed;
	uint32_t hazards = replayer->epoch.info.hazards;
	const char *hazard = rrctl_hazard_name(hazards & -hazards);
	char name[RRCTL_CPU_NAME_SIZE];

	changed = rrctl_files_find_flagged(&replayer->files, RRCTL_STORED_CHANGED);
	rrctl_cpu_name(&replayer->recording->cpu, name);
	replayer->divergence.cause[0] = '\0';
	if (changed)
		rrctl_divergence_blame(replayer, "%s was written to after it had been mapped",
				       changed->path);
	else if (hazards == RRCTL_HAZARD_SHARED && !replayer->same_cpu)
		rrctl_divergence_blame(replayer, "%s; or it was recorded on another model of CPU",
				       hazard);
	else if (hazard)
		rrctl_divergence_blame(replayer, "%s", hazard);
	else if (!replayer->same_cpu)
		rrctl_divergence_blame(replayer, "it was recorded on another model of CPU (%s)",
				       name);
}

void rrctl_divergence_set(struct rrctl_replayer *replayer, const char *format, ...)
{
	struct rrctl_divergence *divergence = &replayer->divergence;
	va_list arguments;

	divergence->epoch = replayer->epoch.info.number;
	divergence->thread = replayer->selected;
	divergence->event = replayer->event;
	name_event(replayer, divergence->event_name, sizeof(divergence->event_name));
	va_start(arguments, format);
	vsnprintf(divergence->difference, sizeof(divergence->difference), format, arguments);
	va_end(arguments);
	guess_cause(replayer);
	rrctl_evidence_begin(replayer);
	rrctl_error_set(replayer->error, RRCTL_DIVERGED, "%s", divergence->difference);
}

/* Replaces the guess, after rrctl_divergence_set(). */
void rrctl_divergence_blame(struct rrctl_replayer *replayer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(replayer->divergence.cause, sizeof(replayer->divergence.cause), format,
		  arguments);
	va_end(arguments);
}

int rrctl_replayer_malformed(struct rrctl_replayer *replayer, const char *what)
{
	return rrctl_fail(replayer->error, "%s is malformed: epoch %" PRIu64 " has %s",
			  replayer->recording->source.path, (uint64_t)replayer->epoch.info.number,
			  what);
}

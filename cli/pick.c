// SPDX-License-Identifier: GPL-2.0-or-later
/* pick.c - finds the process that --process names. */
#include "pick.h"

#include <inttypes.h>
#include <stdio.h>

#include "epoch/names.h"
#include "report.h"
#include "units.h"

#define CANDIDATES_SHOWN 8

/* NULL matches all. */
static bool matches(const struct rrctl_process *process, const char *wanted)
{
	uint64_t number;

	if (!wanted)
		return true;
	if (parse_count(wanted, &number))
		return process->pid == number;
	if (wanted[0] == '@' && parse_count(wanted + 1, &number))
		return process->number == number;
	/* The kernel keeps only the beginning of a long name. */
	return wanted[0] && !strncmp(process->name, wanted, RRCTL_NAME_SIZE - 1);
}

static void list_candidates(const struct rrctl_recording *recording, const char *wanted,
			    struct rrctl_error *error)
{
	char list[sizeof(error->hint)] = "";
	size_t count = 0;

	for (size_t i = 0; i < rrctl_process_count(recording); i++) {
		const struct rrctl_process *process = rrctl_process_at(recording, i);
		size_t length = strlen(list);

		if (matches(process, wanted) && count++ < CANDIDATES_SHOWN)
			snprintf(list + length, sizeof(list) - length, "%s%s or @%" PRIu64,
				 length ? ", " : "", rrctl_process_name(process).text,
				 process->number);
	}
	if (count > CANDIDATES_SHOWN)
		rrctl_error_hint(error, "choose from %s, and %zu more; see 'rrctl ps'", list,
				 count - CANDIDATES_SHOWN);
	else if (count)
		rrctl_error_hint(error, "choose from %s", list);
}

/* @wanted is a pid, a name, or @ and a number in the recording. If it is NULL, so is @picked. */
int pick_process(const struct rrctl_recording *recording, const char *wanted,
		 const struct rrctl_process **picked, struct rrctl_error *error)
{
	const char *path = recording->source.path;
	size_t count = 0;

	*picked = NULL;
	if (!wanted)
		return 0;
	for (size_t i = 0; i < rrctl_process_count(recording); i++) {
		if (matches(rrctl_process_at(recording, i), wanted)) {
			*picked = rrctl_process_at(recording, i);
			count++;
		}
	}
	if (count == 1)
		return 0;
	if (count)
		rrctl_error_set(error, RRCTL_FAILED, "'%s' is ambiguous: %s has %zu such processes",
				wanted, path, count);
	else
		rrctl_error_set(error, RRCTL_FAILED, "%s has no process '%s'", path, wanted);
	list_candidates(recording, count ? wanted : NULL, error);
	return -1;
}

/* Likewise, by default the one that crashed or else the first, which has to have epochs. */
int pick_one_process(const struct rrctl_recording *recording, const char *wanted, const char *verb,
		     const struct rrctl_process **picked, struct rrctl_error *error)
{
	const struct rrctl_process *process;

	if (pick_process(recording, wanted, &process, error))
		return -1;
	process = process ?: rrctl_process_default(recording);
	if (!process && !recording->sealed)
		return rrctl_source_incomplete(&recording->source, error);
	if (!process || !process->nr_epochs)
		return rrctl_fail(error, "%s has no epochs%s", recording->source.path,
				  wanted ? " of that process" : "");
	if (verb && !wanted && rrctl_process_count(recording) > 1)
		report("%s process %s; -p picks another", verb, rrctl_process_name(process).text);
	*picked = process;
	return 0;
}

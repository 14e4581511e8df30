// SPDX-License-Identifier: LGPL-2.1-or-later
/* findings.c - words for what a rollback cannot undo, and for what keeps it from being done. */
#include "control/findings.h"

#include <stdio.h>

#include "epoch/names.h"

/* In a clause, $ and a letter stand for a field; see expand(). */
static const struct wording {
	enum rrctl_finding_kind kind;
	const char *name;
	const char *clause;
} wordings[] = {
	{ RRCTL_FOUND_SENT, "sent", "$b sent to $d" },
	{ RRCTL_FOUND_CONSUMED, "consumed", "$b consumed from $d" },
	{ RRCTL_FOUND_WRITTEN, "written", "$b written to $d" },
	{ RRCTL_FOUND_CALL, "call", "whatever it did by calling $c" },
	{ RRCTL_FOUND_SIGNAL, "signal", "$s has been handled, and will not come again" },
	{ RRCTL_FOUND_MIDWAY, "midway", "thread $n is in a call of $C, which may be partly done" },
	{ RRCTL_FOUND_HUNG_UP, "hung_up", "$d has been closed, and comes back hung up" },
	{ RRCTL_FOUND_SHARED, "shared", "the shared memory at $m has changed, and stays as it is" },
	{ RRCTL_FOUND_UNSHARED, "unshared",
	  "the shared memory at $m comes back as a private copy" },
	{ RRCTL_FOUND_FILE_CHANGED, "file_changed", "the file that is mapped at $m has changed" },
	{ RRCTL_FOUND_GAP, "gap", "whatever it did while its recording was paused" },
	{ RRCTL_FOUND_SHARED_FILE, "shared_file",
	  "$d is shared with another process, and keeps its present offset and flags" },
	{ RRCTL_OBSTACLE_CONFINEMENT, "confinement",
	  "its credentials, namespaces, root, sandbox or dumpability have changed since" },
	{ RRCTL_OBSTACLE_EXEC, "exec", "it has called exec since" },
	{ RRCTL_OBSTACLE_DESCRIPTOR, "descriptor",
	  "$d has been closed, and cannot be opened again" },
	{ RRCTL_OBSTACLE_MAPPING, "mapping", "what was mapped at $m cannot be mapped again" },
	{ RRCTL_OBSTACLE_THREAD, "thread", "thread $n cannot be brought back" },
	{ RRCTL_OBSTACLE_STOPPED, "stopped", "it is stopped or traced, or its cgroup is frozen" },
	{ RRCTL_OBSTACLE_FEATURE, "feature", "it uses $t" },
	{ RRCTL_OBSTACLE_MIDWAY, "all_midway",
	  "each of its threads is in a call that may be partly done" },
};

static const struct wording *wording_of(const struct rrctl_finding *finding)
{
	static const struct wording unknown = { 0, "unknown",
						"something that only a newer rrctl can name" };

	for (size_t i = 0; i < ARRAY_SIZE(wordings); i++) {
		if (wordings[i].kind == finding->kind)
			return &wordings[i];
	}
	return &unknown;
}

const char *rrctl_finding_kind_name(const struct rrctl_finding *finding)
{
	return wording_of(finding)->name;
}

static int expand(char *text, size_t room, char letter, const struct rrctl_finding *finding)
{
	const char *open = finding->name[0] ? " (" : "", *close = finding->name[0] ? ")" : "";
	int length = sizeof(finding->name);

	switch (letter) {
	case 'b':
		return snprintf(text, room, "%llu byte%s", finding->amount,
				finding->amount == 1 ? "" : "s");
	case 'c':
		return snprintf(text, room, "%s", rrctl_call_name(finding->number).text);
	case 'C':
		return snprintf(text, room, "%s", rrctl_call_name(finding->amount).text);
	case 'd':
		if (finding->number < 0)
			return snprintf(text, room, "other descriptors");
		return snprintf(text, room, "descriptor %d%s%.*s%s", finding->number, open, length,
				finding->name, close);
	case 'm':
		return snprintf(text, room, "%#llx%s%.*s%s", finding->amount, open, length,
				finding->name, close);
	case 'n':
		return snprintf(text, room, "%d", finding->number);
	case 's':
		return snprintf(text, room, "%s", rrctl_signal_name(finding->number).text);
	default:
		return snprintf(text, room, "%.*s", length, finding->name);
	}
}

/* A clause. The longest has room to spare. */
struct rrctl_finding_text rrctl_finding_describe(const struct rrctl_finding *finding)
{
	struct rrctl_finding_text result = {};
	size_t used = 0;

	for (const char *next = wording_of(finding)->clause; *next; next++) {
		if (*next == '$')
			used += expand(result.text + used, sizeof(result.text) - used, *++next,
				       finding);
		else
			result.text[used++] = *next;
	}
	if (finding->others)
		snprintf(result.text + used, sizeof(result.text) - used, ", and %llu more like it",
			 finding->others);
	return result;
}

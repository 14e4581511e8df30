// SPDX-License-Identifier: GPL-2.0-or-later
/* incident.c - tells the deaths that watch exports from a plain stop. */
#include "incident.h"

#include <stdio.h>
#include <strings.h>

#include "epoch/names.h"

#define SEPARATORS ", "
/* Shells and the JVM end with this much more than the signal that told them to. */
#define SIGNALLED 128

/* Takes names with commas or spaces between them. */
bool incidents_parse(const char *text, unsigned int *incidents)
{
	static const char *const names[] = { "crash", "oom", "request", "kill", "failure" };

	*incidents = 0;
	for (size_t length; (length = strcspn(text += strspn(text, SEPARATORS), SEPARATORS));
	     text += length) {
		size_t i = 0;

		while (i < ARRAY_SIZE(names) &&
		       (strncasecmp(text, names[i], length) || names[i][length]))
			i++;
		if (i == ARRAY_SIZE(names))
			return false;
		*incidents |= BIT(i);
	}
	return *incidents;
}

static bool is_plain_stop(int status)
{
	return !status || status == SIGNALLED + SIGTERM || status == SIGNALLED + SIGINT ||
	       status == SIGNALLED + SIGHUP;
}

/* Returns the incidents that it counts as. A child's exit status is its parent's to judge. */
unsigned int incident_of_death(const struct rrctl_state *state, struct cause *cause)
{
	int status = state->stop_detail;

	if (!(state->flags & RRCTL_STATE_OVER) || state->stop != RRCTL_STOP_EXIT)
		return 0;
	if (WIFEXITED(status)) {
		snprintf(cause->text, sizeof(cause->text), "exit%d", WEXITSTATUS(status));
		return state->process == 1 && !is_plain_stop(WEXITSTATUS(status)) ? ON_FAILURE : 0;
	}
	if (state->flags & RRCTL_STATE_OOM_KILLED) {
		snprintf(cause->text, sizeof(cause->text), "oom");
		return ON_OOM | ON_KILL;
	}
	snprintf(cause->text, sizeof(cause->text), "%.31s",
		 rrctl_signal_name(WTERMSIG(status)).text);
	if (WTERMSIG(status) == SIGKILL)
		return ON_KILL;
	return is_crash_status(status) ? ON_CRASH : 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* describe.c - what several commands have to say about a recording. */
#include "describe.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "epoch/names.h"
#include "report.h"
#include "text.h"
#include "units.h"

struct sha256_text describe_seal(const struct rrctl_recording *recording)
{
	struct sha256_text hex;

	for (size_t i = 0; i < RRCTL_SHA256_SIZE; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", recording->sha256[i]);
	return hex;
}

void print_command_line(FILE *stream, const struct rrctl_recording *recording)
{
	const char *word = NULL, *separator = "";

	for (; (word = rrctl_recording_next_property(recording, "argument", word));
	     separator = " ") {
		fputs(separator, stream);
		print_shell_word(stream, word);
	}
}

/* Calls @say for each part of the run that the recording does not have. */
void describe_limits(const struct rrctl_recording *recording, const struct rrctl_summary *summary,
		     void (*say)(void *context, const char *limit), void *context)
{
	const struct rrctl_ending *ending = &recording->ending;
	char text[200];

	if (summary->first_epoch > 1) {
		snprintf(text, sizeof(text), "it begins in mid-run: %s dropped before it",
			 format_count(summary->first_epoch - 1, "epoch").text);
		say(context, text);
	}
	if (ending->forks) {
		snprintf(text, sizeof(text), "%" PRIu64 " forked %s ran unrecorded", ending->forks,
			 ending->forks == 1 ? "child" : "children");
		say(context, text);
	}
	if (summary->stalls) {
		snprintf(text, sizeof(text),
			 "%s where a thread had to be interrupted between two system calls",
			 format_count(summary->stalls, "gap").text);
		say(context, text);
	}
	if (ending->shortages) {
		snprintf(text, sizeof(text), "%s for lack of memory; see --max-memory",
			 format_count(ending->shortages, "gap").text);
		say(context, text);
	}
	if (summary->hazards & RRCTL_HAZARD_CALL)
		say(context, "threads ran while another was inside an irrevocable call");
	if (recording->sealed && ending->stop != RRCTL_STOP_EXIT) {
		snprintf(text, sizeof(text), "the recording %s", rrctl_outcome_name(ending).text);
		say(context, text);
	}
}

static void report_limit(void *context, const char *limit)
{
	(void)context;
	report("note: %s", limit);
}

void report_limits(const struct rrctl_recording *recording, const struct rrctl_summary *summary)
{
	describe_limits(recording, summary, report_limit, NULL);
}

static void append_text(void *array, const char *text)
{
	json_array_append_new(array, json_text(text));
}

json_t *describe_limits_as_json(const struct rrctl_recording *recording,
				const struct rrctl_summary *summary)
{
	json_t *limits = json_array();

	describe_limits(recording, summary, append_text, limits);
	return limits;
}

static json_t *json_property(const struct rrctl_recording *recording, const char *name)
{
	return json_text(rrctl_recording_property(recording, name, 0));
}

static json_t *json_arguments(const struct rrctl_recording *recording)
{
	json_t *words = json_array();
	const char *word = NULL;

	while ((word = rrctl_recording_next_property(recording, "argument", word)))
		append_text(words, word);
	return words;
}

static json_t *json_descriptors(const struct rrctl_recording *recording)
{
	json_t *descriptors = json_array();
	const char *text = NULL;

	while ((text = rrctl_recording_next_property(recording, "descriptor", text))) {
		char *target;
		int fd = strtol(text, &target, 10);

		json_array_append_new(descriptors, json_pack("{s:i,s:o}", "fd", fd, "target",
							     json_text(target + !!*target)));
	}
	return descriptors;
}

static json_t *json_outcome(const struct rrctl_recording *recording)
{
	const struct rrctl_ending *ending = &recording->ending;
	bool ended = ending->stop == RRCTL_STOP_EXIT;
	int status = ending->stop_detail;

	return json_pack(
		"{s:s,s:o,s:o,s:s}", "reason", rrctl_stop_name(ending->stop), "exit_status",
		ended && WIFEXITED(status) ? json_integer(WEXITSTATUS(status)) : json_null(),
		"signal",
		ended && !WIFEXITED(status) ? json_integer(WTERMSIG(status)) : json_null(), "text",
		rrctl_outcome_name(ending).text);
}

static json_t *json_calls(const struct rrctl_summary *summary)
{
	const struct rrctl_call_count *counts = summary->irrevocable_calls.data;
	json_t *calls = json_object();

	for (size_t i = 0; i < rrctl_buffer_count(&summary->irrevocable_calls, *counts); i++)
		json_object_set_new(calls, rrctl_call_name(counts[i].number).text,
				    json_integer(counts[i].count));
	return calls;
}

static json_t *json_utc(const struct rrctl_summary *summary, uint64_t offset_ns)
{
	return json_text(
		summary->epochs ? format_utc(summary->start_utc_ns + offset_ns, true).text : NULL);
}

json_t *describe_as_json(const struct rrctl_recording *recording,
			 const struct rrctl_summary *summary)
{
	static const char *const properties[] = { "directory", "host",	   "boot_id",
						  "kernel",    "operator", "recorder" };
	const char *uid = rrctl_recording_property(recording, "operator_uid", 0);
	json_t *object = json_object();
	char cpu[RRCTL_CPU_NAME_SIZE];
	const struct {
		const char *name;
		uint64_t value;
	} numbers[] = {
		{ "format_version", RRCTL_FORMAT_VERSION },
		{ "size_bytes", recording->source.size },
		{ "pid", summary->pid },
		{ "threads", summary->threads },
		{ "duration_ns", summary->duration_ns },
		{ "epochs", summary->epochs },
		{ "first_epoch", summary->first_epoch },
		{ "last_epoch", summary->last_epoch },
		{ "unclosed_epochs", summary->unclosed_epochs },
		{ "events", summary->events },
		{ "log_bytes", summary->log_bytes },
		{ "stalls", summary->stalls },
		{ "shortages", recording->ending.shortages },
		{ "unrecorded_children", recording->ending.forks },
		{ "peak_memory_bytes", recording->ending.peak_memory_bytes },
	};

	rrctl_cpu_name(&recording->cpu, cpu);
	json_object_set_new(object, "path", json_text(recording->source.path));
	json_object_set_new(object, "complete", json_boolean(recording->sealed));
	json_object_set_new(object, "seal",
			    json_text(recording->sealed ? describe_seal(recording).text : NULL));
	json_object_set_new(object, "command", json_arguments(recording));
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		json_object_set_new(object, properties[i], json_property(recording, properties[i]));
	json_object_set_new(object, "operator_uid",
			    uid ? json_integer(strtoll(uid, NULL, 10)) : json_null());
	json_object_set_new(object, "cpu", json_text(cpu));
	json_object_set_new(object, "start_utc", json_utc(summary, 0));
	json_object_set_new(object, "end_utc", json_utc(summary, summary->duration_ns));
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		json_object_set_new(object, numbers[i].name, json_integer(numbers[i].value));
	json_object_set_new(object, "outcome", json_outcome(recording));
	json_object_set_new(object, "irrevocable_calls", json_calls(summary));
	json_object_set_new(object, "descriptors", json_descriptors(recording));
	json_object_set_new(object, "limits", describe_limits_as_json(recording, summary));
	return object;
}

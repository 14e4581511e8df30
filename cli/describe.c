// SPDX-License-Identifier: GPL-2.0-or-later
/* describe.c - what several commands have to say about a recording. */
#include "describe.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/wait.h>

#include "epoch/files.h"
#include "report.h"
#include "text.h"
#include "units.h"

struct sha256_text describe_sha256(const unsigned char *digest)
{
	struct sha256_text hex;

	for (size_t i = 0; i < RRCTL_SHA256_SIZE; i++)
		snprintf(hex.text + 2 * i, 3, "%02x", digest[i]);
	return hex;
}

struct sha256_text describe_seal(const struct rrctl_recording *recording)
{
	return describe_sha256(recording->sha256);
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

bool is_tree(const struct rrctl_recording *recording)
{
	return rrctl_process_count(recording) > 1 || recording->ending.processes > 1;
}

/* As the end of a sentence that begins with who it was. */
struct rrctl_name describe_fate(struct rrctl_outcome outcome)
{
	bool killed = outcome.stop == RRCTL_STOP_EXIT && !WIFEXITED(outcome.detail);
	struct rrctl_name fate;

	snprintf(fate.text, sizeof(fate.text), "%s%.90s",
		 killed && !outcome.timed_out ? "was " : "", rrctl_outcome_name(outcome).text);
	return fate;
}

struct listener {
	void (*say)(void *context, const char *limit);
	void *context;
	bool names_processes;
};

/* Says nothing if there is a @tally that is zero. */
static __printf(3, 4) void tell(const struct listener *listener, const struct rrctl_tally *tally,
				const char *format, ...)
{
	char text[400] = "", others[48] = "";
	va_list arguments;
	size_t length;

	if (tally && !tally->count)
		return;
	if (tally && tally->processes > 1)
		snprintf(others, sizeof(others), " and %s",
			 format_count(tally->processes - 1, "other").text);
	if (tally && listener->names_processes)
		snprintf(text, sizeof(text),
			 "process %s%s: ", rrctl_process_name(tally->first).text, others);
	length = strlen(text);
	va_start(arguments, format);
	vsnprintf(text + length, sizeof(text) - length, format, arguments);
	va_end(arguments);
	listener->say(listener->context, text);
}

/* Calls @say for each part of the run that the recording does not have. */
void describe_limits(const struct rrctl_recording *recording, const struct rrctl_summary *summary,
		     void (*say)(void *context, const char *limit), void *context)
{
	struct listener listener = { say, context, is_tree(recording) };
	uint64_t forks = recording->ending.forks;

	if (recording->is_cut)
		tell(&listener, NULL,
		     "it is a cut: other code is skipped, with its system calls and their output");
	if (summary->dropped_epochs)
		tell(&listener, NULL, "it begins in mid-run: %s dropped before it",
		     format_count(summary->dropped_epochs, "epoch").text);
	if (summary->dropped_processes)
		tell(&listener, NULL, "it lacks %s that had ended by then",
		     format_count(summary->dropped_processes, "process").text);
	if (forks && !summary->only)
		tell(&listener, NULL, "%" PRIu64 " forked %s ran unrecorded", forks,
		     forks == 1 ? "child" : "children");
	if (summary->guessed_epochs)
		tell(&listener, NULL,
		     "the order of threads in %s was found by a search, not recorded",
		     format_count(summary->guessed_epochs, "epoch").text);
	tell(&listener, &summary->stalls, "%s where a debugger or a kill stopped a thread",
	     format_count(summary->stalls.count, "gap").text);
	tell(&listener, &summary->pauses, "%s where the recording was paused",
	     format_count(summary->pauses.count, "gap").text);
	tell(&listener, &summary->shortages, "%s for lack of memory; see --max-memory",
	     format_count(summary->shortages.count, "gap").text);
	tell(&listener, &summary->overlaps,
	     "threads ran while another was inside an irrevocable call");
	for (enum rrctl_stop stop = RRCTL_STOP_REQUEST; stop < RRCTL_NR_STOPS; stop++)
		tell(&listener, &summary->stops[stop], "the recording %s",
		     rrctl_outcome_name((struct rrctl_outcome){ .stop = stop }).text);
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

/* For the commands that show a process's input without a replay, which would refuse. */
int report_lost_file(struct rrctl_recording *recording, const struct rrctl_process *process,
		     struct rrctl_error *error)
{
	struct rrctl_files files __cleanup_files = {};
	struct rrctl_epoch_entry entry;
	uint64_t table = 0;

	for (size_t i = 0; i < process->nr_epochs; i++) {
		const struct rrctl_mapped_file *lost;

		if (rrctl_recording_entry(recording, process->first_epoch + i, &entry, error))
			return -1;
		/* Tables are written in order, and shared only by consecutive epochs. */
		if (entry.files <= table)
			continue;
		table = entry.files;
		if (rrctl_files_read(&files, recording, table, error))
			return -1;
		lost = rrctl_files_find_flagged(&files, RRCTL_STORED_TOO_LATE);
		if (lost) {
			report("note: %s was changed before it could be saved; what was read from it may show as zeroes",
			       lost->path);
			break;
		}
	}
	return 0;
}

json_t *describe_limits_as_json(const struct rrctl_recording *recording,
				const struct rrctl_summary *summary)
{
	json_t *limits = json_array();

	describe_limits(recording, summary, json_append_text, limits);
	return limits;
}

static json_t *json_property(const struct rrctl_recording *recording, const char *name)
{
	return json_text(rrctl_recording_property(recording, name, 0));
}

static json_t *json_properties(const struct rrctl_recording *recording, const char *name)
{
	json_t *words = json_array();
	const char *word = NULL;

	while ((word = rrctl_recording_next_property(recording, name, word)))
		json_append_text(words, word);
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

json_t *describe_outcome_as_json(struct rrctl_outcome outcome)
{
	bool ended = outcome.stop == RRCTL_STOP_EXIT;
	int status = outcome.detail;

	return json_pack(
		"{s:s,s:o,s:o,s:b,s:s}", "reason",
		outcome.is_running ? "running" : rrctl_stop_name(outcome.stop), "exit_status",
		ended && WIFEXITED(status) ? json_integer(WEXITSTATUS(status)) : json_null(),
		"signal",
		ended && !WIFEXITED(status) ? json_integer(WTERMSIG(status)) : json_null(),
		"timed_out", outcome.timed_out, "text", rrctl_outcome_name(outcome).text);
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

json_t *describe_process_as_json(const struct rrctl_recording *recording,
				 const struct rrctl_summary *summary,
				 const struct rrctl_process *process)
{
	const struct rrctl_process *parent = rrctl_process_find(recording, process->parent);

	return json_pack("{s:I,s:I,s:o,s:o,s:o,s:o,s:I,s:I,s:b,s:o}", "number",
			 (json_int_t)process->number, "pid", (json_int_t)process->pid, "parent",
			 process->parent ? json_integer(process->parent) : json_null(), "ppid",
			 parent ? json_integer(parent->pid) : json_null(), "name",
			 json_text(process->farewell ? process->name : NULL), "start_utc",
			 json_utc(summary, process->start_ns - summary->start_ns), "duration_ns",
			 (json_int_t)(process->end_ns - process->start_ns), "epochs",
			 (json_int_t)process->nr_epochs, "crashed", process->crashed, "outcome",
			 describe_outcome_as_json(process->outcome));
}

json_t *describe_as_json(const struct rrctl_recording *recording,
			 const struct rrctl_summary *summary)
{
	static const char *const properties[] = { "directory",	"host",	    "boot_id",
						  "kernel",	"operator", "recorder",
						  "chaos_seed", "exported", "note" };
	const char *uid = rrctl_recording_property(recording, "operator_uid", 0);
	json_t *object = json_object();
	char cpu[RRCTL_CPU_NAME_SIZE];
	const struct {
		const char *name;
		uint64_t value;
	} numbers[] = {
		{ "format_version", RRCTL_FORMAT_VERSION },
		{ "size_bytes", recording->source.size },
		{ "processes", summary->processes },
		{ "pid", summary->process ? summary->process->pid : 0 },
		{ "threads", summary->threads },
		{ "duration_ns", summary->duration_ns },
		{ "epochs", summary->epochs },
		{ "first_epoch", summary->first_epoch },
		{ "last_epoch", summary->last_epoch },
		{ "unclosed_epochs", summary->unclosed_epochs },
		{ "events", summary->events },
		{ "log_bytes", summary->log_bytes },
		{ "stalls", summary->stalls.count },
		{ "pauses", summary->pauses.count },
		{ "shortages", summary->shortages.count },
		{ "unrecorded_children", recording->ending.forks },
		{ "peak_memory_bytes", recording->ending.peak_memory_bytes },
	};

	rrctl_cpu_name(&recording->cpu, cpu);
	json_object_set_new(object, "path", json_text(recording->source.path));
	json_object_set_new(object, "complete", json_boolean(recording->sealed));
	json_object_set_new(object, "redacted", json_boolean(recording->is_redacted));
	json_object_set_new(object, "cut", json_properties(recording, "cut"));
	json_object_set_new(object, "seal",
			    json_text(recording->sealed ? describe_seal(recording).text : NULL));
	json_object_set_new(object, "command", json_properties(recording, "argument"));
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		json_object_set_new(object, properties[i], json_property(recording, properties[i]));
	json_object_set_new(object, "operator_uid",
			    uid ? json_integer(strtoll(uid, NULL, 10)) : json_null());
	json_object_set_new(object, "cpu", json_text(cpu));
	json_object_set_new(object, "start_utc", json_utc(summary, 0));
	json_object_set_new(object, "end_utc", json_utc(summary, summary->duration_ns));
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		json_object_set_new(object, numbers[i].name, json_integer(numbers[i].value));
	json_object_set_new(object, "outcome", describe_outcome_as_json(summary->outcome));
	json_object_set_new(object, "process",
			    summary->process ?
				    describe_process_as_json(recording, summary, summary->process) :
				    json_null());
	json_object_set_new(object, "irrevocable_calls", json_calls(summary));
	json_object_set_new(object, "descriptors", json_descriptors(recording));
	json_object_set_new(object, "limits", describe_limits_as_json(recording, summary));
	return object;
}

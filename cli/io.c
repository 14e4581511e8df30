// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <sys/stat.h>

#include "command.h"
#include "describe.h"
#include "evidence.h"
#include "extract.h"
#include "pick.h"
#include "progress.h"
#include "report.h"
#include "source.h"
#include "text.h"
#include "units.h"

#define PEERS_SHOWN 4

struct request {
	const char *process;
	const char *live;
	bool sent;
	bool json;
	bool raw;
	struct extract extract;
	struct rrctl_traffic traffic;
	struct rrctl_error error;
};

static void request_deinit(struct request *request)
{
	extract_deinit(&request->extract);
	rrctl_traffic_deinit(&request->traffic);
}

static bool is_socket(const struct rrctl_channel *channel)
{
	return channel->portrait && S_ISSOCK(channel->portrait->about.mode) &&
	       channel->portrait->name[0] != '/';
}

static const char *kind_of(const struct rrctl_channel *channel)
{
	if (!channel->portrait)
		return "unknown";
	switch (channel->portrait->about.mode & S_IFMT) {
	case S_IFREG:
		return "file";
	case S_IFDIR:
		return "folder";
	case S_IFIFO:
		return "pipe";
	case S_IFSOCK:
		return "socket";
	case S_IFCHR:
	case S_IFBLK:
		return "device";
	default:
		return "other";
	}
}

static json_t *flow_as_json(const struct request *request, const struct rrctl_channel *channel,
			    enum rrctl_direction direction)
{
	const struct rrctl_flow *flow = &channel->flows[direction];
	bool is_known = direction == RRCTL_RECEIVED || request->sent;
	uint64_t missing = flow->bytes - min_u64(flow->extracted, flow->bytes);

	return json_pack("{s:I,s:o,s:s?}", "bytes", (json_int_t)flow->bytes, "missing",
			 is_known ? json_integer(missing) : json_null(), "file",
			 request->extract.path && flow->extracted ?
				 extract_name(channel, direction).text :
				 NULL);
}

static json_t *channel_as_json(const struct request *request, const struct rrctl_channel *channel)
{
	const struct rrctl_portrait *portrait = channel->portrait;
	const struct rrctl_endpoint *peer = channel->peers.data;
	json_t *fds = json_array(), *peers = json_array();
	struct rrctl_endpoint local = {};

	for (size_t i = 0; i < channel->nr_fds; i++)
		json_array_append_new(fds, json_integer(channel->fds[i]));
	for (size_t i = 0; i < rrctl_buffer_count(&channel->peers, *peer); i++)
		json_array_append_new(peers, json_text(peer[i].text));
	if (portrait)
		local = rrctl_address_name(&portrait->local);
	return json_pack("{s:I,s:s,s:o,s:o,s:o,s:o,s:o,s:b,s:b,s:I,s:s,s:s,s:o,s:o}", "number",
			 (json_int_t)channel->number, "kind", kind_of(channel), "name",
			 json_text(portrait ? portrait->name : NULL), "inode",
			 portrait ? json_integer(portrait->about.inode) : json_null(),
			 "descriptors", fds, "local", json_text(local.text[0] ? local.text : NULL),
			 "peers", peers, "listening", channel->is_listening, "mapped",
			 channel->is_mapped, "first_event", (json_int_t)channel->first_event,
			 "first_utc", format_utc(channel->first_utc_ns, true).text, "last_utc",
			 format_utc(channel->last_utc_ns, true).text, "received",
			 flow_as_json(request, channel, RRCTL_RECEIVED), "sent",
			 flow_as_json(request, channel, RRCTL_SENT));
}

/* One to a line, since a server's can be more than fit in memory as JSON. */
static int print_as_json(struct request *request)
{
	putchar('[');
	for (size_t i = 0; i < rrctl_traffic_count(&request->traffic); i++) {
		json_auto_t *object =
			channel_as_json(request, rrctl_traffic_at(&request->traffic, i));

		if (!object)
			return rrctl_fail_memory(&request->error);
		fputs(i ? ",\n" : "\n", stdout);
		json_dumpf(object, stdout, JSON_ENSURE_ASCII);
	}
	puts("\n]");
	return 0;
}

static void print_text(const struct request *request, const char *before, const char *text)
{
	if (!text[0])
		return;
	fputs(before, stdout);
	if (request->raw)
		fputs(text, stdout);
	else
		print_escaped(stdout, text);
}

static void print_channel(const struct request *request, const struct rrctl_channel *channel)
{
	const struct rrctl_portrait *portrait = channel->portrait;
	const struct rrctl_endpoint *peers = channel->peers.data;
	size_t nr_peers = rrctl_buffer_count(&channel->peers, *peers);

	printf("%6zu  %7" PRIu64 "  %5d  %10" PRIu64 "  %10" PRIu64 "  %-7s", channel->number,
	       channel->first_event, channel->fds[0], channel->flows[RRCTL_RECEIVED].bytes,
	       channel->flows[RRCTL_SENT].bytes, kind_of(channel));
	if (portrait) {
		print_text(request, "  ", portrait->name);
		print_text(request, " ", rrctl_address_name(&portrait->local).text);
	}
	for (size_t i = 0; i < min_u64(nr_peers, PEERS_SHOWN); i++)
		print_text(request, i ? ", " : " -> ", peers[i].text);
	if (is_socket(channel) && !nr_peers && portrait->about.peer_inode)
		printf(" -> socket:[%llu]", portrait->about.peer_inode);
	printf("%s%s%s\n", nr_peers > PEERS_SHOWN ? ", ..." : "",
	       channel->is_listening ? " (listening)" : "", channel->is_mapped ? " (mapped)" : "");
}

static void print_table(const struct request *request)
{
	printf("%6s  %7s  %5s  %10s  %10s  %-7s  %s\n", "NUMBER", "EVENT", "FD", "RECEIVED", "SENT",
	       "KIND", "NAME");
	for (size_t i = 0; i < rrctl_traffic_count(&request->traffic); i++)
		print_channel(request, rrctl_traffic_at(&request->traffic, i));
}

static void report_files(const struct request *request)
{
	uint64_t files = 0, missing = 0, incomplete = 0, unsent = 0;

	for (size_t i = 0; i < rrctl_traffic_count(&request->traffic); i++) {
		const struct rrctl_flow *flows = rrctl_traffic_at(&request->traffic, i)->flows;

		unsent += request->sent ? 0 : flows[RRCTL_SENT].bytes;
		for (int j = 0; j <= (request->sent ? RRCTL_SENT : RRCTL_RECEIVED); j++) {
			files += !!flows[j].extracted;
			incomplete += flows[j].extracted < flows[j].bytes;
			missing += flows[j].bytes - min_u64(flows[j].extracted, flows[j].bytes);
		}
	}
	report("saved %s in %s%s", format_count(files, "file").text, request->extract.path,
	       unsent ? "; --sent adds what was sent" : "");
	if (missing)
		report("%s of %s are left out: they never were in the process's memory, as with "
		       "sendfile, or the recording lacks them; --json says which",
		       format_count(missing, "byte").text, format_count(incomplete, "stream").text);
}

/* Returns 0, RRCTL_DIVERGED or -1. */
static int gather(struct request *request, struct rrctl_recording *recording)
{
	struct rrctl_replay_options options = { .diverged = report_each_divergence };
	struct rrctl_progress progress = progress_begin("checking");
	struct rrctl_replay_result result = {};

	if (rrctl_recording_check_bytes(recording, &progress, &request->error) ||
	    pick_one_process(recording, request->process, "showing", &options.process,
			     &request->error))
		return -1;
	if (request->extract.path) {
		request->traffic.take = extract_take;
		if (extract_begin(&request->extract))
			return -1;
	}
	if (!request->sent)
		return report_lost_file(recording, options.process, &request->error) ?:
			       rrctl_traffic_read(&request->traffic, recording, options.process);
	options.progress = progress_begin("replaying");
	if (rrctl_traffic_replay(&request->traffic, recording, options, &result))
		return -1;
	return result.divergences ? RRCTL_DIVERGED : 0;
}

static int show(struct request *request, struct rrctl_recording *recording)
{
	int status = gather(request, recording);

	if (status)
		return status;
	if (request->extract.path && extract_commit(&request->extract, &request->traffic))
		return -1;
	progress_clear();
	if (!request->json)
		print_table(request);
	else if (print_as_json(request))
		return -1;
	if (request->extract.path)
		report_files(request);
	return recording->sealed ? 0 : rrctl_source_incomplete(&recording->source, &request->error);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, 'f' },
		{ "sent", no_argument, NULL, 's' },
		{ "process", required_argument, NULL, 'p' },
		{ "raw", no_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		LIVE_OPTION,
		HELP_OPTION,
		{},
	};
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct request request __cleanup(request_deinit) = {
		.extract.error = &request.error,
		.traffic = { .context = &request.extract, .error = &request.error },
	};
	int option, status;

	while ((option = next_option(argc, argv, ":ho:fp:", options)) >= 0) {
		if (option == OPTION_HELP || option == OPTION_BAD)
			return option == OPTION_HELP ? 0 : EXIT_USAGE;
		if (option == OPTION_LIVE)
			request.live = optarg;
		if (option == 'p')
			request.process = optarg;
		if (option == 'o')
			request.extract.path = optarg;
		request.extract.force |= option == 'f';
		request.sent |= option == 's';
		request.raw |= option == 'r';
		request.json |= option == 'j';
	}
	if (request.extract.path && !strcmp(request.extract.path, "-"))
		return usage_error("-o needs a folder");
	status = open_source(argc, argv, request.live, &recording) ?: show(&request, recording);
	return status < 0 ? report_error(&request.error) : status;
}

const struct command io_command = {
	.name = "io",
	.arguments = "[OPTIONS] [FILE]",
	.summary = "List the files and connections that a process used, and extract their bytes",
	.options = LIVE_OPTION_HELP
	"  -p, --process PROCESS  that one, by its pid or name\n"
	"  -o, --output DIR       save what was received from each, in a file of its own\n"
	"      --sent             also what was sent, which takes a replay\n"
	"  -f, --force            replace files that exist\n"
	"      --raw              leave names unescaped\n"
	"      --json             print JSON\n",
	.run = run,
};

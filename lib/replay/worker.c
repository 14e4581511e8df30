// SPDX-License-Identifier: GPL-2.0-or-later
/* worker.c - a process that plays the stints that it is sent, and tells what happened. */
#include "replay/worker.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "util/io.h"

#define PLACES_OF(evidence)                                                                   \
	{                                                                                     \
		&(evidence)->replayed_place, &(evidence)->recorded_place, &(evidence)->memory \
	}

/* Only in a worker. */
static struct {
	int socket;
	struct rrctl_buffer message;
	struct rrctl_player player;
	struct rrctl_report report;
} self;

/* Leaves no tracee for others to reap. */
static void __attribute__((__noreturn__)) quit(int signal __attribute__((__unused__)))
{
	pid_t tracee = self.player.replayer.tracee.pid;

	if (tracee > 0 && !kill(tracee, SIGKILL))
		waitpid(tracee, NULL, 0);
	_exit(EXIT_FAILURE);
}

static void add(const void *data, size_t size)
{
	struct rrctl_error ignored;

	if (size && rrctl_buffer_append(&self.message, data, size, &ignored))
		quit(0);
}

static void begin(struct rrctl_message head)
{
	self.message.size = 0;
	add(&head, sizeof(head));
}

static void finish(void)
{
	struct rrctl_message *head = self.message.data;

	head->size = self.message.size - sizeof(*head);
	if (rrctl_write_all(self.socket, head, self.message.size))
		quit(0);
}

static int send_output(void *context __attribute__((__unused__)), uint64_t order_ns,
		       enum rrctl_stream stream, const void *data, size_t size,
		       struct rrctl_error *error __attribute__((__unused__)))
{
	begin((struct rrctl_message){ RRCTL_MESSAGE_OUTPUT, stream, .value = order_ns });
	add(data, size);
	finish();
	return 0;
}

static void send_progress(void *context __attribute__((__unused__)), uint64_t events)
{
	begin((struct rrctl_message){ RRCTL_MESSAGE_PROGRESS, .value = events });
	finish();
}

static void send_report(void)
{
	struct rrctl_place *places[] = PLACES_OF(&self.report.verdict.divergence.evidence);

	begin((struct rrctl_message){ .type = RRCTL_MESSAGE_VERDICT });
	add(&self.report, sizeof(self.report));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (places[i]->file)
			add(places[i]->file, strlen(places[i]->file) + 1);
	}
	finish();
}

/* Its paths lead into the message's @body. */
void rrctl_report_unpack(struct rrctl_report *report, const void *body)
{
	struct rrctl_place *places[] = PLACES_OF(&report->verdict.divergence.evidence);
	const char *path = body + sizeof(*report);

	memcpy(report, body, sizeof(*report));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (places[i]->file) {
			places[i]->file = path;
			path += strlen(path) + 1;
		}
	}
}

/* Returns whether the replay goes on. */
static bool play(struct rrctl_recording *recording, size_t index)
{
	struct rrctl_report *report = &self.report;
	struct rrctl_epoch_entry epoch;

	report->verdict = (struct rrctl_verdict){};
	report->failed = rrctl_recording_entry(recording, index, &epoch, &report->error) ||
			 rrctl_player_play(&self.player, &epoch, &report->verdict);
	send_report();
	return !report->failed ||
	       (report->error.status == RRCTL_DIVERGED && self.player.options.keep_going);
}

static bool play_stint(struct rrctl_recording *recording, const struct rrctl_stint *stint)
{
	self.player.reached = 0;
	for (size_t i = stint->first_epoch; i < stint->end_epoch; i++) {
		if (!play(recording, i))
			return false;
	}
	/* Others may need the memory. If this fails, so will the next stint. */
	rrctl_restore_drop_data(&self.player.replayer);
	begin((struct rrctl_message){ .type = RRCTL_MESSAGE_IDLE });
	finish();
	return true;
}

static void work(struct rrctl_recording *recording, const struct rrctl_replay_options *options)
{
	struct rrctl_audience audience = { .output = options->output ? send_output : NULL,
					   .progress = send_progress };
	struct rrctl_stint stint;

	if (rrctl_player_init(&self.player, recording, options, audience, &self.report.error)) {
		self.report.failed = true;
		send_report();
		return;
	}
	while (recv(self.socket, &stint, sizeof(stint), MSG_WAITALL) == sizeof(stint) &&
	       play_stint(recording, &stint))
		;
}

/* The terminal's signals are for the parent, and a worker dies with that. */
static void take_signals(pid_t parent)
{
	sigset_t none;

	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGTERM, quit);
	sigemptyset(&none);
	if (sigprocmask(SIG_SETMASK, &none, NULL) || prctl(PR_SET_PDEATHSIG, SIGKILL) ||
	    getppid() != parent)
		quit(0);
}

/* Returns whether it could. */
bool rrctl_worker_start(struct rrctl_worker *worker, struct rrctl_recording *recording,
			const struct rrctl_replay_options *options)
{
	pid_t parent = getpid();
	sigset_t all, before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;
	/* Or SIGTERM could be lost, if it is ignored here. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	*worker = (struct rrctl_worker){ fork(), ends[0] };
	if (!worker->pid) {
		close(ends[0]);
		self.socket = ends[1];
		take_signals(parent);
		work(recording, options);
		quit(0);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (worker->pid < 0)
		close(ends[0]);
	return worker->pid > 0;
}

/* Returns the signal that had killed it, or 0. It may have been stopped before. */
int rrctl_worker_stop(struct rrctl_worker *worker)
{
	int status = 0;

	if (worker->pid <= 0)
		return 0;
	kill(worker->pid, SIGTERM);
	kill(worker->pid, SIGCONT);
	while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
		;
	close(worker->socket);
	*worker = (struct rrctl_worker){ .socket = -1 };
	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

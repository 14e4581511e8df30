// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * crew.c - hands stints to workers, and passes on what they tell in the order of a single player.
 *
 * What they tell too early waits in their stint's inbox. When too much does, only the worker of
 * the current stint is listened to, and the others come to a halt at their sockets.
 */
#include "replay/crew.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "replay/headroom.h"
#include "replay/worker.h"

#define HELD_BYTES_MAX (32 << 20)
#define READ_BYTES (64 << 10)
#define AUTO_JOBS_MAX 8
#define AUTO_STINT_NS (NS_PER_SECOND / 2)

struct inbox {
	struct rrctl_buffer messages;
	size_t taken;	  /* so much of them has been passed on */
	size_t whole;	  /* and so much has arrived in whole ones */
	bool is_orphaned; /* its worker has ended */
	int signal;	  /* by which */
};

struct seat {
	struct rrctl_worker worker;
	struct inbox *inbox; /* NULL while it is idle */
	uint64_t memory_bytes;
};

struct rrctl_crew {
	struct rrctl_recording *recording;
	struct rrctl_audience audience;
	struct rrctl_error *error;
	struct rrctl_buffer stints;
	struct inbox *inboxes; /* one for each */
	size_t current;	       /* the stint whose turn it is */
	size_t next;	       /* the first that nobody has been given */
	uint64_t next_bytes;   /* of memory for that, or 0 if not yet known */
	uint64_t spare_bytes;  /* for all at once */
	size_t held_bytes;
	uint64_t reached; /* as in a player */
	struct rrctl_evidence past;
	size_t nr_seats;
	struct seat seats[RRCTL_JOBS_MAX];
};

static size_t count_stints(const struct rrctl_crew *crew)
{
	return rrctl_buffer_count(&crew->stints, struct rrctl_stint);
}

static unsigned int count_jobs(const struct rrctl_replay_options *options)
{
	cpu_set_t cpus;

	if (options->observer || options->host)
		return 1;
	if (options->jobs != RRCTL_JOBS_AUTO)
		return min_u64(options->jobs, RRCTL_JOBS_MAX);
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return AUTO_JOBS_MAX;
	return min_u64(CPU_COUNT(&cpus), AUTO_JOBS_MAX);
}

static int hire(struct rrctl_crew *crew, const struct rrctl_replay_options *options,
		const struct rrctl_buffer *turns, unsigned int jobs)
{
	if (rrctl_stints_cut(&crew->stints, turns, crew->recording, jobs,
			     options->jobs == RRCTL_JOBS_AUTO ? AUTO_STINT_NS : 0, crew->error))
		return -1;
	if (count_stints(crew) < 2)
		return 0;
	crew->inboxes = calloc(count_stints(crew), sizeof(*crew->inboxes));
	if (!crew->inboxes)
		return rrctl_fail_memory(crew->error);
	/* A process can be larger between its checkpoints. */
	crew->spare_bytes = min_u64(rrctl_headroom_bytes(), rrctl_headroom_cgroup_bytes()) / 2;
	while (crew->nr_seats < min_u64(jobs, count_stints(crew)) &&
	       rrctl_worker_start(&crew->seats[crew->nr_seats].worker, crew->recording, options))
		crew->nr_seats++;
	return 0;
}

int rrctl_crew_create(struct rrctl_crew **crew, struct rrctl_recording *recording,
		      const struct rrctl_replay_options *options, const struct rrctl_buffer *turns,
		      struct rrctl_audience audience, struct rrctl_error *error)
{
	unsigned int jobs = count_jobs(options);
	int failed;

	*crew = NULL;
	if (jobs < 2)
		return 0;
	*crew = calloc(1, sizeof(**crew));
	if (!*crew)
		return rrctl_fail_memory(error);
	(*crew)->recording = recording;
	(*crew)->audience = audience;
	(*crew)->error = error;
	failed = hire(*crew, options, turns, jobs);
	if (failed || (*crew)->nr_seats < 2)
		rrctl_crew_destroy(TAKE(*crew));
	return failed;
}

void rrctl_crew_destroy(struct rrctl_crew *crew)
{
	if (!crew)
		return;
	for (size_t i = 0; i < crew->nr_seats; i++)
		rrctl_worker_stop(&crew->seats[i].worker);
	for (size_t i = crew->current; i < crew->next; i++)
		rrctl_buffer_deinit(&crew->inboxes[i].messages);
	free(crew->inboxes);
	rrctl_buffer_deinit(&crew->stints);
	free(crew);
}

/* One that runs alone always has room, as it would with a single player. */
static bool has_room(struct rrctl_crew *crew, const struct rrctl_stint *stint)
{
	uint64_t used = 0;

	for (size_t i = 0; i < crew->nr_seats; i++)
		used += crew->seats[i].inbox ? crew->seats[i].memory_bytes : 0;
	if (!crew->next_bytes)
		crew->next_bytes =
			rrctl_stint_memory_bytes(stint, crew->recording) + RRCTL_WORKER_BYTES;
	return !used || used + crew->next_bytes <= crew->spare_bytes;
}

static void hand_out(struct rrctl_crew *crew)
{
	for (size_t i = 0; i < crew->nr_seats && crew->next < count_stints(crew); i++) {
		const struct rrctl_stint *stint =
			(struct rrctl_stint *)crew->stints.data + crew->next;
		struct seat *seat = &crew->seats[i];

		if (seat->inbox || !seat->worker.pid)
			continue;
		if (!has_room(crew, stint))
			return;
		seat->inbox = &crew->inboxes[crew->next++];
		seat->memory_bytes = crew->next_bytes;
		crew->next_bytes = 0;
		/* If it has ended, that shows when it is listened to. */
		send(seat->worker.socket, stint, sizeof(*stint), MSG_NOSIGNAL);
	}
}

static struct rrctl_message head_at(const struct inbox *inbox, size_t at)
{
	struct rrctl_message head;

	memcpy(&head, inbox->messages.data + at, sizeof(head));
	return head;
}

static void find_whole_messages(struct seat *seat)
{
	struct inbox *inbox = seat->inbox;

	while (inbox->messages.size - inbox->whole >= sizeof(struct rrctl_message)) {
		struct rrctl_message head = head_at(inbox, inbox->whole);

		if (inbox->messages.size - inbox->whole < sizeof(head) + head.size)
			return;
		inbox->whole += sizeof(head) + head.size;
		if (head.type == RRCTL_MESSAGE_IDLE)
			seat->inbox = NULL;
	}
}

static int receive(struct rrctl_crew *crew, struct seat *seat)
{
	struct inbox *inbox = seat->inbox;
	char bytes[READ_BYTES];
	ssize_t size = read(seat->worker.socket, bytes, sizeof(bytes));

	if (size < 0 && errno == EINTR)
		return 0;
	if (size <= 0) {
		inbox->is_orphaned = true;
		inbox->signal = rrctl_worker_stop(&seat->worker);
		seat->inbox = NULL;
		return 0;
	}
	if (rrctl_buffer_append(&inbox->messages, bytes, size, crew->error))
		return -1;
	crew->held_bytes += size;
	find_whole_messages(seat);
	return 0;
}

static int listen_once(struct rrctl_crew *crew)
{
	struct pollfd sockets[RRCTL_JOBS_MAX];

	hand_out(crew);
	for (size_t i = 0; i < crew->nr_seats; i++) {
		const struct seat *seat = &crew->seats[i];
		bool is_heard = seat->inbox == &crew->inboxes[crew->current] ||
				(seat->inbox && crew->held_bytes < HELD_BYTES_MAX);

		sockets[i] =
			(struct pollfd){ is_heard ? seat->worker.socket : -1, .events = POLLIN };
	}
	if (poll(sockets, crew->nr_seats, -1) < 0)
		return errno == EINTR ? 0 : rrctl_fail(crew->error, "cannot wait for replay: %m");
	for (size_t i = 0; i < crew->nr_seats; i++) {
		if (sockets[i].revents && crew->seats[i].inbox && receive(crew, &crew->seats[i]))
			return -1;
	}
	return 0;
}

/* Returns its body, which lasts until the next, or NULL. */
static const void *take_message(struct rrctl_crew *crew, struct rrctl_message *head)
{
	struct inbox *inbox = &crew->inboxes[crew->current];

	if (inbox->taken && inbox->taken == inbox->whole) {
		rrctl_buffer_remove(&inbox->messages, 0, inbox->taken);
		inbox->taken = 0;
		inbox->whole = 0;
	}
	while (inbox->taken == inbox->whole) {
		if (inbox->is_orphaned) {
			rrctl_error_set(crew->error, RRCTL_FAILED,
					"the replaying process was killed: %s",
					strsignal(inbox->signal ?: SIGTERM));
			return NULL;
		}
		if (listen_once(crew))
			return NULL;
	}
	*head = head_at(inbox, inbox->taken);
	inbox->taken += sizeof(*head) + head->size;
	crew->held_bytes -= sizeof(*head) + head->size;
	return inbox->messages.data + inbox->taken - head->size;
}

static int conclude(struct rrctl_crew *crew, const struct rrctl_epoch_entry *epoch,
		    const void *body, struct rrctl_verdict *verdict)
{
	struct rrctl_report report;

	rrctl_report_unpack(&report, body);
	*verdict = report.verdict;
	if (crew->reached && crew->reached == epoch->start)
		rrctl_evidence_add_earlier(&verdict->divergence.evidence, &crew->past);
	crew->past = verdict->divergence.evidence;
	crew->reached = report.failed ? 0 : epoch->end;
	if (!report.failed)
		return 0;
	*crew->error = report.error;
	return -1;
}

int rrctl_crew_play(struct rrctl_crew *crew, const struct rrctl_epoch_entry *epoch,
		    struct rrctl_verdict *verdict)
{
	const struct rrctl_audience *audience = &crew->audience;
	struct rrctl_message head;
	const void *body;

	*verdict = (struct rrctl_verdict){};
	while ((body = take_message(crew, &head))) {
		switch (head.type) {
		case RRCTL_MESSAGE_OUTPUT:
			if (audience->output(audience->context, head.value, head.stream, body,
					     head.size, crew->error))
				return -1;
			break;
		case RRCTL_MESSAGE_PROGRESS:
			audience->progress(audience->context, head.value);
			break;
		case RRCTL_MESSAGE_VERDICT:
			return conclude(crew, epoch, body, verdict);
		default:
			rrctl_buffer_deinit(&crew->inboxes[crew->current++].messages);
		}
	}
	return -1;
}

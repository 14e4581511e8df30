/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CALLS_TRAFFIC_H
#define RRCTL_CALLS_TRAFFIC_H

#include "calls/walk.h"
#include "replay/replay.h"

#define RRCTL_CHANNEL_FDS 8
#define RRCTL_CHANNEL_PEERS 64

enum rrctl_direction {
	RRCTL_RECEIVED,
	RRCTL_SENT,
	RRCTL_NR_DIRECTIONS
};

/* A file, pipe or socket that a process used, through any number of descriptors. */
struct rrctl_channel {
	size_t number;			 /* from 1, by first use */
	struct rrctl_portrait *portrait; /* the fullest; NULL if the recording has none */
	uint64_t first_event;
	uint64_t first_utc_ns;
	uint64_t last_utc_ns;
	int fds[RRCTL_CHANNEL_FDS]; /* the first few */
	size_t nr_fds;
	struct rrctl_buffer peers; /* of struct rrctl_endpoint: likewise */
	bool is_mapped;
	bool is_listening;
	struct rrctl_flow {
		uint64_t bytes;	    /* as the calls counted them */
		uint64_t extracted; /* those that the recording yields */
	} flows[RRCTL_NR_DIRECTIONS];
	struct rrctl_channel *next; /* with the same hash */
};

/* Adds up one process's calls by what they were made on. */
struct rrctl_traffic {
	/* Gets the bytes in order, unless it is NULL. Returns 0, or -1 after filling in the error. */
	int (*take)(void *context, const struct rrctl_channel *channel,
		    enum rrctl_direction direction, const void *data, size_t size);
	void *context;
	struct rrctl_error *error;

	/* The rest begins as zero. */
	struct rrctl_buffer channels; /* of pointers */
	struct rrctl_table by_identity;
	struct rrctl_table by_fd; /* those without a portrait, while they are open */
	struct rrctl_buffer window;
};

void rrctl_traffic_deinit(struct rrctl_traffic *traffic);

/* Runs nothing, and so extracts only what was received. */
int rrctl_traffic_read(struct rrctl_traffic *traffic, struct rrctl_recording *recording,
		       const struct rrctl_process *process);
/* Extracts both directions. @options names the process, and has no observer. In sent.c. */
int rrctl_traffic_replay(struct rrctl_traffic *traffic, struct rrctl_recording *recording,
			 struct rrctl_replay_options options, struct rrctl_replay_result *result);

/* For those two. */
int rrctl_traffic_meet(void *traffic, const struct rrctl_event *event);
struct rrctl_channel *rrctl_traffic_channel(struct rrctl_traffic *traffic,
					    const struct rrctl_event *event, int fd,
					    struct rrctl_portrait *portrait);
int rrctl_traffic_yield(struct rrctl_traffic *traffic, struct rrctl_channel *channel,
			enum rrctl_direction direction, const void *data, size_t size);

static inline size_t rrctl_traffic_count(const struct rrctl_traffic *traffic)
{
	return rrctl_buffer_count(&traffic->channels, void *);
}

static inline struct rrctl_channel *rrctl_traffic_at(const struct rrctl_traffic *traffic,
						     size_t index)
{
	return ((struct rrctl_channel **)traffic->channels.data)[index];
}

#endif /* RRCTL_CALLS_TRAFFIC_H */

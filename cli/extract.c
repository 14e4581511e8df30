// SPDX-License-Identifier: GPL-2.0-or-later
#include "extract.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#define LABEL_MAX 80

struct path {
	char text[PATH_MAX + sizeof(struct file_name) + 1];
};

struct file_name extract_name(const struct rrctl_channel *channel, enum rrctl_direction direction)
{
	const struct rrctl_portrait *portrait = channel->portrait;
	const struct rrctl_endpoint *peer = channel->peers.size ? channel->peers.data : NULL;
	char label[LABEL_MAX + 1];
	struct file_name name;

	if (portrait)
		snprintf(label, sizeof(label), "%s%s%s", basename(portrait->name), peer ? "-" : "",
			 peer ? basename(peer->text) : "");
	else
		snprintf(label, sizeof(label), "fd%d", channel->fds[0]);
	for (char *next = label; *next; next++) {
		bool is_inner_dot = *next == '.' && next[1] && next[1] != '.';

		if (!isalnum((unsigned char)*next) && *next != '-' && !is_inner_dot)
			*next = '_';
	}
	snprintf(name.text, sizeof(name.text), "%04zu-%s.%s", channel->number, label,
		 direction == RRCTL_SENT ? "sent" : "received");
	return name;
}

static size_t draft_number(const struct rrctl_channel *channel, enum rrctl_direction direction)
{
	return channel->number * RRCTL_NR_DIRECTIONS + direction;
}

static struct path draft_path(const struct extract *extract, size_t number)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%zu", extract->drafts, number);
	return path;
}

int extract_begin(struct extract *extract)
{
	char *drafts __cleanup_free = NULL;

	extract->made_folder = !mkdir(extract->path, 0700);
	if (!extract->made_folder && errno != EEXIST)
		return rrctl_fail(extract->error, "cannot create %s: %m", extract->path);
	if (asprintf(&drafts, "%s/.rrctl-XXXXXX", extract->path) < 0) {
		drafts = NULL;
		return rrctl_fail_memory(extract->error);
	}
	if (!mkdtemp(drafts))
		return rrctl_fail(extract->error, "cannot write in %s: %m", extract->path);
	extract->drafts = TAKE(drafts);
	return 0;
}

void extract_deinit(struct extract *extract)
{
	if (extract->file)
		fclose(extract->file);
	for (size_t i = 1; i <= extract->highest; i++)
		unlink(draft_path(extract, i).text);
	if (extract->drafts)
		rmdir(extract->drafts);
	if (extract->made_folder)
		rmdir(extract->path);
	free(extract->drafts);
}

static int cannot_write(struct extract *extract)
{
	return rrctl_fail(extract->error, "cannot write in %s: %m", extract->path);
}

static int close_draft(struct extract *extract)
{
	return extract->file && fclose(TAKE(extract->file)) ? cannot_write(extract) : 0;
}

/* One is open at a time, since a server has more connections than we may have descriptors. */
int extract_take(void *context, const struct rrctl_channel *channel, enum rrctl_direction direction,
		 const void *data, size_t size)
{
	size_t number = draft_number(channel, direction);
	struct extract *extract = context;

	if (number != extract->open) {
		int fd;

		if (close_draft(extract))
			return -1;
		extract->open = number;
		extract->highest = max_u64(extract->highest, number);
		fd = open(draft_path(extract, number).text,
			  O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
		extract->file = fd < 0 ? NULL : fdopen(fd, "a");
		if (!extract->file) {
			cleanup_close(&fd);
			return cannot_write(extract);
		}
	}
	return fwrite(data, 1, size, extract->file) == size ? 0 : cannot_write(extract);
}

static int place(struct extract *extract, const struct rrctl_channel *channel,
		 enum rrctl_direction direction, bool only_checks)
{
	struct stat status;
	struct path path;

	if (!channel->flows[direction].extracted)
		return 0;
	snprintf(path.text, sizeof(path.text), "%s/%s", extract->path,
		 extract_name(channel, direction).text);
	if (!only_checks) {
		if (rename(draft_path(extract, draft_number(channel, direction)).text, path.text))
			return rrctl_fail(extract->error, "cannot create %s: %m", path.text);
	} else if (!extract->force && !lstat(path.text, &status)) {
		rrctl_error_set(extract->error, RRCTL_FAILED, "%s already exists", path.text);
		rrctl_error_hint(extract->error, "use --force to replace it");
		return -1;
	}
	return 0;
}

static int place_all(struct extract *extract, const struct rrctl_traffic *traffic, bool only_checks)
{
	for (size_t i = 0; i < rrctl_traffic_count(traffic); i++) {
		if (place(extract, rrctl_traffic_at(traffic, i), RRCTL_RECEIVED, only_checks) ||
		    place(extract, rrctl_traffic_at(traffic, i), RRCTL_SENT, only_checks))
			return -1;
	}
	return 0;
}

int extract_commit(struct extract *extract, const struct rrctl_traffic *traffic)
{
	if (close_draft(extract) || place_all(extract, traffic, true) ||
	    place_all(extract, traffic, false))
		return -1;
	extract->highest = 0;
	extract->made_folder = false;
	return 0;
}

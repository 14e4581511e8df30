// SPDX-License-Identifier: GPL-2.0-or-later
/* stopper FILE: records cat through the public library, and stops that from another thread. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>

#include "util/error.h"

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

static struct rrctl_recorder *recorder;
static int input[2], output[2];

static void check_echo(void)
{
	char byte;

	CHECK(write(input[1], "x", 1) == 1 && read(output[0], &byte, 1) == 1);
}

static void *stop(void *unused)
{
	struct rrctl_error error;
	size_t count;

	check_echo();
	CHECK(!rrctl_recorder_running(recorder, &count, &error) && count == 1);
	CHECK(!rrctl_recorder_stop(recorder, &error));
	return unused;
}

/* It execs once it has read a byte. */
static pid_t start_cat(void)
{
	char byte;
	pid_t pid;

	CHECK(!pipe2(input, O_CLOEXEC) && !pipe2(output, O_CLOEXEC));
	pid = fork();
	if (pid)
		return pid;
	dup2(input[0], STDIN_FILENO);
	dup2(output[1], STDOUT_FILENO);
	closefrom(3);
	CHECK(read(STDIN_FILENO, &byte, 1) == 1);
	execlp("cat", "cat", NULL);
	err(1, "cat");
}

int main(int argc, char **argv)
{
	struct rrctl_record_options options = { .size = sizeof(options), .flags = BIT(63) };
	int fd = open(argv[argc - 1], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), status;
	pid_t pid = start_cat();
	struct rrctl_error error;
	pthread_t thread;
	size_t count;

	recorder = rrctl_recorder_create(&error);
	CHECK(recorder && rrctl_recorder_stop(recorder, &error));
	CHECK(rrctl_recorder_start(recorder, pid, &options, &error) &&
	      strstr(error.message, "newer"));
	/* As from a program that was built before there were flags. */
	options.size = offsetof(struct rrctl_record_options, flags);
	CHECK(!rrctl_recorder_start(recorder, pid, &options, &error));
	CHECK(write(input[1], "", 1) == 1 && !pthread_create(&thread, NULL, stop, NULL));
	CHECK(!rrctl_recorder_save(recorder, fd, "the file", NULL, &error));
	CHECK(!pthread_join(thread, NULL));
	CHECK(!rrctl_recorder_running(recorder, &count, &error) && !count);
	rrctl_recorder_destroy(recorder);

	check_echo();
	close(input[1]);
	CHECK(waitpid(pid, &status, 0) == pid && !status);
	return 0;
}

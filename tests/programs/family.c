// SPDX-License-Identifier: GPL-2.0-or-later
/* Has children by fork and by vfork, fails to exec, and then execs from its second thread. */
#include <spawn.h>

#include "subject.h"

static void *replace(void *program)
{
	execl("/nonexistent", "nothing", NULL);
	CHECK(errno == ENOENT);
	execl(program, program, "again", NULL);
	abort();
}

int main(int argc, char **argv)
{
	pid_t child;
	int status;

	if (argc > 1) {
		printf("replaced: %lx\n", random_word());
		return 0;
	}
	child = fork();
	if (!child)
		_exit(random_word() % 100);
	CHECK(waitpid(child, &status, 0) == child);
	CHECK(posix_spawn(&child, "/nonexistent", NULL, NULL, argv, environ) == ENOENT);
	printf("the child exited with %d\n", WEXITSTATUS(status));
	fflush(stdout);
	pthread_join(start_thread(replace, argv[0]), NULL);
	return 1;
}

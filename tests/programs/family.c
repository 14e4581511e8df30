// SPDX-License-Identifier: GPL-2.0-or-later
/* Has a child in every way, and each prints what only a recording of it can know. */
#include <linux/sched.h>
#include <spawn.h>

#include "subject.h"

static char *program;
static volatile uint64_t from_child;

static int speak(const char *who)
{
	return dprintf(STDOUT_FILENO, "%s %lx\n", who, random_word()) < 0;
}

static void by_fork(void)
{
	pid_t child = fork();

	if (!child) {
		child = fork();
		if (!child)
			_exit(speak("grandchild"));
		await_success(child);
		_exit(speak("fork"));
	}
	await_success(child);
}

/* NOLINTBEGIN(clang-analyzer-*fork): the child's store into its parent is the point. */
static void by_vfork(void)
{
	pid_t child = vfork();

	if (!child) {
		from_child = random_word() | 1;
		execl(program, program, "vfork", NULL);
		_exit(1);
	}
	CHECK(from_child);
	await_success(child);
}
/* NOLINTEND(clang-analyzer-*fork) */

static void by_spawn(void)
{
	char *const arguments[] = { program, "posix_spawn", NULL };
	pid_t child;

	CHECK(posix_spawn(&child, "/nonexistent", NULL, NULL, arguments, environ) == ENOENT);
	CHECK(!posix_spawn(&child, program, NULL, NULL, arguments, environ));
	await_success(child);
}

static void by_clone3(void)
{
	pid_t child, in_parent = 0, in_child = 0;
	int pidfd = -1;
	struct clone_args arguments = {
		.flags = CLONE_PIDFD | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID,
		.pidfd = (uintptr_t)&pidfd,
		.parent_tid = (uintptr_t)&in_parent,
		.child_tid = (uintptr_t)&in_child,
		.exit_signal = SIGCHLD,
	};
	siginfo_t info;

	child = syscall(SYS_clone3, &arguments, sizeof(arguments));
	if (!child)
		_exit(in_child != getpid() || speak("clone3"));
	CHECK(child > 0 && in_parent == child && !in_child);
	CHECK(!waitid(P_PIDFD, pidfd, &info, WEXITED) && info.si_pid == child && !info.si_status);
}

static int share_memory(void *unused)
{
	(void)unused;
	from_child = random_word() | 1;
	while (from_child)
		;
	return speak("CLONE_VM");
}

/* No thread, and yet it runs in this address space at the same time as its parent. */
static void by_clone_vm(void)
{
	pid_t child;

	from_child = 0;
	child = clone(share_memory, map_pages(16) + 16 * PAGE, CLONE_VM | SIGCHLD, NULL);
	CHECK(child > 0);
	while (!from_child)
		;
	from_child = 0;
	await_success(child);
}

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

static void *replace(void *next)
{
	execl("/nonexistent", "nothing", NULL);
	CHECK(errno == ENOENT);
	execl(program, program, next, NULL);
	abort();
}

static void *replace_after(void *first)
{
	CHECK(!pthread_join(*(pthread_t *)first, NULL));
	return replace("leaderless");
}

int main(int argc, char **argv)
{
	static pthread_t first;

	program = argv[0];
	if (argc > 1) {
		CHECK(!speak(argv[1]));
		if (strcmp(argv[1], "exec"))
			return 0;
		first = pthread_self();
		start_thread(replace_after, &first);
		pthread_exit(NULL);
	}
	by_fork();
	by_vfork();
	by_spawn();
	by_clone3();
	by_clone_vm();
	start_thread(sleep_for_ever, NULL);
	pthread_join(start_thread(replace, "exec"), NULL);
	return 1;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* with-pid PID COMMAND...: runs it under that pid. With ns_last_pid, another fork could take it. */
#include <err.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	pid_t pid = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	struct clone_args request = { .exit_signal = SIGCHLD,
				      .set_tid = (uintptr_t)&pid,
				      .set_tid_size = 1 };
	long child = syscall(SYS_clone3, &request, sizeof(request));
	int status;

	if (child < 0)
		err(125, "cannot make process %d", pid);
	if (!child) {
		execvp(argv[2], argv + 2);
		err(127, "cannot run %s", argv[2]);
	}
	if (wait(&status) < 0)
		err(125, "cannot wait for process %d", pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

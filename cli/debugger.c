// SPDX-License-Identifier: GPL-2.0-or-later
/* debugger.c - brings gdb and the server together: it starts one, or waits for one on loopback. */
#include "debugger.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <spawn.h>
#include <sys/pidfd.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "report.h"
#include "text.h"

#define OWN_ARGUMENTS 8

volatile sig_atomic_t debugger_is_interrupted;

/* A terminal sends it to gdb too, but an editor only to the process that it has started. */
static void note_interrupt(int signal __attribute__((__unused__)), siginfo_t *info,
			   void *context __attribute__((__unused__)))
{
	if (info->si_code != SI_KERNEL)
		debugger_is_interrupted = true;
}

static int listen_at(const void *address, socklen_t size)
{
	int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC,
			0);

	if (fd < 0 || (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
		       !bind(fd, address, size) && !listen(fd, 1)))
		return fd;
	close(fd);
	return -1;
}

static pid_t start(const struct debugger *debugger, struct rrctl_server *server, const char *socket,
		   struct rrctl_error *error)
{
	const char **words __cleanup_free = NULL;
	const char *executable = rrctl_server_executable(server);
	char target[sizeof(struct sockaddr_un) + 16];
	size_t count = 0, used = 0;
	pid_t pid;

	while (debugger->arguments[count])
		count++;
	words = calloc(OWN_ARGUMENTS + count + 1, sizeof(*words));
	if (!words)
		return rrctl_fail_memory(error);
	snprintf(target, sizeof(target), "target remote %s", socket);
	words[used++] = debugger->program;
	words[used++] = "-q";
	words[used++] = "-x";
	words[used++] = rrctl_server_commands(server);
	words[used++] = "-ex";
	words[used++] = target;
	if (executable) {
		words[used++] = "-se";
		words[used++] = executable;
	}
	memcpy(words + used, debugger->arguments, count * sizeof(*words));
	errno = posix_spawnp(&pid, words[0], NULL, NULL, (char **)words, environ);
	if (!errno)
		return pid;
	rrctl_error_set(error, RRCTL_UNSUPPORTED, "cannot run %s: %m", words[0]);
	rrctl_error_hint(error, "install it with 'apt install gdb', or name another with -d");
	return -1;
}

/* gdb may disconnect and connect again, or never connect. */
static int serve_until_exit(struct rrctl_server *server, int listener, pid_t gdb,
			    struct rrctl_error *error)
{
	int pidfd __cleanup_close = pidfd_open(gdb, 0);
	struct pollfd waited[] = { { listener, POLLIN, 0 }, { pidfd, POLLIN, 0 } };

	if (pidfd < 0)
		return rrctl_fail(error, "cannot wait for the debugger: %m");
	while (poll(waited, ARRAY_SIZE(waited), -1) < 0 ? errno == EINTR : !waited[1].revents) {
		int fd __cleanup_close =
			waited[0].revents ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;

		waited[0].revents = 0;
		if (fd >= 0 && rrctl_server_run(server, fd))
			return -1;
	}
	return 0;
}

int debugger_run(const struct debugger *debugger, struct rrctl_server *server,
		 struct rrctl_error *error)
{
	int listener __cleanup_close = -1;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int failed, status = 0;
	pid_t gdb;

	errno = ENAMETOOLONG;
	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket",
			     debugger->folder) < sizeof(address.sun_path))
		listener = listen_at(&address, sizeof(address));
	if (listener < 0) {
		rrctl_error_set(error, RRCTL_FAILED, "cannot listen in %s: %m", debugger->folder);
		rrctl_error_hint(error, "name another folder in TMPDIR");
		return -1;
	}
	sigaction(SIGINT,
		  &(struct sigaction){ .sa_sigaction = note_interrupt,
				       .sa_flags = SA_RESTART | SA_SIGINFO },
		  NULL);
	gdb = start(debugger, server, address.sun_path, error);
	if (gdb < 0)
		return -1;
	failed = serve_until_exit(server, listener, gdb, error);
	if (failed)
		kill(gdb, SIGTERM);
	waitpid(gdb, &status, 0);
	return failed ?: !WIFEXITED(status) || WEXITSTATUS(status) ? RRCTL_FAILED : 0;
}

/* A recording holds a process's secrets, and any user of this machine can connect to loopback. */
static bool is_own_user(const struct sockaddr_in *peer, const struct sockaddr_in *own)
{
	FILE *table = fopen("/proc/net/tcp", "re");
	char wanted[32], line[256];
	bool is_own = false;

	snprintf(wanted, sizeof(wanted), "%08X:%04X %08X:%04X 01 ", peer->sin_addr.s_addr,
		 ntohs(peer->sin_port), own->sin_addr.s_addr, ntohs(own->sin_port));
	while (table && !is_own && fgets(line, sizeof(line), table)) {
		char *field = strstr(line, wanted);

		/* The owner comes after the addresses, the state, the queues and two timers. */
		for (int i = 0; field && i < 6; i++)
			field = strchr(field + strspn(field, " "), ' ');
		is_own = field &&
			 (!strtoul(field, NULL, 10) || strtoul(field, NULL, 10) == geteuid());
	}
	if (table)
		fclose(table);
	return is_own;
}

static void announce(const struct debugger *debugger, struct rrctl_server *server, int port)
{
	const char *executable = rrctl_server_executable(server) ?: "";

	report("listening on 127.0.0.1:%d; connect with:", port);
	print_shell_word(stderr, debugger->program);
	fputs(" -x ", stderr);
	print_shell_word(stderr, rrctl_server_commands(server));
	fprintf(stderr, " -ex 'target remote 127.0.0.1:%d' ", port);
	if (*executable)
		print_shell_word(stderr, executable);
	fputc('\n', stderr);
	puts(executable);
	fflush(stdout);
}

int debugger_await(const struct debugger *debugger, struct rrctl_server *server,
		   struct rrctl_error *error)
{
	int listener __cleanup_close = -1;
	struct sockaddr_in own = { .sin_family = AF_INET,
				   .sin_port = htons(debugger->port),
				   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(own);

	listener = listen_at(&own, size);
	if (listener < 0 || getsockname(listener, &own, &size)) {
		rrctl_error_set(error, RRCTL_FAILED, "cannot listen on port %d: %m",
				debugger->port);
		rrctl_error_hint(error, "with -s 0 it takes a port that is free");
		return -1;
	}
	announce(debugger, server, ntohs(own.sin_port));
	for (bool has_served = false; !has_served || debugger->keeps_listening;) {
		int fd __cleanup_close = -1;
		struct sockaddr_in peer = {};

		fd = accept4(listener, &peer, &size, SOCK_CLOEXEC);
		if (fd < 0 && errno != ECONNABORTED)
			return rrctl_fail(error, "cannot accept a connection: %m");
		if (fd < 0 || !is_own_user(&peer, &own)) {
			report("refused a connection that is not this user's");
			continue;
		}
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		if (rrctl_server_run(server, fd))
			return -1;
		has_served = rrctl_server_was_greeted(server);
	}
	return 0;
}

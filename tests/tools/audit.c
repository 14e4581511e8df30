// SPDX-License-Identifier: GPL-2.0-or-later
/* audit COMMAND...: prints the audit records of the module, and of each write() by COMMAND. */
#include <err.h>
#include <linux/audit.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "util/base.h"

#define LAST_WORD "rrctl-test-done"

static int audit;

static void request(int type, const void *body, size_t size)
{
	struct nlmsghdr header = { NLMSG_LENGTH(size), type, NLM_F_REQUEST, 0, 0 };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body, size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };

	if (sendmsg(audit, &message, 0) < 0)
		err(1, "audit message %d", type);
}

static void set_listener(pid_t pid)
{
	struct audit_status status = {
		.mask = AUDIT_STATUS_ENABLED | AUDIT_STATUS_PID,
		.enabled = !!pid,
		.pid = pid,
	};

	request(AUDIT_SET, &status, sizeof(status));
}

/* Records come in order, so ours follows all of the command's. */
static void print_records(void)
{
	char message[16384];
	ssize_t size;

	request(AUDIT_USER, LAST_WORD, sizeof(LAST_WORD));
	while ((size = recv(audit, message, sizeof(message) - 1, 0)) > 0) {
		const struct nlmsghdr *header = (void *)message;

		message[size] = '\0';
		if (header->nlmsg_type == AUDIT_SYSCALL || header->nlmsg_type == AUDIT_KERNEL)
			puts(NLMSG_DATA(header));
		else if (header->nlmsg_type == AUDIT_USER)
			return;
	}
	err(1, "audit records");
}

int main(int argc, char **argv)
{
	struct audit_rule_data rule = {
		.flags = AUDIT_FILTER_EXIT,
		.action = AUDIT_ALWAYS,
		.mask = { BIT(SYS_write) },
	};
	int status, room = 1 << 24;

	audit = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_AUDIT);
	if (argc < 2 || audit < 0 ||
	    setsockopt(audit, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)))
		err(1, "audit socket");
	set_listener(getpid());
	request(AUDIT_ADD_RULE, &rule, sizeof(rule));
	if (!fork()) {
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	if (wait(&status) < 0)
		err(1, "wait");
	request(AUDIT_DEL_RULE, &rule, sizeof(rule));
	print_records();
	set_listener(0);
	return !!status;
}

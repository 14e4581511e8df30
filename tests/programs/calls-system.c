// SPDX-License-Identifier: GPL-2.0-or-later
/* Queries about the system, the process and a tracee, whose pid is in argv[1]. It needs root. */
#include <elf.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/klog.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/timex.h>
#include <sys/user.h>

#include "calls-subject.h"

/* Newer than the C library's headers, and than 6.1. */
#define NR_STATMOUNT 457
#define NR_LISTMOUNT 458
#define NR_LSM_GET_SELF_ATTR 459
#define NR_LSM_LIST_MODULES 461
#define LSM_CURRENT 100
#define GET_AUXV 0x41555856

#define SYSLOG_READ_ALL 3

static pid_t tracee;

static void ask_about_system(void)
{
	struct timex *time = FRESH(struct timex), *clock = FRESH(struct timex);
	struct perf_event_attr *event = fresh(PAGE);
	struct stat root;

	time->modes = 0;
	clock->modes = 0;
	CHECK(syscall(SYS_adjtimex, time) >= 0 && clock_adjtime(CLOCK_REALTIME, clock) >= 0);
	CHECK(klogctl(SYSLOG_READ_ALL, fresh(500), 500) >= 0);
	CHECK(!syscall(SYS_sysfs, 2, 0, fresh(64)));
	CHECK(!stat("/proc", &root) && !syscall(SYS_ustat, root.st_dev, fresh(32)));
	event->size = PAGE;
	FAILS(syscall(SYS_perf_event_open, event, 0, -1, -1, 0), E2BIG);
	CHECK(event->size < PAGE);
	FAILS(syscall(SYS_tuxcall), ENOSYS);
	FAILS(syscall(5000), ENOSYS);
	CHECK(!mount("none", ".", "tmpfs", 0, NULL) && !umount2(".", MNT_DETACH));
}

static void ask_newer_kernel(void)
{
	uint64_t request[3] = { sizeof(request), -1 }, *mounts = fresh(4 * sizeof(*mounts));

	if (syscall(NR_LISTMOUNT, request, mounts, 4, 0) < 0) {
		CHECK(errno == ENOSYS);
		return;
	}
	request[1] = mounts[0];
	request[2] = 0x3f;
	CHECK(!syscall(NR_STATMOUNT, request, fresh(PAGE), PAGE, 0));
	FAILS(syscall(NR_LSM_LIST_MODULES, fresh(1), fresh_int(1), 0), E2BIG);
	CHECK(syscall(NR_LSM_LIST_MODULES, fresh(256), fresh_int(256), 0) > 0);
	CHECK(syscall(NR_LSM_GET_SELF_ATTR, LSM_CURRENT, fresh(256), fresh_int(256), 0) > 0 ||
	      errno == EOPNOTSUPP);
	CHECK(prctl(GET_AUXV, fresh(100), 100, 0, 0) > 100);
}

static void ask_about_identity(void)
{
	struct __user_cap_header_struct *header = memset(fresh(8), 0, 8);

	CHECK(!syscall(SYS_capget, header, NULL) && header->version);
	CHECK(!syscall(SYS_capget, header, fresh(24)));
	header->version = _LINUX_CAPABILITY_VERSION_1;
	CHECK(!syscall(SYS_capget, header, fresh(12)));
	CHECK(syscall(SYS_setfsuid, -1) == getuid() && syscall(SYS_setfsgid, -1) == getgid());
	CHECK(!syscall(SYS_setresuid, -1, getuid(), -1) && !syscall(SYS_setgid, getgid()));
	CHECK(!syscall(SYS_seccomp, SECCOMP_GET_NOTIF_SIZES, 0, fresh(6)));
	CHECK(!prctl(PR_GET_TID_ADDRESS, FRESH(long)) && !unshare(CLONE_SYSVSEM));
	CHECK(!prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, 0, 0, 0));
}

static void ask_about_memory(void)
{
	uint64_t words[] = { random_word(), random_word() };
	struct iovec *parts = fresh_vector(8, 16);
	void *pages[] = { arena, words };

	CHECK(process_vm_readv(getpid(), parts, 3, &(struct iovec){ words, 16 }, 1, 0) == 16);
	CHECK(!memcmp(parts[2].iov_base, words + 1, 8));
	CHECK(!syscall(SYS_get_mempolicy, FRESH(int), fresh(256), 2049, NULL, 0));
	CHECK(!syscall(SYS_move_pages, 0, 2, pages, NULL, fresh(2 * sizeof(int)), 0));
	CHECK(syscall(SYS_modify_ldt, 2, fresh(100), 100) == 100);
	/* It stays allocated, so that the closing checkpoint has its rights. */
	CHECK(pkey_alloc(0, PKEY_DISABLE_WRITE) > 0);
}

static void inspect_tracee(void)
{
	struct user_regs_struct *regs = FRESH(struct user_regs_struct);
	struct iovec *set = fresh_copy(&(struct iovec){ fresh(PAGE), PAGE }, sizeof(*set));

	CHECK(!ptrace(PTRACE_SEIZE, tracee, 0, 0) && !ptrace(PTRACE_INTERRUPT, tracee, 0, 0));
	CHECK(waitpid(tracee, FRESH(int), __WALL) == tracee);
	CHECK(!ptrace(PTRACE_GETREGS, tracee, 0, regs));
	CHECK(!ptrace(PTRACE_GETFPREGS, tracee, 0, FRESH(struct user_fpregs_struct)));
	CHECK(!ptrace(PTRACE_GETREGSET, tracee, NT_PRSTATUS, set) && set->iov_len == sizeof(*regs));
	CHECK(!syscall(SYS_ptrace, PTRACE_PEEKDATA, tracee, regs->rsp, FRESH(long)));
	CHECK(!ptrace(PTRACE_GETSIGINFO, tracee, 0, FRESH(siginfo_t)));
	CHECK(!ptrace(PTRACE_GETSIGMASK, tracee, sizeof(long), FRESH(long)));
	CHECK(ptrace(PTRACE_GET_SYSCALL_INFO, tracee, 100, fresh(100)) > 0);
	CHECK(!ptrace(PTRACE_DETACH, tracee, 0, 0));
}

static void make_calls(void)
{
	ask_about_system();
	ask_newer_kernel();
	ask_about_identity();
	ask_about_memory();
	inspect_tracee();
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	tracee = strtol(argv[1], NULL, 10);
	return alone_and_threaded(make_calls);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks the module for what it must refuse. Runs as root, in a guest. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "control/netlink.h"

#define USER 1234
#define OTHER_USER 1235

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))
#define REFUSED(call, words) CHECK((call) && strstr(error.message, words))
#define FAILS(call, number) CHECK((call) < 0 && errno == (number))

/* The library decides on the counter before it comes to netlink. */
static const struct rrctl_record_options defaults = { .flags = RRCTL_RECORD_NO_COUNTER };
static struct rrctl_error error;

struct target {
	pid_t pid;
	int pidfd;
	int gate;
};

static void become(uid_t user)
{
	CHECK(!setresgid(user, user, user) && !setresuid(user, user, user));
}

/* A process that execs when its gate is closed. */
static struct target start_target(uid_t user, bool dumpable)
{
	int gate[2], ready[2];
	char byte;
	pid_t pid;

	CHECK(!pipe2(gate, O_CLOEXEC) && !pipe2(ready, O_CLOEXEC));
	pid = fork();
	if (!pid) {
		become(user);
		prctl(PR_SET_DUMPABLE, dumpable);
		dup2(gate[0], STDIN_FILENO);
		closefrom(3);
		CHECK(!read(STDIN_FILENO, &byte, 1));
		execl("/bin/true", "true", NULL);
		_exit(1);
	}
	close(ready[1]);
	CHECK(!read(ready[0], &byte, 1));
	return (struct target){ pid, pidfd_open(pid, 0), gate[1] };
}

static void finish(const struct target *target, int device)
{
	close(target->gate);
	CHECK(waitpid(target->pid, NULL, 0) == target->pid);
	CHECK(poll(&(struct pollfd){ .fd = device }, 1, -1) == 1);
}

static int open_device(void)
{
	int device = open("/dev/rrctl", O_RDWR | O_CLOEXEC);

	CHECK(device >= 0);
	return device;
}

static void refuse_bad_redactions(void)
{
	static char plan[RRCTL_PLAN_SIZE_MAX + 1];
	const struct {
		struct rrctl_redaction redaction;
		const char *words;
	} cases[] = {
		{ { .branches_only = true, .no_data = true }, "needs PT" },
		{ { .plan = { plan, 1 } }, "only for a recording of branches" },
		{ { .branches_only = true, .plan = { plan, sizeof(plan) } }, "cannot record" },
	};
	struct rrctl_redaction largest = { .branches_only = true,
					   .plan = { plan, sizeof(plan) - 1 } };
	struct target target = start_target(0, true);
	int device = open_device();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		REFUSED(rrctl_netlink_start(device, 0, target.pidfd, true, &defaults,
					    &cases[i].redaction, &error),
			cases[i].words);
	CHECK(!rrctl_netlink_start(device, 0, target.pidfd, true, &defaults, &largest, &error));
	finish(&target, device);
	close(device);
}

static void refuse_bad_starts(void)
{
	struct rrctl_record_options hasty = { .epoch_ns = 1 }, tiny = { .max_memory_bytes = 1 };
	struct target target = start_target(0, true), second = start_target(0, true);
	int device = open_device(), other = open_device();
	struct rrctl_epoch_info info;

	REFUSED(rrctl_netlink_start(STDERR_FILENO, 0, target.pidfd, true, &defaults, NULL, &error),
		"not a /dev/rrctl");
	REFUSED(rrctl_netlink_start(device, 0, device, true, &defaults, NULL, &error),
		"not a pidfd");
	REFUSED(rrctl_netlink_start(device, 0, pidfd_open(getpid(), 0), true, &defaults, NULL,
				    &error),
		"permission");
	REFUSED(rrctl_netlink_start(device, 0, pidfd_open(2, 0), true, &defaults, NULL, &error),
		"permission");
	REFUSED(rrctl_netlink_start(device, 0, target.pidfd, true, &hasty, NULL, &error),
		"out of range");
	REFUSED(rrctl_netlink_start(device, 0, target.pidfd, true, &tiny, NULL, &error),
		"out of range");
	REFUSED(rrctl_netlink_stop(device, 0, &error), strerror(ENXIO));
	FAILS(ioctl(device, RRCTL_IOC_NEXT, &info), ENXIO);

	CHECK(!rrctl_netlink_start(device, 0, target.pidfd, true, &defaults, NULL, &error));
	REFUSED(rrctl_netlink_start(other, 0, target.pidfd, true, &defaults, NULL, &error),
		"already");
	REFUSED(rrctl_netlink_start(device, 0, second.pidfd, true, &defaults, NULL, &error),
		"already");
	FAILS(ioctl(device, RRCTL_IOC_NEXT, &info), EAGAIN);
	CHECK(rrctl_netlink_stop(device, NSIG, &error));
	CHECK(!rrctl_netlink_stop(device, 0, &error));
	finish(&target, device);
	while (!ioctl(device, RRCTL_IOC_NEXT, &info))
		CHECK(!info.number);
	CHECK(errno == ENODATA);
	REFUSED(rrctl_netlink_start(other, 0, target.pidfd, true, &defaults, NULL, &error),
		strerror(ESRCH));
	finish(&second, device);
}

static int read_item(int device, struct rrctl_read request)
{
	static char buffer[RRCTL_LOG_BLOCK_MAX];

	request.buffer = request.buffer ?: (uintptr_t)buffer;
	request.size = request.size ?: sizeof(buffer);
	return ioctl(device, RRCTL_IOC_READ, &request);
}

#define READ(...) read_item(device, (struct rrctl_read){ __VA_ARGS__ })
#define PAGES(...) ioctl(device, RRCTL_IOC_PAGES, &(struct rrctl_pages){ __VA_ARGS__ })

static void refuse_bad_farewell_reads(int device)
{
	struct rrctl_epoch_info info;

	do {
		CHECK(!ioctl(device, RRCTL_IOC_NEXT, &info) && info.process == 1);
	} while (info.number);
	CHECK(READ(.part = RRCTL_PART_LOG, .item = RRCTL_ITEM_PROCESS) ==
	      sizeof(struct rrctl_process_info) + sizeof("true"));
	FAILS(READ(.part = RRCTL_PART_LOG, .item = RRCTL_ITEM_PROCESS, .size = 8), EINVAL);
	FAILS(READ(.part = RRCTL_PART_LOG, .item = RRCTL_ITEM_PROCESS, .buffer = 1), EFAULT);
	FAILS(READ(.item = RRCTL_ITEM_THREADS), ENOENT);
	FAILS(PAGES(.part = RRCTL_PART_START), ENOENT);
}

static void refuse_bad_reads(void)
{
	struct target target = start_target(0, true);
	struct rrctl_epoch_info info;
	int device = open_device();

	CHECK(!rrctl_netlink_start(device, 0, target.pidfd, true, &defaults, NULL, &error));
	finish(&target, device);
	FAILS(READ(.item = RRCTL_ITEM_THREADS), ENOENT);
	FAILS(ioctl(device, RRCTL_IOC_NEXT, NULL), EFAULT);
	CHECK(!ioctl(device, RRCTL_IOC_NEXT, &info) && info.number == 1);

	FAILS(ioctl(device, _IO(RRCTL_IOC_MAGIC, 0)), ENOTTY);
	FAILS(READ(.part = 99), EINVAL);
	FAILS(READ(.item = 99), EINVAL);
	FAILS(READ(.item = RRCTL_ITEM_BLOCK), EINVAL);
	FAILS(READ(.part = RRCTL_PART_LOG, .size = 8), EINVAL);
	FAILS(READ(.part = RRCTL_PART_LOG, .buffer = 1), EFAULT);
	FAILS(READ(.item = RRCTL_ITEM_FILE_INFO, .index = UINT64_MAX), EINVAL);
	FAILS(READ(.item = RRCTL_ITEM_FILE_DATA, .offset = UINT64_MAX), EINVAL);
	CHECK(!READ(.item = RRCTL_ITEM_THREADS, .offset = UINT64_MAX));
	CHECK(!READ(.item = RRCTL_ITEM_MAPPINGS, .index = UINT64_MAX));
	CHECK(READ(.item = RRCTL_ITEM_MAPPINGS, .size = UINT64_MAX) > 0);
	FAILS(PAGES(.addr = 1), EINVAL);
	FAILS(PAGES(.base_id = 99), EINVAL);
	FAILS(PAGES(.part = RRCTL_PART_LOG), EINVAL);
	FAILS(PAGES(.buffer = 1), EFAULT);
	CHECK(!PAGES(.addr = BIT(63)));
	CHECK(READ(.part = RRCTL_PART_LOG, .item = RRCTL_ITEM_PROCESS) < 0);
	refuse_bad_farewell_reads(device);

	/* The device does not carry root's authority to whoever inherits it. */
	if (!fork()) {
		become(USER);
		FAILS(READ(.item = RRCTL_ITEM_THREADS), EPERM);
		REFUSED(rrctl_netlink_status(device, &(struct rrctl_module_status){}, &error),
			"sender");
		_exit(0);
	}
}

static void refuse_other_users(void)
{
	struct target foreign = start_target(OTHER_USER, true), hidden = start_target(USER, false);
	struct target own = start_target(USER, true);
	struct stat status;
	int device;

	if (fork())
		return;
	CHECK(!stat("/dev/rrctl", &status) && !setgroups(1, &status.st_gid));
	become(USER);
	device = open_device();
	REFUSED(rrctl_netlink_start(device, 0, foreign.pidfd, true, &defaults, NULL, &error),
		"permission");
	REFUSED(rrctl_netlink_start(device, 0, hidden.pidfd, true, &defaults, NULL, &error),
		"permission");
	CHECK(!rrctl_netlink_start(device, 0, own.pidfd, true, &defaults, NULL, &error));
	_exit(0);
}

#define DRIVE(...)                                              \
	(drive = (struct rrctl_drive){ .action = __VA_ARGS__ }, \
	 ioctl(device, RRCTL_IOC_DRIVE, &drive))
#define CALL(number, ...) DRIVE(RRCTL_DRIVE_CALL, .regs = { [RRCTL_RAX] = number, __VA_ARGS__ })
#define RUN(offset, ...) \
	DRIVE(RRCTL_DRIVE_RUN, .regs = { [RRCTL_RIP] = CODE + (offset), __VA_ARGS__ })
#define MAP(flags, fd)                                                                             \
	CALL(SYS_mmap, [RRCTL_RDI] = CODE, [RRCTL_RSI] = 4096,                                     \
	     [RRCTL_RDX] = PROT_READ | PROT_EXEC, [RRCTL_R10] = MAP_PRIVATE | MAP_FIXED | (flags), \
	     [RRCTL_R8] = (fd))
#define CODE 0x10000ULL
#define VSYSCALL 0xffffffffff600000ULL

static void run_harmful_code(int device)
{
	/* syscall; int $0x80; int1; sidt (%rax); jmp . */
	static const uint8_t code[] = {
		0x0f, 0x05, 0xcd, 0x80, 0xf1, 0x0f, 0x01, 0x08, 0xeb, 0xfe
	};
	int fd = memfd_create("code", 0);
	struct rrctl_drive drive;

	CHECK(write(fd, code, sizeof(code)) == sizeof(code));
	CHECK(!MAP(0, fd) && drive.regs[RRCTL_RAX] == CODE);
	CHECK(!RUN(0, [RRCTL_RAX] = SYS_exit_group) && drive.stop == RRCTL_DRIVE_AT_CALL);
	CHECK(!RUN(2, [RRCTL_RAX] = 1) && drive.stop != RRCTL_DRIVE_INTERRUPTED);
	CHECK(!RUN(4) && drive.stop == RRCTL_DRIVE_AT_TRAP);
	CHECK(!RUN(5) && drive.stop == RRCTL_DRIVE_AT_TRAP);
	CHECK(!RUN(8, [RRCTL_RFLAGS] = 0x3000) && drive.stop == RRCTL_DRIVE_INTERRUPTED);
	CHECK((drive.regs[RRCTL_RFLAGS] & 0x3200) == 0x200); /* interrupts, and no ports */
	CHECK(!RUN(VSYSCALL - CODE) && drive.stop == RRCTL_DRIVE_AT_TRAP);
	CHECK(!RUN(BIT(62)) && drive.stop == RRCTL_DRIVE_AT_TRAP);
	CHECK(!DRIVE(RRCTL_DRIVE_BREAK, .addr = CODE + 8));
	CHECK(!RUN(8) && drive.stop == RRCTL_DRIVE_AT_BREAKPOINT);
}

static void refuse_bad_drives(void)
{
	struct target target = start_target(0, true);
	int device = open_device(), tid, status;
	static uint8_t image[1024];
	struct rrctl_drive drive;

	FAILS(RUN(0), ENXIO);
	CHECK(!rrctl_process_attach(target.pid, NULL, &error));
	CHECK(!rrctl_netlink_borrow(device, target.pid, &tid, &error) && tid == target.pid);
	CHECK(rrctl_netlink_borrow(device, target.pid, &tid, &error) && errno == EBUSY);
	FAILS(DRIVE(99), EINVAL);
	FAILS(CALL(SYS_exit_group), EINVAL);
	FAILS(MAP(MAP_ANONYMOUS | MAP_LOCKED, -1), EINVAL);
	FAILS(MAP(0, device), EINVAL);
	FAILS(MAP(0, -1), EBADF);
	FAILS(DRIVE(RRCTL_DRIVE_RUN, .fs_base = BIT(63)), EINVAL);
	FAILS(DRIVE(RRCTL_DRIVE_BREAK, .addr = VSYSCALL), EINVAL);
	FAILS(DRIVE(RRCTL_DRIVE_GET_XSAVE, .addr = 1, .size = UINT64_MAX), EFAULT);
	FAILS(DRIVE(RRCTL_DRIVE_SET_XSAVE, .addr = (uintptr_t)image, .size = UINT64_MAX), EINVAL);
	memset(image, 0xff, sizeof(image));
	FAILS(DRIVE(RRCTL_DRIVE_SET_XSAVE, .addr = (uintptr_t)image, .size = sizeof(image)),
	      EINVAL);
	run_harmful_code(device);
	if (!fork()) {
		become(USER);
		FAILS(RUN(0), EPERM);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);

	/* A detach ends the loan, and the process is none the worse. */
	CHECK(!rrctl_process_detach(target.pid, &error));
	close(target.gate);
	CHECK(waitpid(target.pid, &status, 0) == target.pid && !status);
	FAILS(RUN(0), EOWNERDEAD);
}

static void expect_success_of_child(void)
{
	int status;

	CHECK(wait(&status) > 0 && !status);
}

/* Where vsyscalls are emulated, as on the debug kernel, strict seccomp would end the thread. */
static void refuse_vsyscalls(void)
{
	int device = open_device(), ends[2], tid;
	struct rrctl_drive drive;
	char byte;
	pid_t pid;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	pid = fork();
	if (!pid) {
		close(device);
		CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) && write(ends[1], "", 1) == 1);
		syscall(SYS_exit, read(ends[1], &byte, 1) != 1);
	}
	CHECK(read(ends[0], &byte, 1) == 1);
	CHECK(!rrctl_process_attach(pid, NULL, &error));
	CHECK(!rrctl_netlink_borrow(device, pid, &tid, &error));
	CHECK(!RUN(VSYSCALL - CODE) && drive.stop == RRCTL_DRIVE_AT_TRAP);
	CHECK(!rrctl_process_detach(pid, &error) && write(ends[0], "", 1) == 1);
	expect_success_of_child();
}

int main(void)
{
	refuse_bad_redactions();
	refuse_bad_starts();
	refuse_bad_drives();
	refuse_vsyscalls();
	refuse_bad_reads();
	expect_success_of_child();
	refuse_other_users();
	expect_success_of_child();
	return 0;
}

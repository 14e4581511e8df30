// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pester RESTLESS SEED SECONDS: fuzzes the module's netlink commands and ioctls, in a guest. It is to
 * be run by a user who has no other processes, so that only its own subjects can be reached.
 *
 * Each round has a seed, counted up from SEED, and a process whose threads share a few descriptors.
 * That is killed in the middle of a request. The kernel's own checks are what finds most faults;
 * besides those, everything has to be killable, and no ring may be left that cannot be detached.
 */
#include <linux/genetlink.h>
#include <linux/rrctl.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "control/netlink.h"
#include "family.h"

#define SUBJECTS 2
#define DEVICES 6
#define THREADS 3
#define ROUND_US 4000000
#define ROOM (4 << 20)
#define NR_COMMANDS (RRCTL_CMD_BORROW + 1)
#define NR_IOCTLS (_IOC_NR(RRCTL_IOC_REWIND) - _IOC_NR(RRCTL_IOC_NEXT) + 1)
/* Where a borrowed thread gets memory. */
#define ARENA 0x10000000

#define ONE_OF(...) ((uint64_t[]){ __VA_ARGS__ }[below(sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)])
#define A(name) BIT(RRCTL_A_##name)

static pid_t subjects[SUBJECTS];
static int pidfds[SUBJECTS], devices[DEVICES], noise, family;
static char *room; /* as much again follows it, inaccessible: RRCTL_IOC_PAGES skips pages */
static __thread unsigned short seed[3];
/* What the module has lately told this thread, which makes for requests that get further. */
static __thread struct rrctl_state state;
static __thread struct rrctl_epoch_info epoch;
static __thread int device;

static struct score {
	atomic_ulong requests, commands[NR_COMMANDS], ioctls[NR_IOCTLS];
} * score;

static uint64_t below(uint64_t bound)
{
	return nrand48(seed) % bound;
}

static uint64_t wild(void)
{
	uint64_t any = (uint64_t)jrand48(seed) << 32 ^ jrand48(seed);

	return ONE_OF(0, below(16), -below(16), (1ULL << below(64)) + below(3) - 1,
		      any >> below(64));
}

static uint64_t mostly(uint64_t value)
{
	return below(24) ? value : wild();
}

static uint64_t few_flags(void)
{
	uint64_t flags = 0;

	while (below(3))
		flags |= BIT(below(14));
	return flags;
}

static uint64_t any_buffer(void)
{
	return mostly((uintptr_t)room + (below(8) ? 0 : ROOM - below(8192)));
}

static uint64_t likely_value(int command, enum rrctl_attr type)
{
	switch (type) {
	case RRCTL_A_DEVICE:
		return device;
	case RRCTL_A_PIDFD:
		return pidfds[below(SUBJECTS)];
	case RRCTL_A_FLAGS:
		return command != RRCTL_CMD_START ? !!below(4) : few_flags();
	case RRCTL_A_PID:
		return below(4) ? (uint32_t)subjects[below(SUBJECTS)] : state.pid;
	case RRCTL_A_RECORDING:
		return state.recording;
	case RRCTL_A_PROCESS:
		return state.process;
	case RRCTL_A_EPOCH:
		return state.last_epoch - below(3);
	case RRCTL_A_EPOCH_NS:
	case RRCTL_A_KEEP_NS:
		return RRCTL_EPOCH_NS_MIN << below(12);
	case RRCTL_A_MAX_MEMORY:
	case RRCTL_A_PT_BYTES:
		return RRCTL_MEMORY_MIN << below(4);
	default:
		return 1 + below(32);
	}
}

static void put_attribute(struct nl_msg *message, int command, int type)
{
	const uint64_t wide = A(EPOCH_NS) | A(KEEP_NS) | A(MAX_MEMORY) | A(CHAOS_SEED) |
			      A(RECORDING) | A(EPOCH) | A(PT_BYTES);
	uint64_t values[64] = { mostly(likely_value(command, type)) };
	size_t size = wide & BIT(type) ? sizeof(uint64_t) : sizeof(uint32_t);

	if (type == RRCTL_A_VDSO) {
		size = RRCTL_NR_VDSO * sizeof(uint32_t);
		for (size_t i = 0; i < RRCTL_NR_VDSO; i++)
			((uint32_t *)values)[i] = below(12) ? 0 : mostly(below(8192));
	}
	nla_put(message, type, below(100) ? size : below(sizeof(values)), values);
}

static uint64_t choose_attributes(int command)
{
	static const struct {
		uint64_t needed, optional, rare;
	} shapes[NR_COMMANDS + 1] = {
		[RRCTL_CMD_START] = { A(PIDFD) | A(FLAGS) | A(VDSO),
				      A(EPOCH_NS) | A(KEEP_NS) | A(KEEP_EPOCHS) | A(MAX_MEMORY),
				      A(CHAOS_SEED) | A(MAX_OVERHEAD) | A(PT_BYTES) | A(PLAN) },
		[RRCTL_CMD_STOP] = { .rare = A(SIGNAL) },
		[RRCTL_CMD_ADD] = { .needed = A(PIDFD) },
		[RRCTL_CMD_OPEN] = { .optional = A(FLAGS) | A(KEEP_NS) | A(KEEP_EPOCHS) },
		[RRCTL_CMD_ROLLBACK] = { .needed = A(FLAGS), .optional = A(EPOCH) },
	};
	uint64_t set = A(DEVICE) | shapes[command].needed;

	if (command >= RRCTL_CMD_DETACH)
		set |= below(4) ? A(PID) : A(RECORDING) | A(PROCESS);
	set |= shapes[command].optional & nrand48(seed);
	set |= below(4) ? 0 : shapes[command].rare & nrand48(seed);
	return below(16) ? set : set ^ BIT(below(RRCTL_A_MAX + 3));
}

/* Returns the last acknowledgement's error. The module has answered by the time send() returns. */
static int exchange(int socket, struct nlmsghdr *request, size_t size)
{
	static __thread uint64_t reply[8192];
	const struct nlmsghdr *header = (void *)reply;
	int result = -EIO;

	if (send(socket, request, size, 0) < 0)
		return -errno;
	while (recv(socket, reply, sizeof(reply), MSG_DONTWAIT) > 0) {
		if (header->nlmsg_type == NLMSG_ERROR)
			result = *(int *)NLMSG_DATA(header);
	}
	return result;
}

/* Returns whether it has worked. */
static bool send_command(int socket, int command)
{
	struct nl_msg *message = nlmsg_alloc_size(32768);
	uint64_t set = choose_attributes(command);
	struct nlmsghdr *header;
	bool has_worked;
	size_t size;

	score->requests++;
	CHECK(genlmsg_put(message, 0, 0, family, 0, NLM_F_REQUEST | NLM_F_ACK, command, mostly(1)));
	for (int type = 0; type < RRCTL_A_MAX + 3; type++) {
		for (int copies = !!(set & BIT(type)) << !below(64); copies; copies--)
			put_attribute(message, command, type);
	}
	header = nlmsg_hdr(message);
	size = header->nlmsg_len;
	/* The family stays ours. */
	if (!below(16))
		((char *)header)[NLMSG_HDRLEN + below(size - NLMSG_HDRLEN)] = wild();
	if (!below(64))
		header->nlmsg_flags |= wild();
	if (!below(64))
		size = header->nlmsg_len = NLMSG_HDRLEN + below(size - NLMSG_HDRLEN);
	has_worked = !exchange(socket, header, size) && command < NR_COMMANDS;
	if (has_worked)
		score->commands[command]++;
	nlmsg_free(message);
	return has_worked;
}

static void fill_drive(struct rrctl_drive *drive)
{
	__u64 *regs = drive->regs, page = ARENA + below(8) * RRCTL_PAGE_SIZE;
	bool is_private = below(2);

	drive->action = mostly(ONE_OF(RRCTL_DRIVE_CALL, below(RRCTL_DRIVE_SET_XSAVE + 1)));
	drive->addr = drive->action == RRCTL_DRIVE_BREAK ? mostly(page) : any_buffer();
	drive->size = mostly(below(4096));
	drive->fs_base = mostly(page);
	drive->gs_base = mostly(0);
	for (size_t i = 0; i < RRCTL_NR_REGS; i++)
		regs[i] = below(2) ? page + below(RRCTL_PAGE_SIZE) : wild();
	if (drive->action != RRCTL_DRIVE_CALL)
		return;
	regs[RRCTL_RAX] = mostly(ONE_OF(SYS_mmap, SYS_mmap, SYS_munmap, SYS_mprotect, SYS_mremap));
	regs[RRCTL_RDI] = mostly(page);
	regs[RRCTL_RSI] = mostly((1 + below(8)) * RRCTL_PAGE_SIZE);
	regs[RRCTL_RDX] = mostly(PROT_READ | PROT_WRITE | PROT_EXEC);
	regs[RRCTL_R10] = mostly(MAP_FIXED | (is_private ? MAP_PRIVATE : MAP_SHARED) |
				 (below(4) ? 0 : MAP_ANONYMOUS));
	regs[RRCTL_R8] = mostly(noise);
	regs[RRCTL_R9] = mostly(below(64) * RRCTL_PAGE_SIZE);
}

static void send_ioctl(unsigned int command)
{
	union {
		struct rrctl_epoch_info epoch;
		struct rrctl_read read;
		struct rrctl_pages pages;
		struct rrctl_sites sites;
		struct rrctl_state state;
		struct rrctl_drive drive;
	} data;
	uint64_t argument = below(32) ? (uintptr_t)&data : any_buffer();
	uint64_t offsets[8];
	int result;

	score->requests++;
	memset(&data, 0, sizeof(data));
	switch (command) {
	case RRCTL_IOC_READ:
		data.read =
			(struct rrctl_read){ mostly(below(4)), mostly(below(8)), mostly(below(8)),
					     mostly(0),	       any_buffer(),	 mostly(ROOM) };
		break;
	case RRCTL_IOC_PAGES:
		data.pages = (struct rrctl_pages){
			.part = mostly(below(2)),
			.flags = mostly(below(2)),
			.addr = ONE_OF(0, 0x7f0000000000, wild() << 21, wild()),
			.base_id = mostly(ONE_OF(0, epoch.start_id, epoch.end_id)),
			.buffer = any_buffer(),
			.present = { wild(), wild(), wild(), [7] = wild() },
		};
		break;
	case RRCTL_IOC_SITES:
		for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
			offsets[i] = mostly(below(1 << 16));
		data.sites = (struct rrctl_sites){ mostly(below(ARRAY_SIZE(offsets))), mostly(0),
						   mostly((uintptr_t)offsets) };
		break;
	case RRCTL_IOC_STATE:
		data.state.recording = mostly(below(2) ? state.recording : 0);
		data.state.process = mostly(state.process);
		break;
	case RRCTL_IOC_DRIVE:
		fill_drive(&data.drive);
		break;
	case RRCTL_IOC_COUNT:
		argument = mostly(below(RRCTL_NR_COUNTS));
		break;
	}
	result = ioctl(device, below(64) ? command : command ^ BIT(below(32)), argument);
	if (result < 0)
		return;
	score->ioctls[_IOC_NR(command) - _IOC_NR(RRCTL_IOC_NEXT)]++;
	if (command == RRCTL_IOC_CODE && result)
		close(result);
	if (command == RRCTL_IOC_NEXT)
		epoch = data.epoch;
	if (command == RRCTL_IOC_STATE)
		state = data.state;
}

static void send_ioctls(void)
{
	for (int count = below(16); count; count--)
		send_ioctl(ONE_OF(RRCTL_IOC_NEXT, RRCTL_IOC_READ, RRCTL_IOC_READ, RRCTL_IOC_READ,
				  RRCTL_IOC_PAGES, RRCTL_IOC_SITES, RRCTL_IOC_STATE,
				  RRCTL_IOC_DRIVE, RRCTL_IOC_DRIVE, RRCTL_IOC_DRIVE,
				  RRCTL_IOC_COUNT, below(8) ? RRCTL_IOC_REWIND : RRCTL_IOC_CODE));
}

/* Its number stays valid for the other threads. */
static void reopen(void)
{
	int fresh = open("/dev/rrctl", O_RDWR);

	CHECK(fresh >= 0 && dup2(fresh, device) == device && !close(fresh));
}

/* Requests that are sent at random would seldom meet a device that is ready for them. */
static void use_afresh(int socket, int command)
{
	reopen();
	if (!send_command(socket, command))
		return;
	if (command == RRCTL_CMD_OPEN)
		send_ioctl(RRCTL_IOC_NEXT);
	while (below(64))
		send_ioctl(command == RRCTL_CMD_BORROW ?
				   RRCTL_IOC_DRIVE :
				   ONE_OF(RRCTL_IOC_READ, RRCTL_IOC_READ, RRCTL_IOC_READ,
					  below(4) ? RRCTL_IOC_PAGES : RRCTL_IOC_NEXT));
}

static void *pester(void *thread_seed)
{
	int sock = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);

	CHECK(sock >= 0);
	memcpy(seed, &thread_seed, sizeof(seed));
	for (;;) {
		device = devices[below(DEVICES)];
		if (!below(16))
			reopen();
		else if (!below(12))
			use_afresh(sock, below(3) ? RRCTL_CMD_OPEN : RRCTL_CMD_BORROW);
		else if (!below(32))
			poll(&(struct pollfd){ .fd = device, .events = POLLIN }, 1, below(50));
		else if (!below(4))
			send_ioctls();
		else
			send_command(sock, ONE_OF(RRCTL_CMD_START, RRCTL_CMD_COMMIT, RRCTL_CMD_THAW,
						  below(NR_COMMANDS + 1), below(NR_COMMANDS + 1),
						  RRCTL_CMD_CHECKPOINT + below(4)));
	}
	return NULL;
}

static void interrupt(int signal)
{
	(void)signal;
}

/* QEMU 7.2 has these use the stack as the kernel would, which SMAP turns into an oops. */
static void drop_far_transfers(unsigned char *code, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		bool returns = code[i] == 0xca || code[i] == 0xcb || code[i] == 0xcf;
		bool calls = i && code[i - 1] == 0xff && (code[i] & 0x38) == 0x18;

		if (returns || calls)
			code[i] = 0x90;
	}
}

static void run_round(uint64_t number)
{
	pthread_t threads[THREADS];

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	CHECK(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = interrupt }, NULL));
	for (size_t i = 0; i < SUBJECTS; i++)
		pidfds[i] = pidfd_open(subjects[i], 0);
	for (size_t i = 0; i < DEVICES; i++)
		devices[i] = open("/dev/rrctl", O_RDWR);
	/* Random code for a borrowed thread. */
	noise = memfd_create("noise", 0);
	srandom(number);
	for (size_t i = 0; i < 1 << 16; i++)
		((int *)room)[i] = random() ^ random() << 1;
	drop_far_transfers((unsigned char *)room, 1 << 18);
	CHECK(write(noise, room, 1 << 18) == 1 << 18);
	memset(room, 0, 4096);

	for (size_t i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, pester,
				      (void *)(uintptr_t)((number * THREADS + i) << 16)));
	/* A request may wait for what no thread is going to do. */
	for (;;) {
		usleep(50000);
		pthread_kill(threads[random() % THREADS], SIGUSR1);
	}
}

static int detach_each(void *left, const struct rrctl_state *ring, struct rrctl_error *error)
{
	struct rrctl_subject subject = { .recording = ring->recording, .process = ring->process };
	int device = open("/dev/rrctl", O_RDWR);

	++*(int *)left;
	rrctl_netlink_control(device, RRCTL_CMD_DETACH, &subject, NULL, error);
	return close(device);
}

static void clear_up(pid_t round, uint64_t number)
{
	double deadline = seconds_now() + 60;
	struct rrctl_error error;
	int status, left = 1;

	/* A process that cannot be killed ends this, and the guest then says so. */
	alarm(120);
	CHECK(!kill(round, SIGKILL) && waitpid(round, &status, 0) == round);
	if (status != SIGKILL)
		errx(1, "round %lu ended with status %#x", number, status);
	for (size_t i = 0; i < SUBJECTS; i++)
		family_end(subjects[i]);
	while (left) {
		if (seconds_now() > deadline)
			errx(1, "round %lu has left a ring that cannot be detached", number);
		left = 0;
		CHECK(!rrctl_process_list(detach_each, &left, &error));
	}
}

static void report(uint64_t rounds)
{
	printf("%lu rounds, %lu requests; commands that worked:", rounds, score->requests);
	for (size_t i = RRCTL_CMD_START; i < NR_COMMANDS; i++)
		printf(" %lu", score->commands[i]);
	printf("; ioctls:");
	for (size_t i = 0; i < NR_IOCTLS; i++)
		printf(" %lu", score->ioctls[i]);
	printf("\n");
	if (!score->commands[RRCTL_CMD_ROLLBACK] ||
	    !score->ioctls[_IOC_NR(RRCTL_IOC_PAGES) - _IOC_NR(RRCTL_IOC_NEXT)] ||
	    !score->ioctls[_IOC_NR(RRCTL_IOC_DRIVE) - _IOC_NR(RRCTL_IOC_NEXT)])
		errx(1, "the requests do not get far enough");
}

int main(int argc, char **argv)
{
	struct nl_sock *control = nl_socket_alloc();
	uint64_t first, number;
	double end;

	if (argc != 4 || !geteuid())
		errx(2, "usage, not as root: pester RESTLESS SEED SECONDS");
	first = strtoul(argv[2], NULL, 10);
	end = seconds_now() + strtod(argv[3], NULL);
	CHECK(control && !genl_connect(control) && !prctl(PR_SET_CHILD_SUBREAPER, 1));
	family = genl_ctrl_resolve(control, RRCTL_GENL_NAME);
	nl_socket_free(control);
	score = mmap(NULL, sizeof(*score), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	room = mmap(NULL, 2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(family > 0 && score != MAP_FAILED && !mprotect(room, ROOM, PROT_READ | PROT_WRITE));

	for (number = first; seconds_now() < end; number++) {
		char argument[24];
		pid_t round;

		for (size_t i = 0; i < SUBJECTS; i++) {
			snprintf(argument, sizeof(argument), "%lu", number * SUBJECTS + i);
			subjects[i] = family_start(argv[1], argument, ".", -1, -1);
		}
		warnx("round %lu", number);
		round = fork();
		CHECK(round >= 0);
		if (!round)
			run_round(number);
		usleep(ROUND_US);
		clear_up(round, number);
	}
	report(number - first);
	return 0;
}

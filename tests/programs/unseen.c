// SPDX-License-Identifier: GPL-2.0-or-later
/* Learns things in ways that a recorder cannot see, and prints them. */
#include <linux/aio_abi.h>
#include <linux/io_uring.h>

#include "subject.h"

/* The limit of this segment is the CPU's number. */
#define CPU_SELECTOR 0x7b
#define CPU_MASK 0xfff
#define CODE_32_SELECTOR 0x23

static void *as_code(const uint8_t *code, size_t size)
{
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	CHECK(page != MAP_FAILED);
	return memcpy(page, code, size);
}

static void written_rdrand(void)
{
	/* rdrand %rax; ret */
	static const uint8_t code[] = { 0x48, 0x0f, 0xc7, 0xf0, 0xc3 };
	uint64_t (*draw)(void) = as_code(code, sizeof(code));

	printf("%lx\n", draw());
}

static void segment_limit(void)
{
	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		unsigned int limit = -1;

		move_to_cpu(0, cpu);
		asm volatile("lsl %1, %0" : "+r"(limit) : "r"(CPU_SELECTOR) : "cc");
		CHECK((limit & CPU_MASK) == cpu);
		printf("limit %x\n", limit);
	}
}

/* Returns a file that holds @word. */
static int file_with(uint64_t word)
{
	int fd = memfd_create("word", 0);

	CHECK(write(fd, &word, sizeof(word)) == sizeof(word));
	return fd;
}

static void aio(void)
{
	uint64_t word = random_word(), back = 0;
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_PREAD,
				.aio_fildes = file_with(word),
				.aio_buf = (uintptr_t)&back,
				.aio_nbytes = sizeof(back) };
	struct iocb *requests[] = { &request };
	aio_context_t context = 0;
	struct io_event event;

	CHECK(!syscall(SYS_io_setup, 1, &context));
	CHECK(syscall(SYS_io_submit, context, 1, requests) == 1);
	CHECK(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1 && back == word);
	CHECK(!syscall(SYS_io_destroy, context));
	printf("%lx\n", back);
}

/* The read completes long after the call that submitted it. */
static void io_uring(void)
{
	struct io_uring_params setup = {};
	int ring = syscall(SYS_io_uring_setup, 1, &setup), ends[2];
	const int access = PROT_READ | PROT_WRITE;
	char *queues = mmap(NULL, PAGE, access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry =
		mmap(NULL, sizeof(*entry), access, MAP_SHARED, ring, IORING_OFF_SQES);
	uint64_t word = random_word();
	static volatile uint64_t back;

	CHECK(ring >= 0 && queues != MAP_FAILED && entry != MAP_FAILED && !pipe(ends));
	*entry = (struct io_uring_sqe){ .opcode = IORING_OP_READ,
					.fd = ends[0],
					.off = -1,
					.addr = (uintptr_t)&back,
					.len = sizeof(back) };
	*(volatile uint32_t *)(queues + setup.sq_off.tail) = 1;
	CHECK(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) == 1);
	CHECK(write(ends[1], &word, sizeof(word)) == sizeof(word));
	while (!*(volatile uint32_t *)(queues + setup.cq_off.tail))
		usleep(1000);
	CHECK(back == word);
	printf("%lx\n", back);
}

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)signal;
	(void)info;
	if ((uint16_t)regs[REG_CSGSFS] != CODE_32_SELECTOR)
		return;
	_exit(dprintf(STDOUT_FILENO, "counted to %u\n", (uint32_t)regs[REG_RAX]) < 0);
}

/* Jumps to the 32-bit code segment, and stays there until a signal comes. */
static void far_jump(void)
{
	/* 1: inc %eax; jmp 1b. In 64-bit mode the first byte would be a prefix. */
	static const uint8_t code[] = { 0x40, 0xeb, 0xfd };
	uint32_t target[] = { (uintptr_t)as_code(code, sizeof(code)), CODE_32_SELECTOR };

	/* The stack pointer's upper half does not survive. */
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = map_pages(16), .ss_size = 16 * PAGE }, NULL));
	handle(SIGALRM, on_alarm, SA_ONSTACK);
	set_alarm(20000, 20000);
	/* A far return would crash the guest: QEMU reads the stack for it as the kernel. */
	asm volatile("ljmp *%0" : : "m"(target) : "memory");
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "rdrand", written_rdrand }, { "lsl", segment_limit }, { "aio", aio },
		{ "io_uring", io_uring },     { "32-bit", far_jump },	{}
	};

	return run_mode(argc, argv, modes);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * plugin.c - the test PMU's hardware: follows each CPU of the guest through user mode.
 *
 * QEMU ends a block at every branch, so the next block tells where that went. Every way into the
 * kernel begins with SWAPGS, and the address that was interrupted is then in the CPU's own frame.
 */
#include <Zydis/Zydis.h>
#include <pthread.h>
#include <stdio.h>

#include "packets.h"
#include "qemu.h"

#define USER_END (1ULL << 47)
#define CRAWL_MIN_US 100
#define CRAWL_MAX_US 20000

enum branch_kind {
	NO_BRANCH,
	CONDITIONAL,
	INDIRECT,
	ENTERS_KERNEL,
};

/* As a callback's data. */
union branch {
	void *pointer;
	struct {
		uint64_t addr : 48;
		uint64_t size : 8;
		uint64_t kind : 8;
	};
};

static struct cpu {
	bool is_in_user;
	union branch last; /* until it is known where that went */
	unsigned int crawl_us;
	struct tracer tracer;
} __attribute__((__aligned__(128))) cpus[BOARD_CPUS];

static uint8_t *memory;
static struct board *board;
static ZydisDecoder decoder;

int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static struct board_cpu *registers_of(unsigned int index)
{
	return board->magic == BOARD_MAGIC ? &board->cpus[index] : NULL;
}

static uint64_t *frame(const struct board_cpu *registers, size_t index)
{
	return (uint64_t *)(memory + registers->frames[index]);
}

static void resolve(struct cpu *cpu, uint64_t ip)
{
	if (cpu->last.kind == CONDITIONAL)
		tracer_note_outcome(&cpu->tracer, ip != (uint64_t)cpu->last.addr + cpu->last.size);
	else if (cpu->last.kind == INDIRECT)
		tracer_note_target(&cpu->tracer, ip);
}

static void begin_block(unsigned int index, void *addr)
{
	struct board_cpu *registers = registers_of(index);
	struct cpu *cpu = &cpus[index];

	if (!registers)
		return;
	if (!cpu->is_in_user) {
		for (size_t i = 0; i < BOARD_FRAMES; i++)
			*frame(registers, i) = 0;
		if (registers->pt_table)
			tracer_enter_user(&cpu->tracer, (uintptr_t)addr);
	} else if (registers->pt_table) {
		resolve(cpu, (uintptr_t)addr);
		tracer_note_block(&cpu->tracer, (uintptr_t)addr, board->pt_overflow_period);
	}
	cpu->is_in_user = true;
	cpu->last.kind = NO_BRANCH;
}

/* Ever more slowly, so that the driver's timer comes within a few branches on any host. */
static void crawl(struct cpu *cpu)
{
	cpu->crawl_us = min_u64(max_u64(2ULL * cpu->crawl_us, CRAWL_MIN_US), CRAWL_MAX_US);
	usleep(cpu->crawl_us);
}

static void begin_branch(unsigned int index, void *data)
{
	struct board_cpu *registers = registers_of(index);
	struct cpu *cpu = &cpus[index];

	cpu->last.pointer = data;
	if (!registers || cpu->last.kind != CONDITIONAL)
		return;
	if (++registers->branches >= registers->due && registers->due)
		crawl(cpu);
}

static void trace_entry(struct cpu *cpu, const struct board_cpu *registers)
{
	uint64_t ip = *frame(registers, 0) ?: *frame(registers, 1);

	if (cpu->last.kind == ENTERS_KERNEL) {
		tracer_leave_user(&cpu->tracer, 0);
		return;
	}
	/* A call or a return that has faulted on the stack has not gone anywhere. */
	if (cpu->last.kind != INDIRECT || ip != cpu->last.addr)
		resolve(cpu, ip);
	tracer_leave_user(&cpu->tracer, ip);
}

static void swap_gs(unsigned int index, void *unused __attribute__((__unused__)))
{
	struct board_cpu *registers = registers_of(index);
	struct cpu *cpu = &cpus[index];

	if (cpu->is_in_user && registers) {
		registers->entries++;
		if (registers->pt_table)
			trace_entry(cpu, registers);
	}
	cpu->is_in_user = false;
	cpu->crawl_us = 0;
}

static enum branch_kind kind_of(const struct qemu_plugin_insn *instruction)
{
	ZydisDecodedInstruction info;

	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL,
						      qemu_plugin_insn_data(instruction),
						      qemu_plugin_insn_size(instruction), &info)))
		return NO_BRANCH;
	switch (info.meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return CONDITIONAL;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return info.raw.imm[0].is_relative ? NO_BRANCH : INDIRECT;
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSCALL:
		return ENTERS_KERNEL;
	default:
		return NO_BRANCH;
	}
}

static void instrument_user(struct qemu_plugin_tb *block, size_t count)
{
	struct qemu_plugin_insn *last = qemu_plugin_tb_get_insn(block, count - 1);
	union branch branch = { .addr = qemu_plugin_insn_vaddr(last),
				.size = qemu_plugin_insn_size(last),
				.kind = kind_of(last) };

	qemu_plugin_register_vcpu_tb_exec_cb(block, begin_block, QEMU_PLUGIN_CB_NO_REGS,
					     (void *)qemu_plugin_tb_vaddr(block));
	if (branch.kind)
		qemu_plugin_register_vcpu_insn_exec_cb(last, begin_branch, QEMU_PLUGIN_CB_NO_REGS,
						       branch.pointer);
}

static void instrument_kernel(struct qemu_plugin_tb *block, size_t count)
{
	static const uint8_t swapgs[] = { 0x0f, 0x01, 0xf8 };

	for (size_t i = 0; i < count; i++) {
		struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, i);

		if (qemu_plugin_insn_size(instruction) == sizeof(swapgs) &&
		    !memcmp(qemu_plugin_insn_data(instruction), swapgs, sizeof(swapgs)))
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, swap_gs,
							       QEMU_PLUGIN_CB_NO_REGS, NULL);
	}
}

/* This version of the interface cannot reach the guest's memory, but it is in our own process. */
static void find_memory(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];

	while (maps && !memory && fgets(line, sizeof(line), maps)) {
		if (strstr(line, "memfd:memory-backend-memfd"))
			memory = (uint8_t *)strtoull(line, NULL, 16);
	}
	if (!memory) {
		fputs("test PMU: the guest's memory is not a memory-backend-memfd\n", stderr);
		abort();
	}
	fclose(maps);
	board = (struct board *)(memory + BOARD_ADDR);
	for (size_t i = 0; i < BOARD_CPUS; i++) {
		if (!tracer_init(&cpus[i].tracer, &board->cpus[i], memory))
			abort();
	}
}

static void translate(uint64_t id __attribute__((__unused__)), struct qemu_plugin_tb *block)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t count = qemu_plugin_tb_n_insns(block);

	pthread_once(&once, find_memory);
	if (qemu_plugin_tb_vaddr(block) >= USER_END)
		instrument_kernel(block, count);
	else if (count)
		instrument_user(block, count);
}

int qemu_plugin_install(uint64_t id, const void *info __attribute__((__unused__)),
			int argc __attribute__((__unused__)),
			char **argv __attribute__((__unused__)))
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	return 0;
}

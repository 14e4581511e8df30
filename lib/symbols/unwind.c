// SPDX-License-Identifier: GPL-2.0-or-later
/* unwind.c - has libdwfl walk a thread's stack. Images are reported as the walk reaches them. */
#include "symbols/image.h"

#define ONLY_THREAD 1
#define DWARF_RSP 7

struct rrctl_unwinding {
	const __u64 *regs;
	rrctl_peeker *peek;
	void *context;
	size_t limit;
	struct rrctl_buffer *callers;
	bool was_exact; /* the last frame's address */
	bool failed;
};

static pid_t next_thread(Dwfl *dwfl __attribute__((__unused__)), void *symbols, void **thread)
{
	if (*thread)
		return 0;
	*thread = symbols;
	return ONLY_THREAD;
}

static bool read_word(Dwfl *dwfl __attribute__((__unused__)), Dwarf_Addr addr, Dwarf_Word *word,
		      void *context)
{
	const struct rrctl_unwinding *unwinding = ((struct rrctl_symbols *)context)->unwinding;

	return unwinding->peek(unwinding->context, addr, word);
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	static const enum rrctl_reg order[] = { RRCTL_RAX, RRCTL_RDX, RRCTL_RCX, RRCTL_RBX,
						RRCTL_RSI, RRCTL_RDI, RRCTL_RBP, RRCTL_RSP,
						RRCTL_R8,  RRCTL_R9,  RRCTL_R10, RRCTL_R11,
						RRCTL_R12, RRCTL_R13, RRCTL_R14, RRCTL_R15,
						RRCTL_RIP };
	const struct rrctl_symbols *symbols = context;
	Dwarf_Word words[ARRAY_SIZE(order)];

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		words[i] = symbols->unwinding->regs[order[i]];
	return dwfl_thread_state_registers(thread, 0, ARRAY_SIZE(words), words);
}

static int report_image(struct rrctl_symbols *symbols, uint64_t addr)
{
	struct rrctl_spot spot;
	Dwarf_Addr start, end;
	Dwfl_Module *module = dwfl_addrmodule(symbols->unwinder, addr);

	if (module && dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL) &&
	    start <= addr && addr < end)
		return 0;
	if (rrctl_symbols_locate(symbols, addr, &spot))
		return -1;
	if (spot.is_linked) {
		dwfl_report_begin_add(symbols->unwinder);
		rrctl_image_report(spot.image, symbols->unwinder, spot.bias);
		dwfl_report_end(symbols->unwinder, NULL, NULL);
	}
	return 0;
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
	struct rrctl_symbols *symbols = context;
	struct rrctl_unwinding *unwinding = symbols->unwinding;
	size_t count = rrctl_buffer_count(unwinding->callers, struct rrctl_caller);
	const struct rrctl_caller *callers = unwinding->callers->data;
	struct rrctl_caller caller = {};
	const struct rrctl_span *span;
	bool is_exact;

	if (!dwfl_frame_pc(frame, &caller.addr, NULL) ||
	    dwfl_frame_reg(frame, DWARF_RSP, &caller.sp))
		return DWARF_CB_ABORT;
	/* Whether the address is exact depends on the next frame, which needs the image. */
	unwinding->failed = report_image(symbols, caller.addr);
	if (unwinding->failed || !dwfl_frame_pc(frame, &caller.addr, &is_exact))
		return DWARF_CB_ABORT;
	/* It also is for the code that returns from a handler, which was neither. */
	caller.was_interrupted = count > 1 && is_exact && unwinding->was_exact;
	unwinding->was_exact = is_exact && !caller.was_interrupted;
	caller.addr -= !is_exact;

	/* Without unwind tables, libdwfl takes rbp for a frame pointer, which it may not be. */
	span = rrctl_ranges_from(&symbols->mapped, caller.addr);
	if (count && (!span || span->start > caller.addr ||
		      (caller.sp <= callers[count - 1].sp && !caller.was_interrupted)))
		return DWARF_CB_ABORT;
	unwinding->failed =
		rrctl_buffer_append(unwinding->callers, &caller, sizeof(caller), symbols->error);
	return unwinding->failed || count + 1 >= unwinding->limit ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* libdwfl learns the architecture from an ELF file, and has to be left that. */
static int start_afresh(struct rrctl_symbols *symbols)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .memory_read = read_word,
							 .set_initial_registers = set_registers };
	static Elf64_Ehdr head = { .e_ident = ELFMAG "\2\1\1", .e_machine = EM_X86_64 };

	dwfl_end(symbols->unwinder);
	symbols->unwinder = dwfl_begin(&rrctl_image_callbacks);
	if (!symbols->architecture)
		symbols->architecture = elf_memory((char *)&head, sizeof(head));
	if (!symbols->unwinder || !symbols->architecture ||
	    !dwfl_attach_state(symbols->unwinder, symbols->architecture, ONLY_THREAD, &callbacks,
			       symbols))
		return rrctl_fail(symbols->error, "cannot unwind a stack: %s", dwfl_errmsg(-1));
	symbols->unwinder_layout = symbols->layout;
	return 0;
}

int rrctl_symbols_unwind(struct rrctl_symbols *symbols, const __u64 *regs, rrctl_peeker *peek,
			 void *context, size_t limit, struct rrctl_buffer *callers)
{
	struct rrctl_unwinding unwinding = { regs, peek, context, limit, .callers = callers };
	struct rrctl_caller only = { .addr = regs[RRCTL_RIP], .sp = regs[RRCTL_RSP] };

	callers->size = 0;
	if (symbols->unwinder_layout != symbols->layout && start_afresh(symbols))
		return -1;
	symbols->unwinding = &unwinding;
	/* A walk that cannot go on has still found the frames so far. */
	dwfl_getthread_frames(symbols->unwinder, ONLY_THREAD, add_frame, symbols);
	symbols->unwinding = NULL;
	if (unwinding.failed)
		return -1;
	return callers->size ? 0 :
			       rrctl_buffer_append(callers, &only, sizeof(only), symbols->error);
}

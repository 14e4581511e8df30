/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What an epoch holds: its log, and the parts of a checkpoint.
 *
 * A log is a sequence of records. A POINT says that the selected thread ran user code until it
 * entered the kernel with the given registers. A CLUE helps to find the next POINT. GIVEN, DESCRIPTOR
 * and RETURNING tell a reader about a call, and replay ignores them. Every other record is an
 * effect, which applies at once and in order.
 *
 * Registers are logged as changes to the thread's last logged registers, which
 * start as those of the epoch's first checkpoint.
 */
#ifndef _UAPI_LINUX_RRCTL_LOG_H
#define _UAPI_LINUX_RRCTL_LOG_H

#include <linux/types.h>

#define RRCTL_PAGE_SIZE 4096ULL

/* The first fifteen are in the order of struct pt_regs and struct user_regs_struct. */
enum rrctl_reg {
	RRCTL_R15,
	RRCTL_R14,
	RRCTL_R13,
	RRCTL_R12,
	RRCTL_RBP,
	RRCTL_RBX,
	RRCTL_R11,
	RRCTL_R10,
	RRCTL_R9,
	RRCTL_R8,
	RRCTL_RAX,
	RRCTL_RCX,
	RRCTL_RDX,
	RRCTL_RSI,
	RRCTL_RDI,
	RRCTL_RIP,
	RRCTL_RFLAGS,
	RRCTL_RSP,
	RRCTL_NR_REGS
};

#define RRCTL_ALL_REGS ((1U << RRCTL_NR_REGS) - 1)

/* No XSAVE image is larger. */
#define RRCTL_XSAVE_MAX 16384

/**
 * struct rrctl_thread_state - one thread in a checkpoint
 * @tid: in the PID namespace of whoever started the recording
 * @cpu: where it last ran
 * @xsave_size: bytes of XSAVE image (standard format) that follow; a multiple of 8
 * @reserved: zero
 * @regs: indexed by &enum rrctl_reg; inside a call, as its POINT logged them
 * @fs_base: the FS segment's base
 * @gs_base: the GS segment's base
 */
struct rrctl_thread_state {
	__u32 tid;
	__u32 cpu;
	__u32 xsave_size;
	__u32 reserved;
	__u64 regs[RRCTL_NR_REGS];
	__u64 fs_base;
	__u64 gs_base;
};

#define RRCTL_MAP_SHARED (1U << 0)
/* A stack, which grows without a record. */
#define RRCTL_MAP_GROWSDOWN (1U << 1)
/* Its contents cannot be recorded: the vDSO's data, or a device. */
#define RRCTL_MAP_OPAQUE (1U << 2)
#define RRCTL_MAP_VDSO (1U << 3)
#define RRCTL_MAP_ALL_FLAGS ((1U << 4) - 1)

/**
 * struct rrctl_mapping - a range of the address space
 * @start: page-aligned
 * @end: page-aligned, exclusive
 * @offset: in bytes, of @start in the file
 * @file: the file behind pages that are not given, or 0 if they are zero
 * @prot: PROT_READ, PROT_WRITE and PROT_EXEC
 * @flags: RRCTL_MAP_*
 * @object: equal among the present mappings that share one file or piece of memory; otherwise 0
 */
struct rrctl_mapping {
	__u64 start;
	__u64 end;
	__u64 offset;
	__u32 file;
	__u16 prot;
	__u16 flags;
	__u64 object;
};

/**
 * struct rrctl_record - the head of every record
 * @type: &enum rrctl_record_type
 * @detail: by type; otherwise zero
 * @size: in bytes, with this head. The next record is at the next multiple of 8.
 * @arg: by type; otherwise zero
 */
struct rrctl_record {
	__u8 type;
	__u8 detail;
	__u16 size;
	__u32 arg;
};

#define RRCTL_RECORD_ALIGN 8
/* A log is read in blocks of whole records, none larger than this. */
#define RRCTL_LOG_BLOCK_MAX (256 * 1024)

/**
 * enum rrctl_record_type - what a record says, and what follows its head
 * @RRCTL_LOG_THREAD: selects thread arg. A log begins with one.
 * @RRCTL_LOG_POINT: detail is an &enum rrctl_point, arg a mask of registers. A __u64 time
 *	(CLOCK_MONOTONIC, ns) follows, then a __u64 for each register in the mask.
 * @RRCTL_LOG_REGS: the kernel set the registers in mask arg; a __u64 for each follows.
 * @RRCTL_LOG_EXTENDED: the kernel set the FS base, GS base (a __u64 each) and XSAVE image.
 * @RRCTL_LOG_WRITE: the kernel stored bytes; a __u64 address and the bytes follow.
 * @RRCTL_LOG_SENT: bytes were written to descriptor arg; detail is an &enum rrctl_stream.
 *	&struct rrctl_sent follows.
 * @RRCTL_LOG_RELAYED: like SENT, for bytes that never were in memory; the bytes follow.
 * @RRCTL_LOG_MAP: a &struct rrctl_mapping replaces whatever was in its range.
 * @RRCTL_LOG_UNMAP: nothing is mapped in a &struct rrctl_range.
 * @RRCTL_LOG_PROTECT: a &struct rrctl_range now has the protection arg.
 * @RRCTL_LOG_MOVE: a &struct rrctl_range moved to the __u64 address that follows it.
 * @RRCTL_LOG_SPAWN: thread arg exists and is selected; REGS and EXTENDED describe it.
 * @RRCTL_LOG_EXIT: the selected thread is gone.
 * @RRCTL_LOG_SIGNAL: signal arg is delivered, to a handler or, if detail is 1, fatally.
 *	&struct rrctl_signal follows. Its effects have their own records.
 * @RRCTL_LOG_CPU: the thread moved to CPU arg: before its next instruction or, if all its
 *	registers follow, where it has those on its way to the next POINT.
 * @RRCTL_LOG_RESUME: the thread had been waiting until the __u64 time that follows.
 * @RRCTL_LOG_CLUE: part of the state at the next POINT, a preemption; detail is an &enum rrctl_clue.
 * @RRCTL_LOG_ORDER: a __u64 time follows, which places the next SENT and RELAYED records among the
 *	output of other processes.
 * @RRCTL_LOG_MARK: the program set a mark or, if detail is 1, asked for an export; its text follows.
 * @RRCTL_LOG_TRACE: the next bytes of thread arg's Intel PT stream; detail is an &enum rrctl_trace.
 *	It comes some time after what it describes, but in the same epoch.
 * @RRCTL_LOG_GIVEN: memory that the thread's call was given, as linux/rrctl_signatures.h has it; a
 *	__u64 address and the bytes follow. Of two records with the same address, the first counts.
 * @RRCTL_LOG_DESCRIPTOR: what descriptor arg, or AT_FDCWD, refers to as the thread's call begins
 *	or, if detail is 1, ends. A &struct rrctl_descriptor follows, or nothing if it is not open.
 *	It holds for the calls after it, until the next such record or the epoch's end.
 * @RRCTL_LOG_RETURNING: the thread's call began before this epoch, with its last logged registers.
 * @RRCTL_LOG_VECTORS: only in a cut recording; see rrctl(5).
 * @RRCTL_LOG_DIGEST: likewise.
 * @RRCTL_NR_RECORD_TYPES: one past the last
 */
enum rrctl_record_type {
	RRCTL_LOG_THREAD = 1,
	RRCTL_LOG_POINT,
	RRCTL_LOG_REGS,
	RRCTL_LOG_EXTENDED,
	RRCTL_LOG_WRITE,
	RRCTL_LOG_SENT,
	RRCTL_LOG_RELAYED,
	RRCTL_LOG_MAP,
	RRCTL_LOG_UNMAP,
	RRCTL_LOG_PROTECT,
	RRCTL_LOG_MOVE,
	RRCTL_LOG_SPAWN,
	RRCTL_LOG_EXIT,
	RRCTL_LOG_SIGNAL,
	RRCTL_LOG_CPU,
	RRCTL_LOG_RESUME,
	RRCTL_LOG_CLUE,
	RRCTL_LOG_ORDER,
	RRCTL_LOG_MARK,
	RRCTL_LOG_TRACE,
	RRCTL_LOG_GIVEN,
	RRCTL_LOG_DESCRIPTOR,
	RRCTL_LOG_RETURNING,
	RRCTL_LOG_VECTORS,
	RRCTL_LOG_DIGEST,
	RRCTL_NR_RECORD_TYPES
};

/*
 * A record that only the module has, with RRCTL_START_REFERS. A &struct rrctl_reference follows, and arg
 * is the number of its file's mapping. It stands for a WRITE of those bytes.
 */
#define RRCTL_LOG_REFERENCE 0x80

struct rrctl_reference {
	__u64 addr;
	__u64 offset;
	__u32 size;
	__u32 file;
	__u64 hash; /* XXH64 of the bytes, with seed 0; an older module's record ends before it */
};

/*
 * Likewise, with RRCTL_START_NO_DATA. A &struct rrctl_range follows, which need not be aligned. It stands
 * for a WRITE whose bytes were not kept.
 */
#define RRCTL_LOG_BLANK 0x81

/* At a call, rax is its number and rip is past the instruction. At a trap, rip is on it. */
enum rrctl_point {
	RRCTL_POINT_CALL,
	RRCTL_POINT_VDSO,  /* a call that stands in for a function of the vDSO */
	RRCTL_POINT_RDTSC, /* or RDTSCP */
	RRCTL_POINT_CPUID,
	RRCTL_POINT_FAULT,	/* any instruction that raises a signal */
	RRCTL_POINT_PREEMPTION, /* anywhere: the first place that agrees with all of its clues */
	RRCTL_POINT_RANDOM,	/* RDRAND, RDSEED or RDPID, its 0x0f replaced by 0xf4 (HLT) */
	RRCTL_POINT_SKIP,	/* only in a cut recording: the first arrival at skipped code */
	RRCTL_NR_POINTS
};

/**
 * enum rrctl_clue - what follows the head of a CLUE
 * @RRCTL_CLUE_EXTENDED: as in RRCTL_LOG_EXTENDED. Each preemption has one.
 * @RRCTL_CLUE_HASHES: a page's __u64 address, then the XXH64 (seed 0) of it and of each page after
 *	it. Together these cover every page that the thread has written since its last POINT.
 * @RRCTL_CLUE_WORDS: pairs of __u64, an aligned address and its value: words that changed lately
 * @RRCTL_CLUE_BYTES: an aligned __u64 address, and whole words from there, near a register's value
 * @RRCTL_CLUE_BRANCHES: a __u64, how many conditional branches the thread has run since its last
 *	POINT. It takes the place of the hashes: no earlier pass of the instruction had that count.
 * @RRCTL_CLUE_TRACE: a __u64, how many bytes the thread's Intel PT stream has by then in this epoch,
 *	without its lead-in. Nothing in the stream tells a preemption from any other interrupt.
 * @RRCTL_NR_CLUES: one past the last
 *
 * WORDS and BYTES let replay pass wrong places quickly. With RRCTL_HAZARD_RACE they may be all that
 * there is, or the hashes may be too few; and another thread may have written the BYTES.
 */
enum rrctl_clue {
	RRCTL_CLUE_EXTENDED,
	RRCTL_CLUE_HASHES,
	RRCTL_CLUE_WORDS,
	RRCTL_CLUE_BYTES,
	RRCTL_CLUE_BRANCHES,
	RRCTL_CLUE_TRACE,
	RRCTL_NR_CLUES
};

/**
 * enum rrctl_trace - how the bytes of a TRACE follow the thread's last ones in the epoch
 * @RRCTL_TRACE_MORE: directly
 * @RRCTL_TRACE_LEAD_IN: they are the last ones before the epoch. They begin anywhere, and nearly
 *	always include a PSB.
 * @RRCTL_TRACE_AFTER_GAP: some were lost in between. It may have no bytes of its own.
 * @RRCTL_NR_TRACES: one past the last
 *
 * A stream covers user mode only, without timing packets, and its returns are not compressed.
 */
enum rrctl_trace {
	RRCTL_TRACE_MORE,
	RRCTL_TRACE_LEAD_IN,
	RRCTL_TRACE_AFTER_GAP,
	RRCTL_NR_TRACES
};

/* Whether a descriptor leads where 1 or 2 did when the recording began. */
enum rrctl_stream {
	RRCTL_STREAM_OTHER,
	RRCTL_STREAM_STDOUT,
	RRCTL_STREAM_STDERR,
	RRCTL_NR_STREAMS
};

struct rrctl_range {
	__u64 start;
	__u64 end;
};

struct rrctl_sent {
	__u64 addr;
	__u64 size;
	__u64 hash; /* XXH64, seed 0 */
};

struct rrctl_signal {
	__s32 code; /* si_code */
	__u32 reserved;
	__u64 addr; /* si_addr of a fault; otherwise zero */
};

/* How much of each buffer that is written out is GIVEN, and how many elements of a list. */
#define RRCTL_EXCERPT_BYTES 32
#define RRCTL_EXCERPT_ITEMS 32
/* Likewise, of an exec's arguments and of the pointers to its environment. */
#define RRCTL_EXCERPT_WORDS 1024

/**
 * struct rrctl_descriptor - an open file. Its name and its two socket addresses follow, unpadded.
 * @inode: its number
 * @peer_inode: of a Unix socket's other end, or 0
 * @device: that holds the inode, as stat(2) encodes it
 * @rdev: likewise, the device that it is
 * @mode: as stat(2) has it
 * @name_size: its path, or a socket's protocol, without a NUL; 0 if that is too long
 * @local_size: a socket's own address, or 0
 * @peer_size: that of its other end, or 0
 */
struct rrctl_descriptor {
	__u64 inode;
	__u64 peer_inode;
	__u32 device;
	__u32 rdev;
	__u16 mode;
	__u16 name_size;
	__u16 local_size;
	__u16 peer_size;
};

#endif /* _UAPI_LINUX_RRCTL_LOG_H */

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The registers of the test PMU. The QEMU plugin is its hardware, and shares the guest's memory.
 * Each CPU's are used only by that CPU, which is one thread of QEMU, so nothing needs a barrier.
 */
#ifndef TEST_PMU_BOARD_H
#define TEST_PMU_BOARD_H

#include <linux/types.h>

/* Linux leaves the first megabyte alone. */
#define BOARD_ADDR 0x8000
#define BOARD_MAGIC 0x554d502074736554ULL
#define BOARD_CPUS 8
#define BOARD_FRAMES 2

/* Addresses are physical. */
struct board_cpu {
	__u64 branches; /* conditional ones, in user mode */
	__u64 entries;	/* into the kernel */
	__u64 due; /* from so many branches on, it crawls so that an interrupt can come; or 0 */
	__u64 frames[BOARD_FRAMES]; /* where an interrupt or exception may store the user's rip */

	__u64 pt_table; /* an array with the address of each page of the ring; 0 while PT is off */
	__u64 pt_size;
	__u64 pt_offset;
	__u64 pt_until_psb; /* bytes */
} __attribute__((__aligned__(128)));

struct board {
	__u64 magic;
	__u64 pt_overflow_period; /* it loses some of the trace once in so many blocks; or 0 */
	struct board_cpu cpus[BOARD_CPUS];
};

#endif /* TEST_PMU_BOARD_H */

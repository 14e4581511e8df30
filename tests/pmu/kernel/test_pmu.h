/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TEST_PMU_H
#define TEST_PMU_H

#include <linux/io.h>
#include <linux/smp.h>

#include "board.h"

static inline struct board *the_board(void)
{
	return phys_to_virt(BOARD_ADDR);
}

static inline struct board_cpu *this_board_cpu(void)
{
	return &the_board()->cpus[smp_processor_id()];
}

int counters_init(void);
void counters_deinit(void);
int pt_init(void);
void pt_deinit(void);

#endif /* TEST_PMU_H */

/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_SITES_H
#define RRCTL_REPLAY_SITES_H

#include "util/base.h"

#define RRCTL_SITES_WINDOW_BYTES (256U << 10)

size_t rrctl_sites_find(void *unused, int fd, uint64_t *offsets, size_t room);

#endif /* RRCTL_REPLAY_SITES_H */

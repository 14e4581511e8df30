/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_CGROUP_H
#define RRCTL_CGROUP_H

#include <linux/memcontrol.h>

#include "compat/symbols.h"

#ifdef CONFIG_MEMCG

/* Each of these accepts NULL, which is what a kernel without the controller has. */
static inline struct mem_cgroup *rrctl_cgroup_get(struct mem_cgroup *cgroup)
{
	if (cgroup)
		css_get(&cgroup->css);
	return cgroup;
}

static inline struct mem_cgroup *rrctl_cgroup_root(struct mem_cgroup *cgroup)
{
	while (cgroup && parent_mem_cgroup(cgroup))
		cgroup = parent_mem_cgroup(cgroup);
	return cgroup;
}

static inline bool rrctl_cgroup_contains(struct mem_cgroup *ancestor, struct mem_cgroup *cgroup)
{
	return cgroup && mem_cgroup_is_descendant(cgroup, ancestor);
}

/* Whether it, or an ancestor, has less than one part in @divisor of its limit left. */
static inline bool rrctl_cgroup_is_crowded(struct mem_cgroup *cgroup, unsigned int divisor)
{
	for (; cgroup; cgroup = parent_mem_cgroup(cgroup)) {
		struct page_counter *pages = &cgroup->memory;
		unsigned long limit = min(READ_ONCE(pages->max), READ_ONCE(pages->high));

		if (page_counter_read(pages) > limit - limit / divisor)
			return true;
	}
	return false;
}

/* Whether it and its ancestors can take so many more pages, by dropping cached files at worst. */
static inline bool rrctl_cgroup_has_room(struct mem_cgroup *cgroup, unsigned long pages)
{
	for (; cgroup; cgroup = parent_mem_cgroup(cgroup)) {
		unsigned long cached = rrctl_import(memcg_page_state)(cgroup, NR_INACTIVE_FILE) +
				       rrctl_import(memcg_page_state)(cgroup, NR_ACTIVE_FILE);

		if (page_counter_read(&cgroup->memory) + pages >
		    READ_ONCE(cgroup->memory.max) + cached)
			return false;
	}
	return true;
}

#else

#define rrctl_cgroup_get(cgroup) NULL
#define rrctl_cgroup_root(cgroup) NULL
#define rrctl_cgroup_contains(ancestor, cgroup) false
#define rrctl_cgroup_is_crowded(cgroup, divisor) false
#define rrctl_cgroup_has_room(cgroup, pages) true

#endif

#endif /* RRCTL_CGROUP_H */

// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/preempt.h>
#include <linux/rcupdate.h>

#include "compat/symbols.h"
#include "cpu.h"
#include "device.h"
#include "heritage.h"
#include "hooks.h"
#include "netlink.h"
#include "relief.h"
#include "rollback/loan.h"
#include "roster.h"
#include "step.h"
#include "steward.h"
#include "tree.h"

static int __init rrctl_init(void)
{
	int err;

	BUILD_BUG_ON(RRCTL_PAGE_SIZE != PAGE_SIZE);
	BUILD_BUG_ON(sizeof(struct rrctl_record) != 8);
	BUILD_BUG_ON(sizeof(struct rrctl_mapping) != 40);
	BUILD_BUG_ON(sizeof(struct rrctl_thread_state) != 176);
	BUILD_BUG_ON(sizeof(struct rrctl_epoch_info) != 104);
	BUILD_BUG_ON(sizeof(struct rrctl_file_info) != 40);
	BUILD_BUG_ON(sizeof(struct rrctl_read) != 40);
	BUILD_BUG_ON(sizeof(struct rrctl_pages) != 160);
	BUILD_BUG_ON(sizeof(struct rrctl_process_info) != 72);
	BUILD_BUG_ON(sizeof(struct rrctl_sites) != 16);
	BUILD_BUG_ON(sizeof(struct rrctl_state) != 576);
	BUILD_BUG_ON(sizeof(struct rrctl_finding) != 256);
	BUILD_BUG_ON(sizeof(struct rrctl_drive) != 200);

	err = rrctl_cpu_init();
	if (err)
		return err;
	err = rrctl_symbols_init();
	if (err)
		return err;
	err = rrctl_trees_init();
	if (err)
		return err;
	err = rrctl_heritages_init();
	if (err)
		goto err_heritages;
	err = rrctl_relief_init();
	if (err)
		goto err_relief;
	preempt_notifier_inc();
	err = rrctl_hooks_init();
	if (err)
		goto err_hooks;
	err = rrctl_loans_init();
	if (err)
		goto err_loans;
	err = rrctl_steps_init();
	if (err)
		goto err_steps;
	err = rrctl_netlink_init();
	if (err)
		goto err_netlink;
	err = rrctl_device_init();
	if (err)
		goto err_device;
	return 0;

err_device:
	rrctl_netlink_deinit();
err_netlink:
	rrctl_steps_deinit();
err_steps:
	rrctl_loans_deinit();
err_loans:
	rrctl_hooks_deinit();
err_hooks:
	preempt_notifier_dec();
	rrctl_relief_deinit();
err_relief:
	rrctl_heritages_deinit();
err_heritages:
	rrctl_trees_deinit();
	return err;
}

/* Every recorded thread and every open device pins the module. Only the dead have rings left. */
static void __exit rrctl_exit(void)
{
	rrctl_device_deinit();
	rrctl_netlink_deinit();
	rrctl_steps_deinit();
	rrctl_loans_deinit();
	rrctl_hooks_deinit();
	preempt_notifier_dec();
	/* The last thread may still be returning from the function that unpinned us. */
	synchronize_rcu_tasks();
	rrctl_roster_deinit();
	rrctl_steward_deinit();
	rrctl_relief_deinit();
	rrctl_heritages_deinit();
	rrctl_trees_deinit();
}

module_init(rrctl_init);
module_exit(rrctl_exit);
MODULE_DESCRIPTION("Flight recorder for processes");
MODULE_LICENSE("GPL");
MODULE_VERSION(RRCTL_VERSION);

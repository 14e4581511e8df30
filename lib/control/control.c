// SPDX-License-Identifier: LGPL-2.1-or-later
/* control.c - commands on a process that is being recorded, and the list of those. */
#include "control/control.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "control/skew.h"

#define DEVICE "/dev/rrctl"

int rrctl_device_open(struct rrctl_error *error)
{
	int device = open(DEVICE, O_RDWR | O_CLOEXEC);

	if (device >= 0)
		return device;
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO) {
		rrctl_error_set(error, RRCTL_UNSUPPORTED, "the rrctl module is not loaded");
		rrctl_error_hint(error, "run 'modprobe rrctl' as root, or see 'rrctl doctor'");
		return -1;
	}
	if (errno != EACCES && errno != EPERM)
		return rrctl_fail(error, "cannot open " DEVICE ": %m");
	rrctl_error_set(error, RRCTL_UNSUPPORTED, "cannot open " DEVICE ": %m");
	rrctl_error_hint(error, "ask an administrator to add you to the group rrctl");
	return -1;
}

/*
 * @given, unless NULL, begins with its size: the caller may have been built against an older or a
 * newer header. Returns false if it asks for something that @known has no room for.
 */
bool rrctl_options_import(void *known, size_t size, const void *given)
{
	size_t given_size = given ? *(const size_t *)given : 0;

	memset(known, 0, size);
	if (given)
		memcpy(known, given, min_u64(given_size, size));
	return given_size <= size || is_all_zero(given + size, given_size - size);
}

int rrctl_control(enum rrctl_cmd command, const struct rrctl_subject *subject, uint64_t *epoch,
		  struct rrctl_error *error)
{
	int device __cleanup_close = rrctl_device_open(error);

	return device < 0 ? -1 : rrctl_netlink_control(device, command, subject, epoch, error);
}

static int control_pid(enum rrctl_cmd command, int pid, struct rrctl_error *error)
{
	return rrctl_control(command, &(struct rrctl_subject){ .pid = pid }, NULL, error);
}

int rrctl_process_detach(int pid, struct rrctl_error *error)
{
	return control_pid(RRCTL_CMD_DETACH, pid, error);
}

int rrctl_process_freeze(int pid, struct rrctl_error *error)
{
	return control_pid(RRCTL_CMD_FREEZE, pid, error);
}

int rrctl_process_thaw(int pid, struct rrctl_error *error)
{
	return control_pid(RRCTL_CMD_THAW, pid, error);
}

int rrctl_process_pause_recording(int pid, struct rrctl_error *error)
{
	return control_pid(RRCTL_CMD_PAUSE, pid, error);
}

int rrctl_process_resume_recording(int pid, struct rrctl_error *error)
{
	return control_pid(RRCTL_CMD_RESUME, pid, error);
}

int rrctl_process_checkpoint(int pid, uint64_t *epoch, struct rrctl_error *error)
{
	return rrctl_control(RRCTL_CMD_CHECKPOINT, &(struct rrctl_subject){ .pid = pid }, epoch,
			     error);
}

int rrctl_process_rollback(int pid, const struct rrctl_rollback *request, uint64_t *epoch,
			   struct rrctl_error *error)
{
	int device __cleanup_close = -1;
	struct rrctl_rollback known;

	if (!rrctl_options_import(&known, sizeof(known), request) || known.allows_irreversible > 1)
		return rrctl_fail(error, "this version of librrctl lacks an option that was given");
	device = rrctl_device_open(error);
	return device < 0 ? -1 : rrctl_netlink_rollback(device, pid, &known, epoch, error);
}

int rrctl_process_list(rrctl_state_visitor visit, void *context, struct rrctl_error *error)
{
	int device __cleanup_close = rrctl_device_open(error);
	struct rrctl_state state = {};
	int more;

	if (device < 0)
		return -1;
	while ((more = TEMP_FAILURE_RETRY(ioctl(device, RRCTL_IOC_STATE, &state))) > 0) {
		if (visit(context, &state, error))
			return -1;
	}
	return more ? rrctl_fail_request(error, "list the recordings") : 0;
}

// SPDX-License-Identifier: LGPL-2.1-or-later
/* netlink.c - the module's commands. Each has a socket of its own, so they share no state. */
#include "control/netlink.h"

#include <dlfcn.h>
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdio.h>
#include <sys/auxv.h>

struct request {
	struct nl_sock *socket;
	struct nl_msg *message;
	const char *action;
	struct rrctl_error *error;
	struct rrctl_module_status *status;
	bool refused;
};

static void request_deinit(struct request *request)
{
	nlmsg_free(request->message);
	nl_socket_free(request->socket);
}

static int request_begin(struct request *request, enum rrctl_cmd command, int device)
{
	int family, on = 1;

	request->socket = nl_socket_alloc();
	request->message = nlmsg_alloc();
	if (!request->socket || !request->message)
		return rrctl_fail_memory(request->error);
	family = genl_connect(request->socket) ?:
						 genl_ctrl_resolve(request->socket, RRCTL_GENL_NAME);
	if (family < 0)
		return rrctl_fail_as(request->error, RRCTL_UNSUPPORTED,
				     "cannot reach the rrctl module by netlink: %s",
				     nl_geterror(family));

	/* Without these, a refusal merely comes without its explanation. */
	setsockopt(nl_socket_get_fd(request->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on,
		   sizeof(on));
	setsockopt(nl_socket_get_fd(request->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on,
		   sizeof(on));
	if (!genlmsg_put(request->message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, command,
			 RRCTL_GENL_VERSION) ||
	    nla_put_u32(request->message, RRCTL_A_DEVICE, device))
		return rrctl_fail_memory(request->error);
	return 0;
}

static int on_refusal(struct sockaddr_nl *sender, struct nlmsgerr *refusal, void *context)
{
	struct nlmsghdr *header = (void *)refusal - NLMSG_HDRLEN;
	const char *reason = strerror(-refusal->error);
	struct request *request = context;
	struct nlattr *text = NULL;

	(void)sender;
	if ((header->nlmsg_flags & NLM_F_ACK_TLVS) && (header->nlmsg_flags & NLM_F_CAPPED))
		text = nlmsg_find_attr(header, sizeof(*refusal), NLMSGERR_ATTR_MSG);
	rrctl_error_set(request->error, refusal->error == -EPERM ? RRCTL_UNSUPPORTED : RRCTL_FAILED,
			"cannot %s: %s", request->action, text ? nla_get_string(text) : reason);
	request->refused = true;
	return NL_STOP;
}

static uint64_t get_u64(struct nlattr *attribute)
{
	return attribute && nla_len(attribute) == sizeof(uint64_t) ? nla_get_u64(attribute) : 0;
}

static uint32_t get_u32(struct nlattr *attribute)
{
	return attribute && nla_len(attribute) == sizeof(uint32_t) ? nla_get_u32(attribute) : 0;
}

static int on_status(struct nl_msg *reply, void *context)
{
	struct nlattr *attributes[RRCTL_A_MAX + 1];
	struct request *request = context;

	if (!request->status || genlmsg_parse(nlmsg_hdr(reply), 0, attributes, RRCTL_A_MAX, NULL))
		return NL_SKIP;
	request->status->running = get_u32(attributes[RRCTL_A_RUNNING]);
	request->status->ending = (struct rrctl_ending){
		.processes = get_u64(attributes[RRCTL_A_PROCESSES]),
		.epochs_begun = get_u64(attributes[RRCTL_A_EPOCHS]),
		.shortages = get_u64(attributes[RRCTL_A_SHORTAGES]),
		.forks = get_u64(attributes[RRCTL_A_FORKS]),
		.peak_memory_bytes = get_u64(attributes[RRCTL_A_PEAK_MEMORY]),
		.stop = get_u32(attributes[RRCTL_A_STOP_REASON]),
		.stop_detail = get_u32(attributes[RRCTL_A_STOP_DETAIL]),
	};
	/* A newer module may have reasons that this file format has not. */
	if (request->status->ending.stop >= RRCTL_NR_STOPS)
		request->status->ending.stop = RRCTL_STOP_NONE;
	return NL_OK;
}

static int request_send(struct request *request)
{
	int err;

	nl_socket_modify_err_cb(request->socket, NL_CB_CUSTOM, on_refusal, request);
	nl_socket_modify_cb(request->socket, NL_CB_VALID, NL_CB_CUSTOM, on_status, request);
	err = nl_send_auto(request->socket, request->message);
	if (err >= 0)
		err = nl_wait_for_ack(request->socket);
	if (request->refused)
		return -1;
	if (err < 0)
		return rrctl_fail(request->error, "cannot %s: %s", request->action,
				  nl_geterror(err));
	return 0;
}

/* Every 64-bit process has the same vDSO, and the module reads no symbol tables. */
static int find_vdso_functions(uint32_t *offsets, struct rrctl_error *error)
{
	static const char *const names[RRCTL_NR_VDSO] = {
		[RRCTL_VDSO_CLOCK_GETTIME] = "__vdso_clock_gettime",
		[RRCTL_VDSO_CLOCK_GETRES] = "__vdso_clock_getres",
		[RRCTL_VDSO_GETTIMEOFDAY] = "__vdso_gettimeofday",
		[RRCTL_VDSO_TIME] = "__vdso_time",
		[RRCTL_VDSO_GETCPU] = "__vdso_getcpu",
		[RRCTL_VDSO_GETRANDOM] = "__vdso_getrandom",
	};
	uintptr_t base = getauxval(AT_SYSINFO_EHDR);
	void *vdso;

	if (!base)
		return 0;
	vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	if (!vdso)
		return rrctl_fail_as(error, RRCTL_UNSUPPORTED, "cannot read the vDSO's symbols");
	for (size_t i = 0; i < RRCTL_NR_VDSO; i++) {
		void *function = dlsym(vdso, names[i]);

		offsets[i] = function ? (uintptr_t)function - base : 0;
	}
	dlclose(vdso);
	return 0;
}

static int put_unless_zero(struct nl_msg *message, enum rrctl_attr type, uint64_t value)
{
	return value ? nla_put_u64(message, type, value) : 0;
}

int rrctl_netlink_start(int device, int pidfd, const struct rrctl_record_options *options,
			struct rrctl_error *error)
{
	struct request request __cleanup(request_deinit) = { .action = "start recording",
							     .error = error };
	uint32_t keep_epochs = min_u64(options->keep_epochs, UINT32_MAX);
	uint32_t flags = RRCTL_START_AT_EXEC, vdso[RRCTL_NR_VDSO] = {};
	struct nl_msg *message;

	if (!options->keep_ns && !keep_epochs)
		flags |= RRCTL_START_LOSSLESS;
	if (options->flags & RRCTL_RECORD_FINDS_SITES)
		flags |= RRCTL_START_FINDS_SITES;
	if (find_vdso_functions(vdso, error) || request_begin(&request, RRCTL_CMD_START, device))
		return -1;
	message = request.message;
	if (nla_put_u32(message, RRCTL_A_PIDFD, pidfd) ||
	    nla_put_u32(message, RRCTL_A_FLAGS, flags) ||
	    nla_put(message, RRCTL_A_VDSO, sizeof(vdso), vdso) ||
	    put_unless_zero(message, RRCTL_A_EPOCH_NS, options->epoch_ns) ||
	    put_unless_zero(message, RRCTL_A_KEEP_NS, options->keep_ns) ||
	    put_unless_zero(message, RRCTL_A_MAX_MEMORY, options->max_memory_bytes) ||
	    ((options->flags & RRCTL_RECORD_CHAOS) &&
	     nla_put_u64(message, RRCTL_A_CHAOS_SEED, options->chaos_seed)) ||
	    (keep_epochs && nla_put_u32(message, RRCTL_A_KEEP_EPOCHS, keep_epochs)))
		return rrctl_fail_memory(error);
	return request_send(&request);
}

/* Unless @signal is 0, each process gets it as it is let go. */
int rrctl_netlink_stop(int device, int signal, struct rrctl_error *error)
{
	struct request request __cleanup(request_deinit) = { .action = "stop recording",
							     .error = error };

	if (request_begin(&request, RRCTL_CMD_STOP, device))
		return -1;
	if (signal && nla_put_u32(request.message, RRCTL_A_SIGNAL, signal))
		return rrctl_fail_memory(error);
	return request_send(&request);
}

int rrctl_netlink_status(int device, struct rrctl_module_status *status, struct rrctl_error *error)
{
	struct request request __cleanup(request_deinit) = {
		.action = "learn the recording's status",
		.error = error,
		.status = status,
	};

	return request_begin(&request, RRCTL_CMD_STATUS, device) ?: request_send(&request);
}

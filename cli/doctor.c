// SPDX-License-Identifier: GPL-2.0-or-later
/* doctor.c - says what this machine can do, and how to mend what it cannot. */
#include <cpuid.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "command.h"
#include "control/control.h"
#include "control/skew.h"
#include "control/counter_test.h"
#include "replay/counter.h"
#include "report.h"
#include "text.h"
#include "trial.h"
#include "units.h"

enum verdict {
	GOOD,
	LIMITED,
	MISSING
};

struct finding {
	enum verdict verdict;
	struct rrctl_error text; /* its hint is the remedy */
};

static __printf(3, 4) void find(struct finding *finding, enum verdict verdict, const char *format,
				...)
{
	va_list arguments;

	finding->verdict = verdict;
	va_start(arguments, format);
	vsnprintf(finding->text.message, sizeof(finding->text.message), format, arguments);
	va_end(arguments);
}

struct line {
	char text[128];
};

/* Empty if it cannot be read. */
static struct line read_line(const char *path)
{
	int fd __cleanup_close = open(path, O_RDONLY | O_CLOEXEC);
	struct line line = {};

	if (read(fd, line.text, sizeof(line.text) - 1) > 0)
		line.text[strcspn(line.text, "\n")] = '\0';
	return line;
}

static bool is_loaded(void)
{
	return !access("/sys/module/rrctl", F_OK);
}

/* As Kbuild has it. */
static bool is_supported(const struct utsname *kernel)
{
	char *rest;
	long major = strtol(kernel->release, &rest, 10), minor = strtol(rest + !!*rest, NULL, 10);

	return major == 6 && minor >= 1 && minor <= 12 && !strstr(kernel->version, "PREEMPT_RT");
}

static void check_cpu(struct finding *finding)
{
	unsigned int eax, ebx, ecx = 0, edx;

	__get_cpuid(1, &eax, &ebx, &ecx, &edx);
	if (ecx & bit_OSXSAVE)
		find(finding, GOOD, "it has XSAVE");
	else
		find(finding, MISSING, "it lacks XSAVE, which recording and replay need");
}

static void check_replay(struct finding *finding)
{
	struct rrctl_tracee tracee __cleanup(rrctl_tracee_deinit) = {};

	if (rrctl_tracee_init(&tracee, 0, &finding->text))
		finding->verdict = MISSING;
	else
		find(finding, GOOD, "a confined process can be started and traced");
}

static void check_headers(struct finding *finding)
{
	struct utsname names = {};
	char path[sizeof(names.release) + 32];

	uname(&names);
	snprintf(path, sizeof(path), "/lib/modules/%s/build", names.release);
	if (!access(path, F_OK)) {
		find(finding, GOOD, "those of %s are installed", names.release);
		return;
	}
	find(finding, is_loaded() ? LIMITED : MISSING,
	     "those of %s are not installed, so the module cannot be built here", names.release);
	if (is_supported(&names))
		rrctl_error_hint(&finding->text, "apt install linux-headers-%s", names.release);
}

static void check_signing(struct finding *finding)
{
	struct line lockdown = read_line("/sys/kernel/security/lockdown");
	bool demanded = read_line("/sys/module/module/parameters/sig_enforce").text[0] == 'Y' ||
			(lockdown.text[0] && !strstr(lockdown.text, "[none]"));

	if (!demanded || is_loaded()) {
		find(finding, GOOD,
		     demanded ? "the kernel trusts the module" :
				"the kernel takes unsigned modules");
		return;
	}
	find(finding, LIMITED, "the kernel takes only signed modules, as under Secure Boot");
	rrctl_error_hint(
		&finding->text,
		"enrol the key that DKMS signs with: 'mokutil --import /var/lib/dkms/mok.pub', and reboot");
}

static void check_module(struct finding *finding)
{
	struct rrctl_module_version version = rrctl_module_version();
	struct utsname names = {};

	uname(&names);
	if (!is_loaded() && !is_supported(&names)) {
		find(finding, MISSING, "it does not support this kernel, %s", names.release);
		rrctl_error_hint(
			&finding->text,
			"boot Debian's 6.1 or 6.12, without real time; or record in a virtual machine with rrctl-vm");
	} else if (!is_loaded()) {
		find(finding, MISSING, "it is not loaded, so nothing can be recorded");
		rrctl_error_hint(
			&finding->text,
			"install rrctl-dkms from 'make deb', and run 'modprobe rrctl'; or record in a virtual machine with rrctl-vm");
	} else if (version.is_older) {
		find(finding, LIMITED,
		     "version %s is loaded, which may lack some of what rrctl %s asks for",
		     version.text, rrctl_version());
		rrctl_error_hint(&finding->text, "upgrade the module to %s", rrctl_version());
	} else {
		find(finding, GOOD, "version %s is loaded", version.text);
	}
}

static void check_device(struct finding *finding)
{
	int device __cleanup_close = rrctl_device_open(&finding->text);

	if (device >= 0) {
		find(finding, GOOD, "you may open /dev/rrctl");
		return;
	}
	finding->verdict = MISSING;
	if (!getgrnam("rrctl"))
		rrctl_error_hint(
			&finding->text,
			"for users other than root: groupadd --system rrctl, and install the udev rule");
}

static void check_tracing(struct finding *finding)
{
	long scope = strtol(read_line("/proc/sys/kernel/yama/ptrace_scope").text, NULL, 10);

	if (!scope || (scope < 3 && !geteuid())) {
		find(finding, GOOD, "Yama does not keep you from attaching");
		return;
	}
	find(finding, scope == 1 ? LIMITED : MISSING,
	     "Yama's ptrace_scope is %ld, so you cannot %s", scope,
	     scope == 1 ? "attach to a running process" : "record");
	rrctl_error_hint(&finding->text, scope < 3 ?
						 "use root, or set kernel.yama.ptrace_scope to 0" :
						 "boot with a lower kernel.yama.ptrace_scope");
}

/* Nothing needs a counter or PT, so their lack only limits. One that lies is worse. */
static void find_failed_trial(struct finding *finding, const char *remedy)
{
	finding->verdict = finding->text.status == RRCTL_DIVERGED ? MISSING : LIMITED;
	if (finding->verdict == MISSING)
		rrctl_error_hint(&finding->text, "%s", remedy);
}

static void check_counter(struct finding *finding)
{
	struct rrctl_replay_result result;
	struct rrctl_error replay;

	finding->verdict = LIMITED;
	if (rrctl_counter_test_module(&finding->text)) {
		if (!finding->text.hint[0])
			rrctl_error_hint(&finding->text,
					 "all works without one; preemptions only cost more");
	} else if (trial_of_counter(&result, &finding->text)) {
		find_failed_trial(finding, "record with --no-counter");
	} else if (!result.counted) {
		find(finding, LIMITED, "it passes its self-test, but no point was named by it");
	} else if (rrctl_counter_check(&replay)) {
		find(finding, LIMITED, "recording counts branches, but replay cannot: %s",
		     replay.message);
		rrctl_error_hint(&finding->text,
				 "for faster replays, set kernel.perf_event_paranoid to 2");
	} else if (result.counter_setbacks) {
		find(finding, LIMITED, "it counts rightly, but interrupts later than expected");
	} else {
		find(finding, GOOD, "it passes its self-test, and replay found %s by count",
		     format_count(result.counted, "point").text);
	}
}

static void check_pt(struct finding *finding)
{
	struct rrctl_check_result result;

	if (trial_of_pt(&result, &finding->text))
		find_failed_trial(finding, "record without --pt");
	else
		find(finding, result.gaps || !result.agreed ? LIMITED : GOOD,
		     "Intel PT agrees with replay on %" PRIu64 " of %" PRIu64 " branches, with %s",
		     result.agreed, result.branches, format_count(result.gaps, "gap").text);
}

static const struct {
	const char *name;
	void (*run)(struct finding *finding);
} checks[] = {
	{ "cpu", check_cpu },	      { "replay", check_replay },   { "headers", check_headers },
	{ "signing", check_signing }, { "module", check_module },   { "device", check_device },
	{ "tracing", check_tracing }, { "counter", check_counter }, { "pt", check_pt },
};

static const char
	*const verdicts[] = { [GOOD] = "ok", [LIMITED] = "limited", [MISSING] = "missing" };

static void print_finding(const char *name, const struct finding *finding)
{
	printf("%-8s %-8s ", verdicts[finding->verdict], name);
	print_escaped(stdout, finding->text.message);
	putchar('\n');
	if (finding->verdict && finding->text.hint[0]) {
		printf("%18shint: ", "");
		print_escaped(stdout, finding->text.hint);
		putchar('\n');
	}
}

static int examine(bool json)
{
	json_t *list = json ? json_array() : NULL;
	int status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct finding finding = {};

		checks[i].run(&finding);
		if (finding.verdict == MISSING)
			status = RRCTL_UNSUPPORTED;
		if (json)
			json_array_append_new(
				list, json_pack("{s:s,s:s,s:o,s:o}", "check", checks[i].name,
						"verdict", verdicts[finding.verdict], "text",
						json_text(finding.text.message), "hint",
						json_text(finding.text.hint[0] ? finding.text.hint :
										 NULL)));
		else
			print_finding(checks[i].name, &finding);
	}
	return (json ? print_json(list) : 0) ?: status;
}

static int run(int argc, char **argv)
{
	bool json = false;
	int status;

	if (!parse_only_json(argc, argv, &json, &status))
		return status;
	return optind < argc ? usage_error("unexpected argument '%s'", argv[optind]) :
			       examine(json);
}

const struct command doctor_command = {
	.name = "doctor",
	.arguments = "[OPTIONS]",
	.summary =
		"Say whether this machine can record and replay, and how to mend what is missing",
	.options = "      --json             print JSON\n",
	.run = run,
};

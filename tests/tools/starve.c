// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * starve RESTLESS MODULE STEP [pages]: as root, on the debug kernel. Repeats STEP, and fails the first
 * allocation that the module makes for it, then the second, and so on; first of objects, then of
 * pages. The step may fail, but RESTLESS has to pass its checks and go on answering.
 *
 * A STEP is one of those below, or a deed of RESTLESS. The calls and page faults of a deed run under
 * the module's wrappers, but what those allocate is the process's own, and is spared.
 */
#include <linux/rrctl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "control/netlink.h"
#include "family.h"

/* The debug kernel has no other module. */
#define MODULES_START 0xffffffffa0000000UL
#define MODULES_END 0xffffffffff000000UL
#define PATIENCE_MS 60000
/* Runs differ a little, so one that ends before the chosen allocation does not end the sweep. */
#define MISSES_MAX 2

struct range {
	unsigned long start, end;
};

static const char *program, *injector = "failslab", *deed;
static int module, orders, answers;
static pid_t pid;
static unsigned long nth;
static uint64_t epoch;
static struct rrctl_error error;

static FILE *open_knob(const char *name, const char *mode)
{
	char path[128];
	FILE *knob;

	snprintf(path, sizeof(path), "/sys/kernel/debug/%s/%s", injector, name);
	knob = fopen(path, mode);
	if (!knob)
		err(1, "%s", path);
	return knob;
}

static void set(const char *name, unsigned long value)
{
	FILE *knob = open_knob(name, "w");

	CHECK(fprintf(knob, "%lu\n", value) > 0 && !fclose(knob));
}

static unsigned long get(const char *name)
{
	FILE *knob = open_knob(name, "r");
	char text[32];

	CHECK(fgets(text, sizeof(text), knob) && !fclose(knob));
	return strtoul(text, NULL, 0);
}

static struct range find_function(const char *name)
{
	struct range range = { 0, ~0UL };
	FILE *symbols = fopen("/proc/kallsyms", "r");
	char line[256];

	CHECK(symbols);
	/* Each line is an address of 16 digits, a letter and a name. */
	while (!range.start && fgets(line, sizeof(line), symbols)) {
		line[strcspn(line, "\t\n")] = '\0';
		if (!strcmp(line + 19, name))
			range.start = strtoul(line, NULL, 16);
	}
	if (!range.start)
		errx(1, "the kernel has no function %s", name);
	rewind(symbols);
	while (fgets(line, sizeof(line), symbols)) {
		unsigned long addr = strtoul(line, NULL, 16);

		if (addr > range.start && addr < range.end)
			range.end = addr;
	}
	fclose(symbols);
	return range;
}

static void await_answer(void)
{
	struct pollfd answer = { .fd = answers, .events = POLLIN };
	int status = 0;
	char byte;

	if (poll(&answer, 1, PATIENCE_MS) != 1)
		errx(1, "%s, allocation %lu: pid %d no longer answers", injector, nth, pid);
	if (read(answers, &byte, 1) != 1 && waitpid(pid, &status, 0))
		errx(1, "%s, allocation %lu: pid %d ended with status %#x", injector, nth, pid,
		     status);
}

static void order(const char *name)
{
	/* If it is dead, the lack of an answer says how. */
	CHECK(dprintf(orders, "%s\n", name) > 0 || errno == EPIPE);
	await_answer();
}

static void start_subject(void)
{
	int input[2], output[2];

	CHECK(!pipe(input) && !pipe(output));
	pid = family_start(program, "obey", ".", input[0], output[1]);
	close(input[0]);
	close(output[1]);
	orders = input[1];
	answers = output[0];
	await_answer();
}

static int attach(void)
{
	struct rrctl_record_options options = {
		.size = sizeof(options),
		.epoch_ns = 3600000000000,
		.keep_epochs = RRCTL_KEEP_EPOCHS_MAX,
		.flags = RRCTL_RECORD_NO_COUNTER | RRCTL_RECORD_PARALLEL,
	};

	return rrctl_process_attach(pid, &options, &error);
}

static int detach(void)
{
	return rrctl_process_detach(pid, &error);
}

static int checkpoint(void)
{
	return rrctl_process_checkpoint(pid, &epoch, &error);
}

static int export(void)
{
	struct rrctl_export request = { .size = sizeof(request) };
	int fd = open("/dev/null", O_WRONLY);
	int result = rrctl_process_export(pid, fd, "/dev/null", &request, &error);

	close(fd);
	return result;
}

static int freeze(void)
{
	return rrctl_process_freeze(pid, &error) ?: rrctl_process_thaw(pid, &error);
}

static int pause_recording(void)
{
	return rrctl_process_pause_recording(pid, &error) ?:
		       rrctl_process_resume_recording(pid, &error);
}

static int roll_back(void)
{
	struct rrctl_rollback request = { .size = sizeof(request),
					  .epoch = epoch,
					  .allows_irreversible = 1 };
	uint64_t now;

	return rrctl_process_rollback(pid, &request, &now, &error);
}

static int borrow(void)
{
	int device = open("/dev/rrctl", O_RDWR), tid;
	int result = rrctl_netlink_borrow(device, pid, &tid, &error);

	close(device);
	return result;
}

static int load(void)
{
	return syscall(SYS_finit_module, module, "", 0);
}

static int do_deed(void)
{
	order(deed);
	return 0;
}

static void prepare_nothing(void)
{
}

static void prepare_unloaded(void)
{
	while (syscall(SYS_delete_module, "rrctl", O_NONBLOCK) && errno == EWOULDBLOCK)
		usleep(10000);
}

static void prepare_attached(void)
{
	if (attach())
		errx(1, "%s", error.message);
	order("scribble");
}

/* The subject is asleep in its read again, so that the epoch does not begin with its answer. */
static void prepare_past(void)
{
	prepare_attached();
	usleep(50000);
	if (checkpoint())
		errx(1, "%s", error.message);
	order("scribble");
}

static const struct step {
	const char *name;
	void (*prepare)(void);
	int (*run)(void);
	bool is_undone; /* when it fails, so that it can be tried again as things are */
} steps[] = {
	{ "load", prepare_unloaded, load, false },
	{ "attach", prepare_nothing, attach, false },
	{ "checkpoint", prepare_attached, checkpoint, false },
	{ "export", prepare_attached, export, true },
	{ "freeze", prepare_attached, freeze, false },
	{ "pause", prepare_attached, pause_recording, false },
	{ "rollback", prepare_past, roll_back, true },
	{ "borrow", prepare_attached, borrow, true },
	{ "detach", prepare_attached, detach, false },
	{ NULL, prepare_attached, do_deed, false },
};

/*
 * The injector fails an allocation when its count is a multiple of the interval. That count can be
 * neither read nor reset, but it stops at the last failure. So one that is still to come has to
 * come before another can be chosen. Returns whether the nth was.
 */
static bool choose(void)
{
	unsigned long count = get("interval");

	if (get("times") && count > 1)
		return false;
	/* An interval of 1 is not counted. */
	set("interval", (count > 1 ? count : 0) + nth);
	set("times", 1);
	return true;
}

static unsigned long sweep(const struct step *step)
{
	bool is_fresh = true;

	nth = 1;
	for (unsigned int misses = 0; misses <= MISSES_MAX;) {
		bool is_chosen, has_struck;
		int result;

		if (is_fresh)
			step->prepare();
		is_chosen = choose();
		if (getenv("STARVE_VERBOSE"))
			warnx("%s: allocation %lu%s", injector, nth,
			      is_chosen ? "" : ", or another");
		set("probability", 100);
		result = step->run();
		/* For what is left to workers, and for the subject to be on its way again. */
		usleep(50000);
		set("probability", 0);

		has_struck = !get("times");
		if (is_fresh && !has_struck && result)
			errx(1, "with enough memory: %s", error.message);
		misses += !has_struck && !result;
		nth += is_chosen && has_struck;
		rrctl_process_thaw(pid, &error);
		order("scribble");
		is_fresh = !(step->is_undone && has_struck && result);
		if (!is_fresh)
			continue;
		detach();
		/* It lets go of the recording as it wakes. */
		order("scribble");
	}
	return nth - 1;
}

static void aim(struct range rejected)
{
	set("verbose", getenv("STARVE_VERBOSE") ? 2 : 0);
	set("ignore-gfp-wait", 0);
	set("stacktrace-depth", 32);
	set("require-start", MODULES_START);
	set("require-end", MODULES_END);
	set("reject-start", rejected.start);
	set("reject-end", rejected.end);
}

int main(int argc, char **argv)
{
	struct range rejected = {};
	const struct step *step = steps;
	unsigned long objects, pages;

	if (argc != 4 && argc != 5)
		errx(2, "usage: starve RESTLESS MODULE STEP [pages]");
	program = argv[1];
	module = open(argv[2], O_RDONLY | O_CLOEXEC);
	deed = argv[3];
	while (step->name && strcmp(step->name, deed))
		step++;
	/*
	 * After a step, the kernel's own store to the rseq area may need a page, and kills without
	 * one. It cannot be spared by its caller, which put_user() hides from the unwinder.
	 */
	if (step->name)
		CHECK(!setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1));
	else
		rejected = find_function("x64_sys_call");
	CHECK(module >= 0 && !prctl(PR_SET_CHILD_SUBREAPER, 1));
	start_subject();
	signal(SIGPIPE, SIG_IGN);

	aim(rejected);
	objects = argv[4] ? 0 : sweep(step);
	injector = "fail_page_alloc";
	aim(rejected);
	set("min-order", 0);
	set("ignore-gfp-highmem", !step->name);
	pages = sweep(step);

	family_end(pid);
	CHECK(!load() || errno == EEXIST);
	printf("%lu objects, %lu pages\n", objects, pages);
	return 0;
}

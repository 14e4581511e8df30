// SPDX-License-Identifier: GPL-2.0-or-later
#include "incident.h"

#include <sys/wait.h>

#include "support/unit.h"

static struct cause cause;

static unsigned int judge(uint32_t process, int status, uint32_t flags)
{
	struct rrctl_state dead = { .process = process,
				    .flags = RRCTL_STATE_OVER | flags,
				    .stop = RRCTL_STOP_EXIT,
				    .stop_detail = status };

	return incident_of_death(&dead, &cause);
}

TEST(events_are_taken_as_people_type_them)
{
	unsigned int incidents;

	assert_true(incidents_parse(" Crash, failure,", &incidents));
	assert_int_equal(incidents, ON_CRASH | ON_FAILURE);
	assert_false(incidents_parse("cras", &incidents));
	assert_false(incidents_parse("crashes", &incidents));
	assert_false(incidents_parse(",", &incidents));
}

TEST(deaths_are_told_apart)
{
	assert_int_equal(judge(2, SIGSEGV | WCOREFLAG, 0), ON_CRASH);
	assert_string_equal(cause.text, "SIGSEGV");
	assert_int_equal(judge(1, SIGKILL, 0), ON_KILL);
	assert_int_equal(judge(1, SIGKILL, RRCTL_STATE_OOM_KILLED), ON_OOM | ON_KILL);
	assert_string_equal(cause.text, "oom");
	assert_int_equal(judge(1, W_EXITCODE(2, 0), 0), ON_FAILURE);
	assert_string_equal(cause.text, "exit2");
}

TEST(a_plain_stop_is_no_incident)
{
	assert_int_equal(judge(1, 0, 0), 0);
	assert_int_equal(judge(1, SIGTERM, 0), 0);
	assert_int_equal(judge(1, W_EXITCODE(128 + SIGTERM, 0), 0), 0);
	assert_int_equal(judge(2, W_EXITCODE(1, 0), 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_are_taken_as_people_type_them),
		cmocka_unit_test(deaths_are_told_apart),
		cmocka_unit_test(a_plain_stop_is_no_incident),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "epoch/cpu.h"

#include <cpuid.h>

#include "support/unit.h"

#define ANY RRCTL_CPUID_ANY
#define __cleanup_cpu __cleanup(rrctl_cpu_deinit)

static struct rrctl_error error;

static void add(struct rrctl_cpu *cpu, uint32_t number, uint32_t leaf, uint32_t subleaf,
		uint32_t eax)
{
	struct rrctl_cpuid entry = { number, leaf, subleaf, .eax = eax };
	struct rrctl_cpu_head head = { .xcr0 = 3 };

	if (!cpu->payload.size)
		assert_false(rrctl_buffer_append(&cpu->payload, &head, sizeof(head), &error));
	assert_false(rrctl_buffer_append(&cpu->payload, &entry, sizeof(entry), &error));
}

TEST(the_most_specific_answer_wins)
{
	struct rrctl_cpu cpu __cleanup_cpu = {};

	add(&cpu, ANY, ANY, ANY, 1);
	add(&cpu, ANY, 7, ANY, 2);
	add(&cpu, ANY, 7, 1, 3);
	assert_false(rrctl_cpu_answers_vary(&cpu));
	add(&cpu, 5, 7, 1, 4);
	assert_true(rrctl_cpu_answers_vary(&cpu));
	assert_int_equal(rrctl_cpu_cpuid(&cpu, 5, 8, 1).eax, 1);
	assert_int_equal(rrctl_cpu_cpuid(&cpu, 5, 7, 0).eax, 2);
	assert_int_equal(rrctl_cpu_cpuid(&cpu, 0, 7, 1).eax, 3);
	assert_int_equal(rrctl_cpu_cpuid(&cpu, 5, 7, 1).eax, 4);
}

TEST(a_description_has_whole_entries)
{
	struct rrctl_cpu cpu __cleanup_cpu = {};
	size_t whole;

	add(&cpu, ANY, 1, ANY, 1);
	whole = cpu.payload.size;
	for (size_t size = 0; size <= whole; size++) {
		cpu.payload.size = size;
		assert_int_equal(rrctl_cpu_is_valid(&cpu),
				 size == whole || size == sizeof(struct rrctl_cpu_head));
	}
}

TEST(a_name_is_terminated_and_trimmed)
{
	struct rrctl_cpu cpu __cleanup_cpu = {};
	char name[RRCTL_CPU_NAME_SIZE];
	struct rrctl_cpuid *entry;

	add(&cpu, ANY, ANY, ANY, 0);
	entry = cpu.payload.data + sizeof(struct rrctl_cpu_head);
	*entry = (struct rrctl_cpuid){
		ANY, ANY, ANY, 0x78787878, 0x78787878, 0x78787878, 0x20202078
	};
	rrctl_cpu_name(&cpu, name);
	assert_string_equal(name, "xxxxxxxxxxxxx   xxxxxxxxxxxxx   xxxxxxxxxxxxx");
}

TEST(the_probe_answers_as_this_cpu_does)
{
	static const uint32_t questions[][2] = {
		{ 0, 0 }, { 7, 0 }, { 0xd, 0 }, { 0xd, 1 }, { 0xd, 2 }, { 0x80000002, 0 },
	};
	struct rrctl_cpu cpu __cleanup_cpu = {};

	assert_false(rrctl_cpu_probe(&cpu, true, &error));
	assert_true(rrctl_cpu_is_valid(&cpu));
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		uint32_t leaf = questions[i][0], subleaf = questions[i][1];
		struct rrctl_cpuid noted = rrctl_cpu_cpuid(&cpu, ANY, leaf, subleaf), real;

		__cpuid_count(leaf, subleaf, real.eax, real.ebx, real.ecx, real.edx);
		assert_int_equal(noted.eax, real.eax);
		assert_int_equal(noted.ebx, real.ebx);
		assert_int_equal(noted.ecx, real.ecx);
	}
}

TEST(models_differ_by_name_signature_or_components)
{
	struct rrctl_cpu cpu __cleanup_cpu = {}, other __cleanup_cpu = {};
	struct rrctl_cpu_head *head;

	add(&cpu, ANY, 1, ANY, 0x600);
	add(&other, ANY, 1, ANY, 0x600);
	add(&other, 3, 0xb, ANY, 3);
	assert_true(rrctl_cpu_is_same_model(&cpu, &other));
	head = other.payload.data;
	head->xcr0 ^= 4;
	assert_false(rrctl_cpu_is_same_model(&cpu, &other));
	head->xcr0 ^= 4;
	add(&other, ANY, 1, ANY, 0x601);
	assert_false(rrctl_cpu_is_same_model(&cpu, &other));
	add(&cpu, ANY, 1, ANY, 0x601);
	add(&cpu, ANY, 0x80000002, ANY, 'x');
	assert_false(rrctl_cpu_is_same_model(&cpu, &other));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_most_specific_answer_wins),
		cmocka_unit_test(a_description_has_whole_entries),
		cmocka_unit_test(a_name_is_terminated_and_trimmed),
		cmocka_unit_test(the_probe_answers_as_this_cpu_does),
		cmocka_unit_test(models_differ_by_name_signature_or_components),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

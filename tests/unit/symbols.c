// SPDX-License-Identifier: GPL-2.0-or-later
/* Names the addresses of cmocka's library, from a recording that has it, whole or damaged. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "support/random.h"
#include "support/sample.h"
#include "support/unit.h"
#include "symbols/image.h"
#include "util/io.h"

#define FILE_MAX (256 * 1024)
#define BASE 0x10000000ULL

static struct {
	Dl_info function; /* one that it exports */
	uint8_t bytes[FILE_MAX];
	size_t size;
} library;

static struct sample sample;
static struct rrctl_recording *recording;
static struct rrctl_buffer runs;
static struct rrctl_mapped_file file;
static const struct rrctl_files files = { .list = { &file, sizeof(file), 0 } };
static struct rrctl_symbols *symbols;

static int read_library(void **state __attribute__((__unused__)))
{
	int fd __cleanup_close = -1;

	unsetenv("DEBUGINFOD_URLS");
	if (!dladdr(dlsym(RTLD_NEXT, "_assert_true"), &library.function))
		return -1;
	fd = open(library.function.dli_fname, O_RDONLY | O_CLOEXEC);
	library.size = rrctl_read_at(fd, library.bytes, FILE_MAX, 0);
	return library.size >= FILE_MAX;
}

static void apply(enum rrctl_record_type type, const void *body, size_t size)
{
	struct {
		struct rrctl_record head;
		uint64_t body[8];
	} record = { .head = { type, .size = sizeof(record.head) + size } };

	memcpy(record.body, body, size);
	assert_false(rrctl_symbols_apply(symbols, &record.head));
}

static void load(const uint8_t *bytes, const char *path)
{
	struct rrctl_mapping mapping = { BASE, BASE + FILE_MAX, .file = 1 };

	sample_init(&sample);
	for (uint64_t at = 0, ref; at < library.size; at += RRCTL_PAGE_SIZE)
		assert_false(rrctl_writer_page(sample.writer, bytes + at, &ref) ||
			     rrctl_runs_add(&runs, at, ref, &sample.error));
	sample_seal(&sample);
	recording = sample_open(&sample);
	file = (struct rrctl_mapped_file){ 1, 0, library.size, rrctl_runs_of(&runs), path };
	symbols = rrctl_symbols_create(recording, &sample.error);
	rrctl_symbols_use_files(symbols, &files);
	apply(RRCTL_LOG_MAP, &mapping, sizeof(mapping));
}

static void unload(void)
{
	rrctl_symbols_destroy(symbols);
	rrctl_recording_close(recording);
	rrctl_buffer_deinit(&runs);
	sample_deinit(&sample);
}

static uint64_t exported(void)
{
	return BASE + (library.function.dli_saddr - library.function.dli_fbase);
}

static struct rrctl_symbol find(uint64_t addr)
{
	struct rrctl_symbol symbol;

	assert_false(rrctl_symbols_find(symbols, addr, &symbol));
	assert_in_range(addr, symbol.start, symbol.end - 1);
	return symbol;
}

static bool is_local(void)
{
	struct rrctl_origin origin;

	assert_false(rrctl_symbols_origin(symbols, exported(), &origin));
	assert_true(origin.image);
	return origin.is_local;
}

TEST(a_local_file_counts_only_with_the_same_build_id)
{
	const char *const paths[] = { library.function.dli_fname, "/proc/self/exe", "/absent", "/",
				      "" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		load(library.bytes, paths[i]);
		assert_int_equal(is_local(), !i);
		assert_string_equal(find(exported() + 1).function->name, "_assert_true");
		assert_int_equal(find(exported() + 1).start, exported());
		unload();
	}
}

TEST(without_a_build_id_it_has_to_have_the_same_pages)
{
	static uint8_t bytes[FILE_MAX];
	int fd __cleanup_close = memfd_create("library", MFD_CLOEXEC);
	char path[32];

	memcpy(bytes, library.bytes, sizeof(bytes));
	memset(memmem(bytes, RRCTL_PAGE_SIZE, "\3\0\0\0GNU", 8), 0, 8);
	assert_false(rrctl_write_all(fd, bytes, library.size));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	for (int changes = 0; changes < 2; changes++) {
		bytes[exported() - BASE] += changes;
		load(bytes, path);
		assert_int_equal(is_local(), !changes);
		unload();
	}
}

TEST(functions_without_a_symbol_still_have_their_bounds)
{
	size_t nameless = 0, stubs = 0;
	struct rrctl_symbol symbol;

	load(library.bytes, "/absent/lib");
	for (uint64_t addr = BASE; addr < BASE + library.size; addr = symbol.end) {
		symbol = find(addr);
		stubs += find(ALIGN_UP(addr + 1, 16)).function->is_stub;
		nameless += !strncmp(symbol.function->name, "lib+0x", 6) &&
			    symbol.end - addr > 32 && find(addr + 31).function == symbol.function;
	}
	assert_true(nameless >= 5);
	assert_true(stubs);
	unload();
}

TEST(names_follow_the_mappings)
{
	const uint64_t move[] = { BASE, BASE + FILE_MAX, 2 * BASE };
	struct rrctl_mapping anonymous = { BASE, .end = 2 * BASE };
	const struct rrctl_function *function;
	char name[32];

	load(library.bytes, "/absent");
	function = find(exported()).function;
	apply(RRCTL_LOG_MOVE, move, sizeof(move));
	assert_ptr_equal(find(exported() + BASE).function, function);
	apply(RRCTL_LOG_MAP, &anonymous, sizeof(anonymous));
	snprintf(name, sizeof(name), "[jit]@%#lx", exported());
	assert_string_equal(find(exported()).function->name, name);
	assert_int_equal(find(exported()).end, 2 * BASE);
	unload();
}

static const char *readable(const char *symbol)
{
	static const struct rrctl_image image = { .name = "" };

	return rrctl_function_of_symbol(symbols, &image, symbol)->name;
}

TEST(symbols_become_the_names_that_programmers_know)
{
	char bomb[RRCTL_FUNCTION_NAME_MAX] = "_Z1fI1aIiiE";

	load(library.bytes, "");
	assert_string_equal(readable("read@@GLIBC_2.2.5"), "read");
	assert_string_equal(readable("parse.cold.12"), "parse");
	assert_string_equal(readable("main.coldStart"), "main.coldStart");
	assert_string_equal(readable("_ZN6shapes5guardD2Ev.cold"), "shapes::guard::~guard");
	assert_string_equal(readable("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
	/* Each argument is twice the one before. */
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		sprintf(bomb + strlen(bomb), "S0_IS%c_S%c_E", *digit, *digit);
	sprintf(bomb + strlen(bomb), "Evv");
	assert_in_range(strlen(readable(bomb)), 1, RRCTL_FUNCTION_NAME_MAX - 1);
	unload();
}

static bool peek(void *seed, uint64_t addr __attribute__((__unused__)), uint64_t *word)
{
	*word = BASE + random_below(seed, library.size);
	return true;
}

TEST(a_damaged_image_still_names_every_address)
{
	static uint8_t bytes[FILE_MAX];
	uint64_t seed = 1;

	for (int round = 0; round < 300; round++) {
		struct rrctl_buffer callers __cleanup_buffer = {};
		__u64 regs[RRCTL_NR_REGS] = { [RRCTL_RIP] = exported(), [RRCTL_RSP] = BASE };
		struct rrctl_line line;

		memcpy(bytes, library.bytes, sizeof(bytes));
		for (int i = 0; i < (round % 2 ? 4 : 400); i++)
			bytes[random_below(&seed, round % 2 ? 1024 : library.size)] =
				random_next(&seed);
		load(bytes, "/absent");
		for (int i = 0; i < 50; i++)
			assert_true(find(BASE + random_below(&seed, FILE_MAX)).function->name[0]);
		assert_false(rrctl_symbols_line(symbols, exported(), &line));
		assert_non_null(rrctl_symbols_inlines(symbols, exported()));
		assert_false(rrctl_symbols_unwind(symbols, regs, peek, &seed, 20, &callers));
		assert_in_range(rrctl_buffer_count(&callers, struct rrctl_caller), 1, 20);
		unload();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_local_file_counts_only_with_the_same_build_id),
		cmocka_unit_test(without_a_build_id_it_has_to_have_the_same_pages),
		cmocka_unit_test(functions_without_a_symbol_still_have_their_bounds),
		cmocka_unit_test(names_follow_the_mappings),
		cmocka_unit_test(symbols_become_the_names_that_programmers_know),
		cmocka_unit_test(a_damaged_image_still_names_every_address),
	};

	return cmocka_run_group_tests(tests, read_library, NULL);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* tls.c - finds thread-local variables, by what glibc publishes about itself for debuggers. */
#include <inttypes.h>

#include "gdb/session.h"

#define DTV_OFFSET 8 /* in the thread's control block */
#define DTV_ENTRY_SIZE 16
#define UNALLOCATED UINT64_MAX

static const char *const names[RRCTL_NR_WANTED_SYMBOLS] = {
	[RRCTL_SYMBOL_LIBRARY_EVENT] = "_dl_debug_state",
	[RRCTL_SYMBOL_TLS_MODULE] = "_thread_db_link_map_l_tls_modid",
	[RRCTL_SYMBOL_TLS_OFFSET] = "_thread_db_link_map_l_tls_offset",
};

/* With every new file, gdb offers to look symbols up (":"), and then answers each (VALUE:NAME). */
int rrctl_serve_symbol(struct rrctl_server *server, const char *text)
{
	struct rrctl_client *client = &server->client;

	if (!strcmp(text, ":"))
		client->next_symbol = 0;
	else if (client->next_symbol)
		rrctl_parse_number(&text, ':', &client->symbols[client->next_symbol - 1]);
	if (client->next_symbol == RRCTL_NR_WANTED_SYMBOLS)
		return rrctl_server_reply(server, "OK");
	rrctl_server_reply(server, "qSymbol:");
	rrctl_wire_hex(&client->wire, names[client->next_symbol],
		       strlen(names[client->next_symbol]));
	client->next_symbol++;
	return 0;
}

/* Such a symbol has the field's size in bits, a count, and its offset. Returns 0 if it is unknown. */
static uint64_t read_field(struct rrctl_server *server, enum rrctl_wanted_symbol field,
			   uint64_t library)
{
	uint32_t description[3];
	uint64_t value;

	if (!rrctl_server_peek(server, server->client.symbols[field], description,
			       sizeof(description)) ||
	    !rrctl_server_peek(server, library + description[2], &value, sizeof(value)))
		return 0;
	return value;
}

/* The executable's block always ends where the thread's control block begins. */
static uint64_t own_block(struct rrctl_server *server, const struct rrctl_thread *thread)
{
	Elf64_Phdr segment;

	if (!rrctl_libraries_segment(server, PT_TLS, &segment))
		return 0;
	return thread->fs_base - ALIGN_UP(segment.p_memsz, segment.p_align ?: 1);
}

/* Returns 0 if the thread has none for the library, or none yet. */
static uint64_t find_block(struct rrctl_server *server, const struct rrctl_thread *thread,
			   uint64_t library)
{
	uint64_t offset = read_field(server, RRCTL_SYMBOL_TLS_OFFSET, library);
	uint64_t module = read_field(server, RRCTL_SYMBOL_TLS_MODULE, library);
	uint64_t vector, length, block;

	if (!library || library == rrctl_libraries_first(server))
		return own_block(server, thread);
	if (offset && offset != UNALLOCATED)
		return thread->fs_base - offset;
	if (!module ||
	    !rrctl_server_peek(server, thread->fs_base + DTV_OFFSET, &vector, sizeof(vector)) ||
	    !rrctl_server_peek(server, vector - DTV_ENTRY_SIZE, &length, sizeof(length)) ||
	    module > length ||
	    !rrctl_server_peek(server, vector + module * DTV_ENTRY_SIZE, &block, sizeof(block)))
		return 0;
	return block == UNALLOCATED ? 0 : block;
}

/* THREAD,OFFSET,LIBRARY */
int rrctl_serve_tls(struct rrctl_server *server, const char *text)
{
	uint64_t tid, offset, library, block = 0;
	const struct rrctl_thread *thread = NULL;

	if (rrctl_parse_number(&text, ',', &tid) && rrctl_parse_number(&text, ',', &offset) &&
	    rrctl_parse_number(&text, '\0', &library))
		thread = rrctl_server_thread(server, tid);
	if (thread && thread->fs_base)
		block = find_block(server, thread, library);
	if (!block)
		return rrctl_server_refuse(server);
	rrctl_wire_printf(&server->client.wire, "%" PRIx64, block + offset);
	return 0;
}

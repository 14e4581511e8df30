// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/filter.h"

#include <regex.h>

/* The calls that have an argument or a result of one of these forms, and those that match. */
static const struct class
{
	const char *name;
	const char *pattern;
	rrctl_form *forms[6];
} classes[] = {
	{ "file", "^getcwd$", { rrctl_show_path } },
	{ "desc",
	  "^close_range$",
	  { rrctl_show_fd, rrctl_show_dir_fd, rrctl_show_opened, rrctl_show_fd_pair,
	    rrctl_show_pollfds, rrctl_show_fd_set } },
	{ "network", "sock|^(send|recv|accept)|^(bind|connect|listen|shutdown|getpeername)$", {} },
	{ "net", "sock|^(send|recv|accept)|^(bind|connect|listen|shutdown|getpeername)$", {} },
	{ "process", "^(clone|exec|exit|wait)|fork$|kill$|sigqueueinfo|pidfd_send", {} },
	{ "signal", "^(rt_|sig|pause)|kill$|pidfd_send", {} },
	{ "ipc", "^(shm|sem|msg)", {} },
	{ "memory",
	  "^(brk|m(un|re)?map|madvise|msync|mincore|mbind|mseal|shm[ad]t)$|mprotect|^m(un)?lock|"
	  "mempolicy|_pages$",
	  {} },
	{ "creds", "^[gs]et(e|re|res|fs)?[ug]id$|etgroups$|^cap[gs]et$|^prctl$", {} },
	{ "clock", "^clock_(.et|adj)|timeofday$|^(time|adjtimex)$", {} },
};

static int add_matches(struct rrctl_filter *filter, const char *pattern, struct rrctl_error *error)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
		return rrctl_fail(error, "'%s' is not a regular expression", pattern);
	for (uint32_t nr = 0; nr < RRCTL_CALLS_MAX; nr++)
		filter->has[nr] |= !regexec(&compiled, rrctl_call_name(nr).text, 0, NULL, 0);
	regfree(&compiled);
	return 0;
}

static int add_class(struct rrctl_filter *filter, const struct class *class,
		     struct rrctl_error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(class->forms) && class->forms[i]; i++) {
		for (uint32_t nr = 0; nr < RRCTL_CALLS_MAX; nr++)
			filter->has[nr] |=
				rrctl_signature_has(rrctl_signature_of(nr), class->forms[i]);
	}
	return add_matches(filter, class->pattern, error);
}

static int add_word(struct rrctl_filter *filter, const char *word, struct rrctl_error *error)
{
	bool is_optional = word[0] == '?';

	word += is_optional;
	if (word[0] == '/')
		return add_matches(filter, word + 1, error);
	if (!strcmp(word, "all"))
		memset(filter->has, true, sizeof(filter->has));
	if (!strcmp(word, "all") || !strcmp(word, "none"))
		return 0;
	for (uint32_t nr = 0; nr < RRCTL_CALLS_MAX; nr++) {
		if (!strcmp(word, rrctl_call_name(nr).text)) {
			filter->has[nr] = true;
			return 0;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		if (!strcmp(word + (word[0] == '%'), classes[i].name))
			return add_class(filter, &classes[i], error);
	}
	if (is_optional)
		return 0;
	return rrctl_fail(error,
			  "'%s' is neither a system call nor %%file, %%desc, %%network, %%process, "
			  "%%signal, %%ipc, %%memory, %%creds or %%clock",
			  word);
}

int rrctl_filter_parse(struct rrctl_filter *filter, const char *text, struct rrctl_error *error)
{
	char *copy __cleanup_free = strdup(text + (text[0] == '!'));
	bool is_negated = text[0] == '!';

	if (!copy)
		return rrctl_fail_memory(error);
	*filter = (struct rrctl_filter){};
	for (char *rest = copy; rest;) {
		if (add_word(filter, strsep(&rest, ","), error))
			return -1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(filter->has); i++)
		filter->has[i] ^= is_negated;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* units.c - sizes, durations and counts, as people type and read them. */
#include "units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

struct unit {
	const char *names; /* each between spaces */
	uint64_t factor;
};

static const struct unit size_units[] = {
	{ " b byte bytes ", 1 },      { " k kb kib ki ", BIT(10) }, { " m mb mib mi ", BIT(20) },
	{ " g gb gib gi ", BIT(30) }, { " t tb tib ti ", BIT(40) }, {},
};

static const struct unit time_units[] = {
	{ " ns ", 1 },
	{ " us \xc2\xb5s \xce\xbcs usec ", 1000 },
	{ " ms msec ", 1000000 },
	{ " s sec secs second seconds ", NS_PER_SECOND },
	{ " m min mins minute minutes ", 60 * NS_PER_SECOND },
	{ " h hr hour hours ", 3600 * NS_PER_SECOND },
	{ " d day days ", 86400 * NS_PER_SECOND },
	{},
};

static const struct unit epoch_units[] = { { " epoch epochs ", 1 }, {} };

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

static uint64_t parse_unit(const char **text, const struct unit *units)
{
	size_t length = strcspn(*text, " \t.0123456789");
	char word[16];

	if (!length || length > sizeof(word) - 3)
		return 0;
	snprintf(word, sizeof(word), " %.*s ", (int)length, *text);
	*text = skip_spaces(*text + length);
	for (; units->names && !strcasestr(units->names, word); units++)
		;
	return units->factor;
}

/* A decimal number and its unit. Returns what follows them, or NULL. */
static const char *parse_term(const char *text, const struct unit *units, uint64_t *value)
{
	unsigned __int128 number = 0, divisor = 1;
	bool has_digits = false, has_point = false;
	uint64_t factor;

	for (text = skip_spaces(text);
	     isdigit((unsigned char)*text) || (*text == '.' && !has_point); text++) {
		if (*text == '.') {
			has_point = true;
			continue;
		}
		has_digits = true;
		if (divisor == NS_PER_SECOND)
			continue;
		number = 10 * number + (*text - '0');
		divisor *= has_point ? 10 : 1;
		if (number > UINT64_MAX)
			return NULL;
	}
	text = skip_spaces(text);
	factor = parse_unit(&text, units);
	number = number * factor / divisor;
	*value = number;
	return has_digits && factor && number <= UINT64_MAX ? text : NULL;
}

/* Multiples are powers of 1024, however they are spelt. */
bool parse_size(const char *text, uint64_t *bytes)
{
	text = parse_term(text, size_units, bytes);
	return text && !*text;
}

/* Takes sums too, such as 1min30s. */
bool parse_duration(const char *text, uint64_t *ns)
{
	uint64_t term;

	for (*ns = 0; (text = parse_term(text, time_units, &term));) {
		if (__builtin_add_overflow(*ns, term, ns))
			return false;
		if (!*text)
			return true;
	}
	return false;
}

/* From 0.1% to 100%. Its unit goes without saying. */
bool parse_percent(const char *text, uint64_t *permille)
{
	static const struct unit units[] = { { " % percent ", 10 }, {} };
	char with_unit[40];

	if (snprintf(with_unit, sizeof(with_unit), "%s%s", text, strpbrk(text, "%pP") ? "" : "%") >=
	    (int)sizeof(with_unit))
		return false;
	text = parse_term(with_unit, units, permille);
	return text && !*text && *permille && *permille <= 1000;
}

bool parse_epochs(const char *text, uint64_t *count)
{
	const char *rest = parse_term(text, epoch_units, count);

	return rest && !*rest && !strchr(text, '.');
}

bool parse_count(const char *text, uint64_t *count)
{
	size_t digits = strspn(text, "0123456789");

	*count = strtoull(text, NULL, 10);
	return digits && digits < 20 && !text[digits];
}

struct quantity format_size(uint64_t bytes)
{
	static const char *const names[] = { "KiB", "MiB", "GiB", "TiB" };
	struct quantity size;
	double value = bytes / 1024.0;
	size_t unit = 0;

	for (; value >= 1024 && unit < ARRAY_SIZE(names) - 1; unit++)
		value /= 1024;
	if (bytes < 1024)
		snprintf(size.text, sizeof(size.text), "%" PRIu64 " B", bytes);
	else
		snprintf(size.text, sizeof(size.text), "%.1f %s", value, names[unit]);
	return size;
}

struct quantity format_duration(uint64_t ns)
{
	uint64_t seconds = ns / NS_PER_SECOND;
	struct quantity duration;

	if (!seconds)
		snprintf(duration.text, sizeof(duration.text), "%.1f ms", ns / 1e6);
	else if (seconds < 60)
		snprintf(duration.text, sizeof(duration.text), "%.2f s", ns / 1e9);
	else if (seconds < 3600)
		snprintf(duration.text, sizeof(duration.text), "%" PRIu64 " min %" PRIu64 " s",
			 seconds / 60, seconds % 60);
	else
		snprintf(duration.text, sizeof(duration.text), "%" PRIu64 " h %" PRIu64 " min",
			 seconds / 3600, seconds / 60 % 60);
	return duration;
}

/* RFC 3339, to the second or the microsecond. */
struct quantity format_utc(uint64_t ns, bool precise)
{
	time_t seconds = ns / NS_PER_SECOND;
	struct quantity utc;
	struct tm parts;
	size_t length;

	length = strftime(utc.text, sizeof(utc.text), "%FT%TZ", gmtime_r(&seconds, &parts));
	if (precise)
		snprintf(utc.text + length - 1, sizeof(utc.text) - length, ".%06uZ",
			 (unsigned int)(ns % NS_PER_SECOND / 1000));
	return utc;
}

struct quantity format_count(uint64_t count, const char *noun)
{
	const char *plural = noun[strlen(noun) - 1] == 's' ? "es" : "s";
	struct quantity amount;

	snprintf(amount.text, sizeof(amount.text), "%" PRIu64 " %s%s", count, noun,
		 count == 1 ? "" : plural);
	return amount;
}

# SPDX-License-Identifier: GPL-2.0-or-later
# make lint, and make format. Each check is also a target of its own.

C_FILES := $(sort $(shell find $(wildcard kernel lib cli tests) -name '*.[ch]' -o -name '*.cc'))
KERNEL_C_FILES := $(filter kernel/% cli/vm/% tests/pmu/kernel/%,$(C_FILES))
USER_C_FILES := $(filter-out $(KERNEL_C_FILES) %.cc,$(C_FILES))
SHELL_FILES = $(sort $(shell grep -rlIE '^\#(!.*(sh|bats)$$| shellcheck shell=)' .ci cli debian scripts tests; \
	find tests -name '*.bats' -o -name '*.bash'))
PYTHON_FILES = $(sort $(shell find cli docs scripts tests -name '*.py'))
PERL_FILES = $(sort $(shell find cli scripts tests -name '*.pl'))
TIDY_CHECKS := $(addprefix lint-tidy/,$(filter %.c,$(USER_C_FILES)))
# How far the analyser follows each function's paths. Its own default of 225000 takes seven times as long.
TIDY_NODES ?= 20000
LINT_CHECKS := lint-module lint-format lint-shell lint-python lint-perl lint-checkpatch lint-tidy

.PHONY: lint format $(LINT_CHECKS) $(TIDY_CHECKS)

lint:
	$(Q)scripts/deps --checkpatch
	$(Q)$(MAKE) $(JOBS) --keep-going --output-sync=target $(LINT_CHECKS)

format:
	$(Q)clang-format -i $(C_FILES)

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_FILES) || { echo "hint: run 'make format'"; false; }

lint-shell:
	$(Q)shellcheck --external-sources $(SHELL_FILES)

lint-python:
	$(Q)pyflakes3 $(PYTHON_FILES) </dev/null

# A warning leaves the status at 0, so anything but the verdict fails.
lint-perl:
	$(Q)! for file in $(PERL_FILES); do perl -wc $$file 2>&1; done | grep -v ' syntax OK$$'

lint-checkpatch:
	$(Q)scripts/lint-checkpatch $(KERNEL_C_FILES) $(USER_C_FILES)

lint-module:
	$(Q)scripts/lint-module

lint-tidy: $(TIDY_CHECKS)

# The output is held back on success, when it only counts the warnings in system headers.
$(TIDY_CHECKS): lint-tidy/%:
	$(Q)output=$$(clang-tidy --quiet $* -- $(BASE_CFLAGS) $(PACKAGE_CFLAGS) -Icli \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) 2>&1) || \
		{ printf '%s\n' "$$output"; false; }

# SPDX-License-Identifier: GPL-2.0
rrctl-sources := $(sort $(wildcard $(addprefix $(src)/kernel/,*.c syscall/*.c parallel/*.c rollback/*.c compat/*.c)))

obj-m := rrctl.o
rrctl-y := $(rrctl-sources:$(src)/%.c=%.o)

ccflags-y := -I$(src)/kernel -I$(src)/kernel/uapi -Werror
ccflags-y += -DRRCTL_VERSION='"$(shell cat $(src)/VERSION)"'

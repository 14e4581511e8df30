# SPDX-License-Identifier: GPL-2.0-or-later
# make install, uninstall and deb. The module is installed as sources, which rrctl-vm builds for its guests.

PREFIX ?= /usr/local
# The unit and rrctl.pc need absolute paths.
override PREFIX := $(if $(filter-out /%,$(firstword $(PREFIX))),$(CURDIR)/)$(PREFIX)
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
UNITDIR ?= $(PREFIX)/lib/systemd/system
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions

MODULE_FILES = Kbuild VERSION $(shell find kernel -name '*.[chS]')
VM_FILES = $(filter-out %.in,$(shell find cli/vm -type f))

# A folder's name may have spaces, so only $(subst) may take it apart.
quote = '$(subst ','\'',$1)'
# $(call staged,PATH) is one word of the shell.
staged = $(call quote,$(DESTDIR)$1)
# $(call fill,NAME,TEXT) is the option with which sed replaces @NAME@.
fill = -e $(call quote,s|@$1@|$(subst |,\|,$(subst &,\&,$(subst \,\\,$2)))|)
hash := \#
# $(call fill_pc,VARIABLE)
fill_pc = $(call fill,$1,$(subst $(hash),\$(hash),$($1)))
# $(call install_tree,FILES,FOLDER)
install_tree = umask 022 && install -d $(call staged,$2) && \
	cp --parents --no-preserve=mode --remove-destination -t $(call staged,$2) $1

# rrctl looks there from its own folder, wherever LIBDIR is.
COMPANIONDIR = $(shell realpath -ms $(call quote,$(BINDIR)/../lib/rrctl))
VM_TOP = $(shell realpath -ms --relative-to=$(call quote,$(BINDIR)) $(call quote,$(DATADIR)/rrctl))

.PHONY: installable install uninstall install-dkms deb

installable: build/rrctl $(COMPANIONS) build/$(SONAME) $(PRELOADS) $(MAN_PAGES)

install: installable
	$(Q)install -D -m 755 -t $(call staged,$(BINDIR)) build/rrctl
	$(Q)sed $(call fill,TOP,$(VM_TOP)) cli/vm/rrctl-vm.in | \
		install -m 755 /dev/stdin $(call staged,$(BINDIR)/rrctl-vm)
	$(Q)install -D -m 644 -t $(call staged,$(LIBDIR)) build/$(SONAME)
	$(Q)ln -sf $(SONAME) $(call staged,$(LIBDIR)/librrctl.so)
	$(Q)install -D -m 644 -t $(call staged,$(COMPANIONDIR)) $(PRELOADS)
	$(Q)install -D -m 755 -t $(call staged,$(COMPANIONDIR)) $(COMPANIONS)
	$(Q)install -D -m 644 -t $(call staged,$(INCLUDEDIR)) lib/rrctl.h
	$(Q)install -D -m 644 -t $(call staged,$(INCLUDEDIR)/linux) kernel/uapi/linux/*.h
	$(Q)sed $(foreach name,PREFIX LIBDIR INCLUDEDIR VERSION,$(call fill_pc,$(name))) \
		$(call fill,REQUIRES,$(LIB_PACKAGES)) lib/rrctl.pc.in | \
		install -D -m 644 /dev/stdin $(call staged,$(LIBDIR)/pkgconfig/rrctl.pc)
	$(Q)install -D -m 644 -t $(call staged,$(UDEVDIR)) udev/60-rrctl.rules
	$(Q)sed $(call fill,BINDIR,$(subst %,%%,$(BINDIR))) systemd/rrctl-watch@.service.in | \
		install -D -m 644 /dev/stdin $(call staged,$(UNITDIR)/rrctl-watch@.service)
	$(Q)install -D -m 644 cli/completion.bash $(call staged,$(COMPLETIONDIR)/rrctl)
	$(Q)ln -sf rrctl $(call staged,$(COMPLETIONDIR)/rrctl-vm)
	$(Q)for page in $(MAN_PAGES); do \
		install -D -m 644 -t $(call staged,$(MANDIR))/man$${page##*.} $$page || exit; \
	done
	$(Q)install -d $(call staged,$(MANDIR)/man3)
	$(Q)for function in $$(grep -o 'rrctl_[a-z_]*' lib/librrctl.map); do \
		ln -sf librrctl.3 $(call staged,$(MANDIR))/man3/$$function.3 || exit; \
	done
	@# A source left by an older version would be built into the module.
	$(Q)rm -rf $(call staged,$(DATADIR)/rrctl/kernel)
	$(Q)$(call install_tree,$(MODULE_FILES) $(VM_FILES),$(DATADIR)/rrctl)

# A staged install names the files. Other files stay: ~/.local/share/rrctl also holds recordings.
uninstall:
	$(Q)stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && \
		$(MAKE) install DESTDIR="$$stage" && \
		find "$$stage" ! -type d -printf '%P\0' | \
		env -C $(call staged,/) xargs -0 rm -f --
	$(Q)for folder in $(call staged,$(DATADIR)/rrctl) $(call staged,$(COMPANIONDIR)); do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete || exit; \
	done

# For debian/rules, which adds dkms.conf.
install-dkms:
	$(Q)$(call install_tree,$(MODULE_FILES),/usr/src/rrctl-$(VERSION))

deb:
	$(Q)scripts/deps --deb
	$(Q)scripts/deb

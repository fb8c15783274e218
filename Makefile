# `make` builds build/cudastrap. `make help` lists the other jobs, from the lines here and in scripts/mk that begin with ##.
VERSION := 0.1.0

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
# .ci/run sets this to -Werror. A user's newer compiler may warn of more than ours, and must still build.
WERROR ?=
PKG_CONFIG ?= pkg-config

# A cross build overrides these two, with LIBS, CC, CFLAGS, LDFLAGS and BUILD.
OS_DIR ?= posix
EXE ?=

# A library with no .pc file, such as Debian 12's mbedTLS, is taken to be where the compiler looks anyway.
ifeq ($(origin LIBS),undefined)
PACKAGES := libcurl libarchive libcjson mbedcrypto libisal
ask_pkg_config = $(shell $(PKG_CONFIG) $1 $2 2>/dev/null)
PACKAGE_CFLAGS := $(foreach name,$(PACKAGES),$(call ask_pkg_config,--cflags,$(name)))
LIBS := $(foreach name,$(PACKAGES),$(or $(call ask_pkg_config,--libs,$(name)),-l$(name:lib%=%))) -ldl -lpthread -lm
endif
INCLUDES ?= $(PACKAGE_CFLAGS)

PROGRAM := $(BUILD)/cudastrap$(EXE)
SOURCES := $(wildcard src/*/*.c src/*/child/*.c src/os/$(OS_DIR)/*.c)
EMBEDDED := $(sort $(wildcard manifests/*.json src/*/assets/*.* src/*/assets/*/*.py))
OBJECTS := $(SOURCES:src/%.c=$(BUILD)/obj/%.o) $(BUILD)/obj/embedded_files.o
LIBRARY_OBJECTS := $(filter-out $(BUILD)/obj/cli/%,$(OBJECTS))
ifeq ($(OS_DIR),posix)
AUDITORS := $(BUILD)/auditor/auditor.so $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null)),$(BUILD)/auditor/idle.so)
endif
X86_32_FLAGS ?= -m32
AUDITOR_FLAGS := -Os -g0 -fPIC -fno-builtin -fno-stack-protector -fno-asynchronous-unwind-tables
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DCUDASTRAP_VERSION='"$(VERSION)"' -Isrc
COMPILE = $(CC) $(LANGUAGE) -Wall -Wextra -Wshadow $(WERROR) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -MMD -MP

.PHONY: all help docs share install uninstall clean
.DELETE_ON_ERROR:

## all: build build/cudastrap, with this machine's libraries
all: $(PROGRAM)

## help: list these jobs
help:
	@awk -F ': ' '/^## / { printf "make %-16s %s\n", substr($$1, 4), $$2 }' $(filter-out %.d,$(MAKEFILE_LIST))

# Missing packages are named once, before any compiler's error can bury them.
$(OBJECTS) $(AUDITORS): | $(if $(PACKAGES),$(BUILD)/checked)
$(BUILD)/checked:
	@scripts/check-build $(CC) $(INCLUDES) $(CPPFLAGS) $(CFLAGS)
	@mkdir -p $(@D) && touch $@

$(PROGRAM): $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/obj/%.o: src/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# The auditor goes into other programs, so it takes none of CFLAGS: no sanitizer, and nothing that needs a C library.
$(BUILD)/auditor/idle.so: AUDITOR_FLAGS += $(X86_32_FLAGS)
$(BUILD)/auditor/%.so: src/watch/auditor/%.c src/watch/protocol.h Makefile
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -Wall -Wextra -Wshadow $(WERROR) $(AUDITOR_FLAGS) -c -o $(@:.so=.o) $<
	$(CC) $(AUDITOR_FLAGS) -shared -nostdlib -s -Wl,-z,defs,-z,noexecstack -o $@ $(@:.so=.o)

$(BUILD)/obj/embedded_files.o: $(EMBEDDED) $(AUDITORS) manifests scripts/embed src/base/embedded.h
	@mkdir -p $(@D)
	scripts/embed $(EMBEDDED) $(AUDITORS) >$(@:.o=.c)
	$(COMPILE) -c -o $@ $(@:.o=.c)

# The man page and the completions, as they lie under PREFIX/share.
SHARED := man/man1/cudastrap.1 bash-completion/completions/cudastrap zsh/site-functions/_cudastrap \
	fish/vendor_completions.d/cudastrap.fish powershell/cudastrap.ps1

$(BUILD)/share/%: $(PROGRAM)
	@mkdir -p $(@D)
	$(PROGRAM) $(if $(filter man/%,$*),manual,completions $(firstword $(subst -, ,$(subst /, ,$*)))) >$@

share: $(SHARED:%=$(BUILD)/share/%)

## docs: write docs/reference/commands.md from the program's help
docs: $(PROGRAM)
	scripts/commands-page $(PROGRAM) >$(BUILD)/commands.md
	mv $(BUILD)/commands.md docs/reference/commands.md

## install: copy it, its man page and its completions into PREFIX (/usr/local)
install: $(PROGRAM) share
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(PREFIX)/bin/cudastrap"
	set -e; for file in $(SHARED); do \
		install -D -m 644 "$(BUILD)/share/$$file" "$(DESTDIR)$(PREFIX)/share/$$file"; \
	done

## uninstall: remove those
uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/cudastrap" $(SHARED:%="$(DESTDIR)$(PREFIX)/share/%")

## clean: remove build/
clean:
	rm -rf $(BUILD)

# test.mk comes first, as the others' prerequisites use its variables.
include $(addprefix scripts/mk/,test.mk dist.mk lint.mk fuzz.mk bench.mk gpu.mk)
-include $(OBJECTS:.o=.d)

/* Files that stand for a library at link time, for any platform and on any host. */
#pragma once

#include "base/buf.h"
#include "base/platform.h"
#include "base/text.h"

/* Fills an empty buffer with a Linux shared library in which each of the functions returns `result`. */
void write_elf_stub(struct buf *file, const struct platform *platform, const char *soname,
                    const struct strings *functions, uint16_t result);

/* The same for linkers alone. It has no segment to load, so no loader can take it for the library. If
 * `versioned`, each function has the soname as its symbol version. */
void write_elf_interface(struct buf *file, const struct platform *platform, const char *soname,
                         const struct strings *functions, bool versioned);

/* A library with no function. Loading it loads each of `needs` from its own folder, whatever LD_LIBRARY_PATH
 * says; and those with no DT_RUNPATH look there for what they open later. */
void write_elf_preloader(struct buf *file, const struct platform *platform, const char *soname,
                         const struct strings *needs);

/* The same with one need, which may begin with $ORIGIN: a second name for that library, as dlsym also
 * searches what a handle needs. It defines that library's symbol `versions`, which the loader looks for in
 * the file that a program names. `name` is not made its soname, so it never passes for the library itself. */
void write_elf_forwarder(struct buf *file, const struct platform *platform, const char *name,
                         const char *need, const struct strings *versions);

/* Fills an empty buffer with an x86-64 import library, for Microsoft's linker, lld and GNU ld. */
void write_import_library(struct buf *file, const char *dll, const struct strings *functions);

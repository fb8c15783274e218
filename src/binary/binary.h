/* What an executable or a shared library says about its linking: ELF64 and PE32+, read on any host.
 * Any bytes are safe to pass. Only the pages that hold the tables asked for are touched, and every string
 * is borrowed from the bytes. */
#pragma once

#include "base/error.h"
#include "base/platform.h"
#include "base/text.h"

struct binary_need {
    const char *name;
    bool delayed;            /* PE: loaded at the first call */
    struct strings versions; /* ELF: the symbol versions that it must define */
};

struct binary_symbol {
    const char *name;    /* NULL for a PE symbol that has only an ordinal */
    const char *library; /* of an import; NULL for an ELF symbol with no version, which any file may define */
    const char *version; /* ELF, or NULL */
    uint32_t ordinal;    /* PE */
    bool weak;           /* an ELF import that may stay undefined */
};

struct binary_symbols {
    struct binary_symbol *items;
    size_t count, capacity;
};

struct binary {
    const uint8_t *bytes;
    size_t length;
    bool windows;                    /* PE, or else ELF */
    const char *machine;             /* for messages: "x86_64", "32-bit x86" */
    const struct platform *platform; /* NULL for any other machine, and then the rest is empty */
    bool program;                    /* or else a library */
    VEC(struct binary_need) needs;
    /* ELF only. The strings are NULL when absent, and the paths are as written, with their $ORIGIN. */
    const char *soname, *rpath, *runpath;
    bool link_only;          /* it has no segment to load, so only a linker can use it */
    bool no_default_folders; /* linked with -z nodefaultlib */
    struct strings versions; /* the symbol versions that it defines */
    const void *tables;      /* private */
};

/* Fails with ERROR_UNSUPPORTED if the bytes are neither ELF nor PE, and otherwise if they are damaged.
 * It takes bytes, so that the fuzzers reach it. */
int binary_parse(struct arena *arena, const uint8_t *bytes, size_t length, struct binary *binary,
                 struct error *err);
/* The same for a file, which stays mapped until the arena is freed. */
int binary_open(struct arena *arena, const char *path, struct binary *binary, struct error *err);

/* Undefined dynamic symbols; or imports, with the delayed ones. */
int binary_imports(struct arena *arena, const struct binary *binary, struct binary_symbols *symbols,
                   struct error *err);
int binary_exports(struct arena *arena, const struct binary *binary, struct binary_symbols *symbols,
                   struct error *err);

/* A text of a PE file's version resource, such as "FileVersion", or NULL. What is not ASCII becomes '?'. */
const char *binary_version_text(struct arena *arena, const struct binary *binary, const char *key);

/* The library names among its constants, each once: those that it may open at run time. One to which it adds
 * the version, as in "libnvrtc.so.%d", ends with the dot. */
struct strings binary_mentions(struct arena *arena, const struct binary *binary);
/* The same for any bytes, such as a script's. */
struct strings text_mentions(struct arena *arena, const void *text, size_t length, bool windows);

/* Whether its constants hold that text, in ASCII. */
bool binary_has_text(const struct binary *binary, const char *text);

/* What kind of program it is, if it keeps its real files packed inside itself, where its tables say nothing
 * of them: "a one-file PyInstaller build". Otherwise NULL. */
const char *binary_packing(const struct binary *binary);

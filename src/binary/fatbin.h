/* The GPU code in a program or a library, from the headers of its fat binaries. Nothing is decompressed, and
 * about one page is touched for each entry. catalog/gpu_code.h says where that code runs. */
#pragma once

#include "binary/binary.h"

enum fatbin_kind {
    FATBIN_MACHINE_CODE,
    FATBIN_PTX,
    FATBIN_LTO_IR, /* for nvJitLink; the driver does not load it */
    FATBIN_OTHER,  /* Tile IR, or a kind that came after this reader */
};

struct fatbin_entry {
    enum fatbin_kind kind;
    unsigned architecture; /* 86 for sm_86, and 120 for sm_120 */
    char suffix;           /* 'a' as in sm_90a, 'f' as in sm_100f, or 0 */
    unsigned ptx_version;  /* of PTX only: 807 for ISA 8.7 */
};

/* A container holds one source file's kernels, built for several targets, and the driver picks one entry of
 * each. A shape stands for all the containers that have the same entries. */
struct fatbin_shape {
    VEC(struct fatbin_entry) entries; /* at least one, and each once; by kind, then architecture */
    size_t containers;
};

/* A zeroed one stands for a file with no GPU code. It borrows nothing from the file. */
struct fatbin {
    VEC(struct fatbin_shape) shapes;
    size_t stubs;       /* containers with no kernel, which nvcc writes for host code; they are in no shape */
    size_t slight;      /* those in the shapes that are compressed, and small enough to be stubs too */
    const char *unread; /* why there may be more code than this, as "its GPU code is damaged"; or NULL */
};

/* Reads the sections in which nvcc puts linked and relocatable code. Any bytes are safe, and damage sets
 * `unread`. Code that a file keeps elsewhere, or compiles as it runs, is not seen. */
struct fatbin fatbin_read(struct arena *arena, const struct binary *binary);

/* Whether it has one of those sections. Only its table of sections is touched. */
bool fatbin_is_present(const struct binary *binary);

/* The CUDA major that compiled its first kernels, or 0. A cubin names its compiler, and the name mostly
 * survives compression; PTX does not, but has a version in its header. */
unsigned fatbin_compiler_major(const struct binary *binary);

/* Adds the containers of one section, or of a .fatbin file, to `fatbin`. */
void fatbin_parse(struct arena *arena, const uint8_t *bytes, size_t length, struct fatbin *fatbin);

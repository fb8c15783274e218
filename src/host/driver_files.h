/* Where Linux systems keep the driver's library. These only look at files. */
#pragma once

#include "catalog/catalog.h"

/* On WSL the loader's cache knows only libcuda.so.1, and cuDNN 8 asks for libcuda.so. */
#define WSL_DRIVER "/usr/lib/wsl/lib/" DRIVER_LINK_FILE
/* On NixOS only programs that Nix built look in this folder. */
#define NIXOS_DRIVER "/run/opengl-driver/lib/" DRIVER_SONAME

/* A smaller number in a name, as in libcuda.so.1.1, is not a driver's version. */
#define LOWEST_DRIVER_BRANCH 100

/* If one of these files exists, its folder belongs on the library path. Ends with NULL. */
extern const char *const drivers_out_of_reach[];

/* The driver's library, if it is on LD_LIBRARY_PATH or in a usual folder and yet -lcuda would find no
 * libcuda.so: not beside it, on LIBRARY_PATH or in the linker's own folders. Otherwise NULL. Folders of
 * LIBRARY_PATH that lie in `ignored`, which may be NULL, do not count. */
const char *driver_without_link_name(struct arena *arena, const char *ignored);

/* "580.95.05" for a libcuda.so.1 that is a link to libcuda.so.580.95.05. NULL if the name tells no version,
 * as under WSL and on Jetson, which have libcuda.so.1.1. `path` may be NULL. */
const char *driver_version_in_name(struct arena *arena, const char *path);

struct shadowed_compiler {
    const char *problem; /* a sentence that names the file in the way */
    const char *folder;  /* where Windows supplies the right one */
};

/* Whether this is WSL, and the loader would take a Linux driver package's PTX compiler for that of Windows'
 * driver. Ubuntu's own CUDA packages bring one. */
bool driver_compiler_is_shadowed(struct arena *arena, struct shadowed_compiler *shadowed);

/* The major of L4T, the system of a Jetson: 36 for JetPack 6. It is 0 on any other machine. */
unsigned jetson_release(struct arena *arena);

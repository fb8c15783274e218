/* What a linker needs and wheels lack: link stubs, import libraries and pkg-config files. */
#pragma once

#include "catalog/catalog.h"
#include "env/runtime.h"
#include "prefix/receipt.h"

/* The driver's link name. `cudastrap flags cuda` takes it as if it were a component. */
#define DRIVER_NAME "cuda"
/* Holds the stub under its run-time name, which GNU ld wants when a shared library needs the driver. CMake
 * writes STUB_FOLDER into RUNPATHs, so the name must not be there. */
#define STUB_LINK_FOLDER "lib/stubs/link"
#define IMPORT_FOLDER "lib/x64"
#define PKG_CONFIG_FOLDER "lib/pkgconfig"

/* Adds them to the receipt's own files, where no package has the same. It reads each file's `origin`, and
 * passes over one that is damaged: that is for verification to report, and must not stop a removal. */
void linkable_add_files(struct arena *arena, const struct catalog *catalog, struct receipt *receipt);

/* What follows -l: "cublas" for libcublas.so.13 and for cublas64_13.dll. */
const char *library_link_name(struct arena *arena, const struct catalog *catalog,
                              const struct library *library);
/* The names that a program links in order to use a component. Not every platform has them all. */
struct strings link_names(struct arena *arena, const struct catalog *catalog,
                          const struct component *component);

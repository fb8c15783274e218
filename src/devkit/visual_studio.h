/* Building with Visual Studio, with nothing written to its own folders, which would take an administrator. */
#pragma once

#include "devkit/host_compiler.h"
#include "env/runtime.h"

/* Takes the cl.exe on PATH, or else asks vswhere for one. It must suit the prefix at `root` both ways: nvcc
 * refuses an MSVC that it does not know, and MSVC's C++ library refuses an old CUDA. */
struct host_compiler visual_studio_compiler(struct arena *arena, const char *root);

/* Gives a Windows prefix that has nvcc the toolchain file that leads CMake to NVIDIA's MSBuild files. */
void visual_studio_add_files(struct arena *arena, const struct catalog *catalog, struct receipt *receipt);

/* Lets nvcc find the compiler, and CMake that toolchain file. The user's own generator and toolchain stay. */
void visual_studio_add_variables(struct arena *arena, const struct host_compiler *compiler,
                                 struct environment *environment);

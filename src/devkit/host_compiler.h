/* The C++ compiler that nvcc hands host code to. Each toolkit refuses those newer than it knows. */
#pragma once

#include "base/arena.h"

/* A zeroed one leaves the choice to nvcc. */
struct host_compiler {
    const char *path;      /* the one to use: the user's own choice, or one that suits */
    const char *problem;   /* why the default will not do, in a phrase */
    const char *fix;       /* if there is a problem and no other compiler */
    bool absent;           /* the problem is that there is none */
    const char *folder;    /* on Windows, its folder, if PATH lacks that */
    const char *generator; /* on Windows, CMake's name for its Visual Studio, if that is not the newest */
};

/* Looks at this machine, for the nvcc in the prefix at `root`. */
struct host_compiler host_compiler_choose(struct arena *arena, const char *root);

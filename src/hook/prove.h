/* The proof that an environment's own Python finds CUDA when it is started plainly, as an IDE would start it.
 */
#pragma once

#include "python/env.h"

enum proof_outcome {
    PROOF_UNTRIED,
    PROOF_LOADED,
    /* It is one of the driver's libraries, or links one, and that is absent. The loader stops at the first
     * library that it lacks, so a file's needs must still be read. */
    PROOF_NO_DRIVER,
    /* Every library was found, but a symbol was not. Either a library is too old, or the file is a plug-in
     * that takes symbols from the program that loads it. */
    PROOF_NO_SYMBOL,
    PROOF_FAILED,
    /* It crashed or ended the process. A plug-in's constructors may do so only for lack of its host, and by
     * then every library that it links was found. */
    PROOF_CRASHED,
    PROOF_TIMED_OUT,
};

struct proof_result {
    enum proof_outcome outcome;
    const char *path;    /* where it was loaded from, absolute; only if it was loaded, and is no import */
    const char *problem; /* the loader's or Python's error, or how the child ended; NULL if it was loaded */
    const char *symbol;  /* the one that was not found, if the loader named it; Windows does not */
};

struct proof_need {
    const char *name; /* "libcublas.so.12" */
    bool linked;      /* or else it is opened at run time, for which Windows searches other folders */
    struct proof_result result;
};

/* One file that asks for CUDA. The caller gives `path` or `package` or both, and each need but for its
 * result. */
struct proof_file {
    /* Absolute. Its needs are loaded as its own code would load them, which the hook does not see. With NULL
     * they are loaded through ctypes, as a package's Python code would: use that for cuda.pathfinder's users.
     */
    const char *path;
    /* The module to import first, as PyTorch loads its wheels on import. If it is NULL it becomes the
     * top-level package that holds `path`, if there is one. */
    const char *package;
    /* The paths of libraries to load before it, as `import cudf` loads librmm.so before libcudf.so. */
    struct strings hosts;
    VEC(struct proof_need) needs;
    /* Each stays untried if there is no `package`, or no `path`. An import that fails stops nothing. If it
     * crashes or hangs, the package's files and needs get that same result. */
    struct proof_result imported, loaded;
};

struct proof_files {
    struct proof_file *items;
    size_t count, capacity;
};

/* Imports each package, loads its files in the order given, and then their needs; and fills in every result.
 * Each package has a child of its own, with `seconds` to finish. After a crash another child goes on with the
 * rest, and after a time-out the rest of that package is timed out too.
 *
 * The children get none of cudastrap's variables, no prefix's folder in a search path, and neither the
 * current folder nor PYTHONPATH in sys.path. This runs the environment's code, so never call it for `--verify
 * none`, nor unasked on another user's environment. It fails only if interpreter_find does, or that Python
 * does not start. */
int prove_python(struct arena *arena, const struct catalog *catalog, const struct python *python,
                 struct proof_files *files, double seconds, struct error *err);

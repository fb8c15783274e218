/* The checks that turn facts into findings, and the commands that fix them. Private to this folder. */
#pragma once

#include "doctor/doctor.h"

/* ---- doctor.c ---- */

enum severity { WARNING, FAULT };

/* Adds a finding, unless one with that id was made about the same thing. */
void diagnose(struct doctor *doctor, enum severity severity, const char *id, const char *about,
              const char *fix, const char *format, ...) PRINTF_LIKE(6);
/* "'/usr/lib/libcublas.so.12' (12.4.5.8)". */
const char *describe_file(struct doctor *doctor, const char *path);
/* NULL unless the module was found and is one of CUDA's libraries. */
const struct cuda_file *module_file(struct doctor *doctor, const struct module *module);
/* The major that the names in a closure ask for, or NULL. */
const struct cuda_major *major_asked_for(const struct doctor *doctor, const struct closure *closure);

/* ---- check_application.c ---- */

/* Has the application judged, and adds what only the inventory can tell: which other copy would do, and
 * whether versions are mixed. */
void check_application(struct doctor *doctor, const struct application *application);

/* ---- check_run.c ---- */

/* Has a watched run judged, and lists what it loaded and missed. A fix would install in `prefix`. */
void check_run(struct doctor *doctor, const struct recording *recording, const char *prefix);

/* ---- check_driver.c ---- */

void check_driver(struct doctor *doctor);
/* Whether the driver that a program would load is a real one, and the right one. */
void check_driver_lookup(struct doctor *doctor, const struct lookup *lookup);
/* Whether the driver and the GPUs can run a library that is in use. */
void check_support(struct doctor *doctor, const struct cuda_file *file);

/* ---- check_loads.c ---- */

/* Adds to the closure what CUDA's libraries open at run time. */
void open_late_libraries(struct doctor *doctor, struct closure *closure);
void report_unresolved(struct doctor *doctor, const struct unresolved *unresolved);
/* Whether the libraries that were found suit each other and the machine. */
void check_closure(struct doctor *doctor, const struct closure *closure);
/* Whether the libraries of a Python environment lose to others. */
void check_shadowing(struct doctor *doctor, const struct cuda_installation *installation);

/* ---- check_setup.c ---- */

void check_variables(struct doctor *doctor);
/* Whether the headers that this NVRTC would be given are its own. */
void check_headers(struct doctor *doctor, const struct cuda_file *nvrtc);
void check_lost_files(struct doctor *doctor);
/* Says so of each prefix that has link stubs in place of libraries. */
void check_build_only(struct doctor *doctor);

/* ---- fix.c: each gives one line for this host's shell ---- */

/* Any text as one word. */
const char *fix_word(const struct doctor *doctor, const char *text);
/* A NULL value removes the variable. */
const char *fix_set(const struct doctor *doctor, const char *variable, const char *path);
const char *fix_prepend(const struct doctor *doctor, const char *folder);
/* Takes out of LD_LIBRARY_PATH or PATH each folder that holds a file of that name, but for `keep`'s. */
const char *fix_drop(const struct doctor *doctor, const char *name, const char *keep);
/* Makes the loader find a file that it misses. */
const char *fix_reach(const struct doctor *doctor, const struct cuda_file *file);
/* Starts the subject through the launcher of a bundle beside it, if that holds the library; or NULL. */
const char *fix_launch(const struct doctor *doctor, const char *name);
/* Makes the file at `good` win over the first of the copies. */
const char *fix_prefer(const struct doctor *doctor, const char *good, const struct copies *copies);
/* Takes away the winner among the copies. */
const char *fix_remove(const struct doctor *doctor, const struct copies *copies);
/* Installs and activates. `what` is arguments of ours; `cuda` may have no parts. */
const char *fix_install(const struct doctor *doctor, const char *what, const struct version *cuda);
/* The same for what the application lacks. `major` may be NULL. */
const char *fix_install_for(const struct doctor *doctor, const struct cuda_major *major);
/* Puts the same library of another minor in the place of a file that is numbered like its release. */
const char *fix_other_release(const struct doctor *doctor, const struct cuda_file *file,
                              const struct version *release);
const char *fix_reinstall_wheel(const struct doctor *doctor, const struct lost_file *lost);

/* ---- fix_system.c ---- */

const char *fix_driver(const struct doctor *doctor);
/* For a library that is not CUDA's: the command that installs it, or else one that looks for it. */
const char *fix_system_library(const struct doctor *doctor, const char *name);

/* Whether an application's own libraries resolve in a prefix's environment. It reads files, and runs none. */
#pragma once

#include "app/application.h"

/* Where one of CUDA's libraries would come from. */
struct resolution {
    const char *name, *required_by;
    const char *path; /* NULL if it would not be found */
};

struct application_problem {
    bool fatal;
    const char *text, *fix; /* the fix may be NULL */
};

struct application_verdict {
    VEC(struct resolution) libraries;
    VEC(struct application_problem) problems;
    bool ok;
};

/* `library_folder` is the prefix's, or NULL if there is no prefix. */
struct application_verdict verify_application(const struct application *application,
                                              const char *library_folder);

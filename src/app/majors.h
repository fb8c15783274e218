/* Which CUDA majors an application has to do with. One Python environment may need two, as onnxruntime-gpu
 * (13) with CTranslate2 (12) does. */
#pragma once

#include "app/application.h"

struct major_list {
    const struct cuda_major **items; /* newest first */
    size_t count, capacity;
};

bool major_list_has(const struct major_list *list, const struct cuda_major *major);

struct app_majors {
    /* Those in which it lacks something that no other will serve. Each needs a prefix of its own. It may
     * lack something though there are none: any of several majors will do for side-by-side builds, or for a
     * name such as libcudnn.so.9 when nothing tells which is meant. */
    struct major_list lacking;
    struct major_list carried; /* those whose toolkit's libraries it has, and uses */
};

struct app_majors app_majors_of(const struct application *application);
/* The one of `lacking` that serves a requirement, so that a name which two majors share is installed only
 * once; or NULL. */
const struct cuda_major *app_major_for(const struct app_majors *majors,
                                       const struct app_requirement *requirement);

/* What conda, apt, dnf, NVIDIA's installer and linkers call a component. */
#pragma once

#include "catalog/names.h"

/* "libcublas-static-12-8" has the stem "cublas" and the release 12.8, and is static. */
struct package_name {
    /* The name less more and more of its trimmings, ending with the stem. It is empty for a text that is no
     * such name, as a header's or a shared library's is not. */
    struct strings forms;
    struct version release; /* it has no parts if the name states none */
    bool is_static;
};

struct package_name package_name_parse(struct arena *arena, const char *text);
/* Those in the major that it states, or in any. */
struct matches package_name_matches(struct arena *arena, const struct catalog *catalog,
                                    const struct package_name *name);
/* Whether it stands for the whole release, as "toolkit" and "cuda-toolkit-12-8" do. */
bool package_name_is_toolkit(const struct package_name *name);

/* Files built into the executable: the manifests, the auditor, and whatever lies in an `assets` folder under
 * src. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *path; /* from the top of the source tree; for the auditor, only its name */
    const char *text; /* NUL-terminated */
    size_t length;
};

/* Ends with a zeroed entry. */
extern const struct embedded_file embedded_files[];

/* The text of a file that is known to be built in. */
const char *embedded_text(const char *path);

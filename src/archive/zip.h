/* A strict zip reader that works on a stream. */
#pragma once

#include "archive/member.h"
#include "archive/zip_directory.h"

/* Visits each member as it passes, inflating only those that are taken, and then requires the central
 * directory to say exactly what was seen. A fault of the archive fails with ERROR_DAMAGED. */
int zip_read(struct arena *arena, const struct input *input, const struct visitor *visitor,
             struct error *err);

/* Refuses a directory whose names or kinds of member zip_read would refuse. */
int zip_check_directory(struct arena *arena, const struct zip_directory *directory, struct error *err);

/* A member of a directory, and where its extent begins in a stream that holds only some of the zip. */
struct zip_part {
    const struct zip_member *member;
    uint64_t position;
};

/* Visits those files, which are in the stream's order, and passes over what lies between them. Each must be
 * what the directory, which zip_check_directory has passed, says that it is. */
int zip_read_parts(struct arena *arena, const struct input *input, const struct zip_part *parts, size_t count,
                   const struct visitor *visitor, struct error *err);

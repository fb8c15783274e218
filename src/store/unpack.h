/* Turns an archive's bytes into the files of an entry. */
#pragma once

#include "store/parts.h"

/* Writes the selected members into the entry's folder, which exists and is empty, and lists all of them in
 * the entry. Its `archive_name` tells the format. */
int unpack(struct arena *arena, const struct input *input, const struct selection *selection,
           struct entry *entry, struct error *err);
/* The same for an input that holds only the parts' excerpt. */
int unpack_parts(struct arena *arena, const struct input *input, const struct parts *parts,
                 struct entry *entry, struct error *err);
/* Writes the bytes as they are, to a new file. */
int save_whole(const struct input *input, const char *path, struct error *err);

/* Who may use a file. */
#pragma once

#include <stdbool.h>

/* Whether a hard link to the file would be open to the same people as a new file in the folder. On Windows a
 * link keeps the file's access list, and changing that would change it for every name that the file has. */
bool os_link_suits(const char *file, const char *folder);

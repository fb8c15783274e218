/* Keeps secrets out of the text of a cached page, which whoever shares the cache can read. */
#pragma once

#include "base/text.h"

/* The text without the queries and the credentials of its links. Those cannot be put back. */
const char *redact_links(struct arena *arena, const char *text);
/* The text with a control character for each of the words, which redact_unmask puts back for a reader who
 * knows them. NULL if there are too many words, or the text has such characters of its own. */
const char *redact_mask(struct arena *arena, const char *text, const struct strings *words);
const char *redact_unmask(struct arena *arena, const char *text, const struct strings *words);

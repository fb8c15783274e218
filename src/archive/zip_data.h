/* The data of one zip member. Private to this folder. */
#pragma once

#include "archive/cursor.h"
#include "archive/zip_entry.h"

struct zip_decoder;
struct zip_decoder *zip_decoder_new(struct arena *arena);

/* Passes the data at the cursor, and its descriptor if it has one, from which it fills the entry's sums. With
 * a visitor, writes the data to it and checks it against the sums. It may expand to `limit` bytes at most. */
int zip_data_read(struct zip_decoder *decoder, struct cursor *cursor, struct zip_entry *entry, uint64_t limit,
                  const struct visitor *visitor, struct error *err);
/* Decodes the first `count` bytes of a member, which has that many, from the start of its packed data. */
int zip_data_peek(const struct zip_entry *entry, const uint8_t *packed, size_t length, uint8_t *start,
                  uint32_t count, struct error *err);

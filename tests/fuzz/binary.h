/* What the ELF and PE targets share. */
#pragma once

#include "fuzz.h"

#include "binary/fatbin.h"

static inline void touch_symbols(const struct binary_symbols *symbols)
{
    vec_each (symbol, symbols) {
        touch(symbol->name);
        touch(symbol->library);
        touch(symbol->version);
    }
}

static inline void fuzz_binary(struct arena *arena, const char *magic, const uint8_t *bytes, size_t length,
                               struct error *err)
{
    struct binary binary;
    struct binary_symbols imports = {0}, exports = {0};
    if (length < strlen(magic) || memcmp(bytes, magic, strlen(magic)) != 0 ||
        binary_parse(arena, bytes, length, &binary, err) < 0)
        return;
    vec_each (need, &binary.needs) {
        touch(need->name);
        vec_each (version, &need->versions)
            touch(*version);
    }
    vec_each (version, &binary.versions)
        touch(*version);
    touch(binary.soname);
    touch(binary.rpath);
    touch(binary.runpath);
    touch(binary_version_text(arena, &binary, "FileVersion"));
    touch(fatbin_read(arena, &binary).unread);
    touch(binary_packing(&binary));
    assert(fatbin_compiler_major(&binary) < 100);
    struct strings mentions = binary_mentions(arena, &binary);
    vec_each (name, &mentions)
        touch(*name);
    if (binary_imports(arena, &binary, &imports, err) == 0)
        touch_symbols(&imports);
    if (binary_exports(arena, &binary, &exports, err) == 0)
        touch_symbols(&exports);
}

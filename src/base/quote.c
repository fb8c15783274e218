#include "base/quote.h"

#include "base/buf.h"

#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:=,@"

bool quote_is_plain(const char *text)
{
    return *text && !text[strspn(text, PLAIN)];
}

const char *quote_sh(struct arena *arena, const char *text)
{
    return quote_is_plain(text) ? text : arena_printf(arena, "'%s'", text_replace(arena, text, "'", "'\\''"));
}

static const char *with_backslashes(struct arena *arena, const char *text, char quote, const char *special)
{
    if (quote_is_plain(text))
        return text;
    struct buf word = {0};
    buf_putc(&word, quote);
    for (; *text; text++) {
        if (*text == quote || strchr(special, *text))
            buf_putc(&word, '\\');
        buf_putc(&word, *text);
    }
    buf_putc(&word, quote);
    return buf_finish(&word, arena);
}

const char *quote_fish(struct arena *arena, const char *text)
{
    return with_backslashes(arena, text, '\'', "\\");
}

/* Each byte that is not plain goes through a printf form. */
static const char *with_numbers(struct arena *arena, const char *text, const char *form)
{
    struct buf word = {0};
    for (; *text; text++)
        buf_printf(&word, strchr(PLAIN, *text) ? "%c" : form, (unsigned char)*text);
    return buf_finish(&word, arena);
}

const char *quote_tcl(struct arena *arena, const char *text)
{
    if (text_is_ascii(text))
        return with_backslashes(arena, text, '"', "\\$[]{}");
    return arena_printf(arena, "[encoding convertfrom utf-8 %s]", with_numbers(arena, text, "\\%03o"));
}

const char *quote_powershell(struct arena *arena, const char *text)
{
    if (text_is_ascii(text))
        return arena_printf(arena, "'%s'", text_replace(arena, text, "'", "''"));
    return arena_printf(arena, "([uri]::UnescapeDataString('%s'))", with_numbers(arena, text, "%%%02X"));
}

const char *quote_batch(struct arena *arena, const char *text)
{
    return text_replace(arena, text, "%", "%%");
}

const char *quote_windows(struct arena *arena, const char *text)
{
    bool plain = quote_is_plain(text_replace(arena, text, "\\", "/"));
    return plain ? text : arena_printf(arena, "\"%s\"", text);
}

/* An empty slice of a variable after each '%' keeps it from beginning a variable's name. */
const char *quote_cmd_text(struct arena *arena, const char *text)
{
    return text_replace(arena, text, "%", "%%cd:~,%");
}

/* A program reads backslashes in pairs where a quote follows them. */
const char *quote_cmd(struct arena *arena, const char *text)
{
    struct buf word = {0};
    for (; *text; text++) {
        char next = text[strspn(text, "\\")];
        if (next == '"' || !next)
            buf_putc(&word, *text);
        buf_putc(&word, *text);
    }
    return arena_printf(arena, "\"%s\"", quote_cmd_text(arena, buf_finish(&word, arena)));
}

#include "base/toml.h"

#include "base/buf.h"
#include "base/text.h"

#include <string.h>

#define MOST_DEPTH 64
#define LONGEST_KEY 1024
#define KEY_END " \t\r\n.=[]{},#\"'"
#define HEX_DIGITS "0123456789abcdefABCDEF"

struct reader {
    struct arena *arena;
    const char *at;
    struct toml *toml;
    unsigned tables;
};

static bool take(struct reader *self, const char *word)
{
    self->at += strspn(self->at, " \t");
    const char *rest = text_after(self->at, word);
    self->at = rest ? rest : self->at;
    return rest != NULL;
}

static void skip_blank_lines(struct reader *self)
{
    while (*(self->at += strspn(self->at, " \t\r\n")) == '#')
        self->at += strcspn(self->at, "\r\n");
}

static void put_utf8(struct buf *text, unsigned long point)
{
    static const unsigned char first[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    buf_putc(text, (char)(first[more] | point >> 6 * more));
    while (more--)
        buf_putc(text, (char)(0x80 | (point >> 6 * more & 0x3f)));
}

/* Reads what follows a backslash. */
static bool read_escape(struct reader *self, struct buf *text)
{
    static const char letters[] = "btnfre\"\\", meanings[] = "\b\t\n\f\r\x1b\"\\";
    char letter = *self->at;
    size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    size_t blanks = strspn(self->at, " \t\r\n");
    if (blanks) {
        self->at += blanks;
    } else if (digits && strspn(self->at + 1, HEX_DIGITS) >= digits) {
        put_utf8(text, strtoul(arena_slice(self->arena, self->at + 1, digits), NULL, 16));
        self->at += 1 + digits;
    } else if (letter && strchr(letters, letter)) {
        buf_putc(text, meanings[strchr(letters, *self->at++) - letters]);
    } else {
        return false;
    }
    return true;
}

static const char *read_string(struct reader *self)
{
    const char quote = *self->at, end[] = {quote, quote, quote, '\0'};
    bool lines = text_starts(self->at, end), sound = true;
    struct buf text = {0};
    self->at += lines ? 3 : 1;
    if (lines)
        self->at += text_starts(self->at, "\r\n") ? 2 : *self->at == '\n';
    while (sound && !(lines ? text_starts(self->at, end) && self->at[3] != quote : *self->at == quote)) {
        if (!*self->at || (*self->at == '\n' && !lines))
            sound = false;
        else if (*self->at++ == '\\' && quote == '"')
            sound = read_escape(self, &text);
        else
            buf_putc(&text, self->at[-1]);
    }
    self->at += !sound ? 0 : lines ? 3 : 1;
    const char *content = buf_finish(&text, self->arena);
    return sound ? content : NULL;
}

/* A string, or else the text before any of `ends`. NULL if there is neither. */
static const char *read_word(struct reader *self, const char *ends)
{
    self->at += strspn(self->at, " \t");
    if (*self->at == '"' || *self->at == '\'')
        return read_string(self);
    size_t length = strcspn(self->at, ends);
    self->at += length;
    return length ? text_trim(self->arena, arena_slice(self->arena, self->at - length, length)) : NULL;
}

/* A dot inside quotes becomes a space, so that "tool.uv" is not taken for tool.uv. */
static const char *read_key(struct reader *self, const char *key)
{
    do {
        const char *part = read_word(self, KEY_END);
        if (!part || strlen(key) > LONGEST_KEY)
            return NULL;
        key = arena_printf(self->arena, "%s%s%s", key, *key ? "." : "",
                           text_replace(self->arena, part, ".", " "));
    } while (take(self, "."));
    return key;
}

static bool read_value(struct reader *self, const char *key, unsigned table, unsigned depth);

static bool read_pair(struct reader *self, const char *parent, unsigned table, unsigned depth)
{
    const char *key = read_key(self, parent);
    return key && take(self, "=") && read_value(self, key, table, depth);
}

static bool read_value(struct reader *self, const char *key, unsigned table, unsigned depth)
{
    bool array = take(self, "[");
    if (!array && !take(self, "{")) {
        const char *text = read_word(self, "\r\n,]}#=");
        if (text)
            *vec_add(self->arena, self->toml) = (struct toml_value){.key = key, .text = text, .table = table};
        return text != NULL;
    }
    table = array ? table : ++self->tables;
    for (bool more = depth < MOST_DEPTH;; more = take(self, ",")) {
        skip_blank_lines(self);
        if (take(self, array ? "]" : "}"))
            return true;
        if (!more || !(array ? read_value : read_pair)(self, key, table, depth + 1))
            return false;
        skip_blank_lines(self);
    }
}

static bool read_line(struct reader *self, const char **header, unsigned *table)
{
    bool twice = take(self, "[[");
    if (twice || take(self, "[")) {
        *table = ++self->tables;
        if (!(*header = read_key(self, "")) || !take(self, twice ? "]]" : "]"))
            return false;
    } else if (!read_pair(self, *header, *table, 0)) {
        return false;
    }
    self->at += strspn(self->at, " \t");
    return !*self->at || strchr("\r\n#", *self->at);
}

int toml_parse(struct arena *arena, const char *text, struct toml *toml, struct error *err)
{
    struct reader self = {.arena = arena, .at = text_without_bom(text), .toml = toml};
    const char *header = "";
    unsigned table = 0, line = 1;
    *toml = (struct toml){0};
    do {
        skip_blank_lines(&self);
        if (!*self.at)
            return 0;
    } while (read_line(&self, &header, &table));
    for (; text < self.at; text++)
        line += *text == '\n';
    return error_fail(err, "line %u is not TOML", line);
}

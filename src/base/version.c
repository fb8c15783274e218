#include "base/version.h"

#include "base/buf.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool take_number(const char **text, uint32_t *number)
{
    const char *c = *text;
    uint64_t value = 0;
    for (; isdigit((unsigned char)*c); c++)
        if ((value = value * 10 + (uint64_t)(*c - '0')) > UINT32_MAX)
            return false;
    if (c == *text)
        return false;
    *number = (uint32_t)value;
    *text = c;
    return true;
}

static bool is_separator(char c)
{
    return c == '.' || c == '-' || c == '_';
}

/* Takes "[separator]word[separator][number]". */
static bool take_label(const char **text, const char *word, uint32_t *number)
{
    const char *c = *text + is_separator(**text);
    if (strncasecmp(c, word, strlen(word)) != 0)
        return false;
    c += strlen(word);
    c += is_separator(*c);
    take_number(&c, number);
    *text = c;
    return true;
}

static void take_suffixes(const char **text, struct version *version)
{
    static const struct {
        const char *word;
        char kind;
    } stages[] = {{"alpha", 'a'},   {"a", 'a'},   {"beta", 'b'}, {"b", 'b'},
                  {"preview", 'r'}, {"pre", 'r'}, {"rc", 'r'},   {"c", 'r'}};

    for (size_t i = 0; i < COUNT_OF(stages) && !version->pre_kind; i++)
        if (take_label(text, stages[i].word, &version->pre))
            version->pre_kind = stages[i].kind;
    version->has_post =
        take_label(text, "post", &version->post) || take_label(text, "rev", &version->post) ||
        take_label(text, "r", &version->post) ||
        (**text == '-' && isdigit((unsigned char)(*text)[1]) && take_label(text, "", &version->post));
    version->has_dev = take_label(text, "dev", &version->dev);
    if (**text == '+' && isalnum((unsigned char)(*text)[1]))
        for (++*text; isalnum((unsigned char)(*text)[is_separator(**text)]);)
            ++*text;
}

static bool take_version(const char **text, struct version *version)
{
    *version = (struct version){.count = 1};
    *text += **text == 'v' || **text == 'V';
    if (!take_number(text, &version->parts[0]))
        return false;
    if (**text == '!') {
        version->epoch = version->parts[0];
        ++*text;
        if (!take_number(text, &version->parts[0]))
            return false;
    }
    while (**text == '.' && isdigit((unsigned char)(*text)[1])) {
        ++*text;
        if (version->count == VERSION_MAX_PARTS || !take_number(text, &version->parts[version->count++]))
            return false;
    }
    take_suffixes(text, version);
    return true;
}

bool version_parse(const char *text, struct version *version)
{
    if (text && take_version(&text, version) && !*text)
        return true;
    *version = (struct version){0};
    return false;
}

struct version version_of(const char *text)
{
    struct version version;
    version_parse(text, &version);
    return version;
}

static int order(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

int version_compare_parts(const struct version *a, const struct version *b, unsigned parts)
{
    int result = order(a->epoch, b->epoch);
    for (unsigned i = 0; !result && i < parts; i++)
        result = order(a->parts[i], b->parts[i]);
    return result;
}

/* A bare development release sorts before every pre-release, and a final one after them. */
static int64_t stage_of(const struct version *version)
{
    if (version->pre_kind)
        return (int64_t)version->pre_kind << 32 | version->pre;
    return version->has_dev && !version->has_post ? -1 : INT64_MAX;
}

int version_compare(const struct version *a, const struct version *b)
{
    int result = version_compare_parts(a, b, VERSION_MAX_PARTS);
    if (!result)
        result = order(stage_of(a), stage_of(b));
    if (!result)
        result = order(a->has_post ? (int64_t)a->post : -1, b->has_post ? (int64_t)b->post : -1);
    if (!result)
        result = order(a->has_dev ? a->dev : INT64_MAX, b->has_dev ? b->dev : INT64_MAX);
    return result;
}

bool version_starts(const struct version *version, const struct version *start)
{
    return version_compare_parts(version, start, start->count) == 0;
}

bool version_is_prerelease(const struct version *version)
{
    return version->pre_kind || version->has_dev;
}

char *version_text(struct arena *arena, const struct version *version, unsigned parts)
{
    struct buf text = {0};
    for (unsigned i = 0; i < parts; i++)
        buf_printf(&text, i ? ".%u" : "%u", version->parts[i]);
    return buf_finish(&text, arena);
}

enum comparison { EQUAL, UNEQUAL, AT_MOST, AT_LEAST, COMPATIBLE, BELOW, ABOVE };

struct clause {
    enum comparison comparison;
    struct version version;
    bool wildcard;
};

static bool take_clause(const char **text, struct clause *clause)
{
    static const char *const signs[] = {"==", "!=", "<=", ">=", "~=", "<", ">"};
    size_t sign = 0;
    while (strncmp(*text, signs[sign], strlen(signs[sign])) != 0)
        if (++sign == COUNT_OF(signs))
            return false;
    clause->comparison = (enum comparison)sign;
    *text += strlen(signs[sign]);
    *text += strspn(*text, " ");
    if (!take_version(text, &clause->version))
        return false;
    clause->wildcard = clause->comparison <= UNEQUAL && strncmp(*text, ".*", 2) == 0;
    *text += clause->wildcard ? 2 : 0;
    *text += strspn(*text, " ");
    return (**text == ',' || !**text) && (clause->comparison != COMPATIBLE || clause->version.count > 1);
}

/* For a version below `release`. */
static bool is_prerelease_of(const struct version *version, struct version release)
{
    if (version_is_prerelease(&release))
        return false;
    release.has_dev = true; /* its earliest pre-release */
    return version_compare(version, &release) >= 0;
}

/* For a version above `release`. */
static bool is_post_release_of(struct version version, const struct version *release)
{
    if (!version.has_post)
        return false;
    version.has_post = version.has_dev = false;
    return version_compare(&version, release) == 0;
}

static bool clause_holds(const struct clause *clause, const struct version *version)
{
    const struct version *bound = &clause->version;
    int side = version_compare(version, bound);
    switch (clause->comparison) {
    case EQUAL:
    case UNEQUAL:
        return (clause->wildcard ? version_starts(version, bound) : side == 0) ==
               (clause->comparison == EQUAL);
    case AT_MOST:
        return side <= 0;
    case AT_LEAST:
        return side >= 0;
    case COMPATIBLE:
        return side >= 0 && version_compare_parts(version, bound, bound->count - 1) == 0;
    case BELOW:
        return side < 0 && !is_prerelease_of(version, *bound);
    case ABOVE:
        return side > 0 && !is_post_release_of(*version, bound);
    }
    return false;
}

/* With no version, checks the syntax alone. */
static bool evaluate(const char *range, const struct version *version)
{
    struct clause clause;
    while (*(range += strspn(range, ", ")))
        if (!take_clause(&range, &clause) || (version && !clause_holds(&clause, version)))
            return false;
    return true;
}

bool range_is_valid(const char *range)
{
    return evaluate(range, NULL);
}

bool range_holds(const char *range, const struct version *version)
{
    return evaluate(range, version);
}

struct version range_floor(struct arena *arena, const char *range)
{
    struct version floor = {0};
    struct strings clauses =
        text_split(arena, text_replace(arena, text_replace(arena, range, " ", ""), ".*", ""), ",");
    vec_each (clause, &clauses) {
        bool lower = text_starts(*clause, "==") || text_starts(*clause, ">=") || text_starts(*clause, "~=");
        struct version version = version_of(lower ? *clause + 2 : NULL);
        if (version_compare(&version, &floor) > 0)
            floor = version;
    }
    return floor;
}

int version_text_compare(const char *a, const char *b)
{
    struct version first = version_of(a), second = version_of(b);
    return version_compare(&first, &second);
}

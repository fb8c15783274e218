#include "python/metadata.h"

#include "archive/zip.h"
#include "base/buf.h"
#include "base/text.h"
#include "base/version.h"
#include "catalog/names.h"

#include <string.h>
#include <strings.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define FIELD "Requires-Dist:"

/* Evaluates a PEP 508 marker. */
struct marker {
    const char *text;
    const struct platform *platform;
    bool faulty, has_extra;
};

struct operand {
    const char *text; /* NULL for a variable whose value does not matter to us */
    size_t length;
};

static bool take(struct marker *marker, const char *token)
{
    marker->text += strspn(marker->text, " \t");
    const char *rest = text_after(marker->text, token);
    marker->text = rest ? rest : marker->text;
    return rest;
}

static const char *take_variable(struct marker *marker)
{
    bool windows = marker->platform->windows;
    const char *const known[][2] = {
        {"sys_platform", windows ? "win32" : "linux"},
        {"platform_system", windows ? "Windows" : "Linux"},
        {"platform_machine", windows ? "AMD64" : marker->platform->machine},
        {"os_name", windows ? "nt" : "posix"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (take(marker, known[i][0]))
            return known[i][1];
    size_t length = strspn(marker->text, NAME_CHARACTERS);
    marker->has_extra |= text_starts(marker->text, "extra");
    marker->faulty |= !length;
    marker->text += length;
    return NULL;
}

static struct operand take_operand(struct marker *marker)
{
    if (!take(marker, "'") && !take(marker, "\"")) {
        const char *value = take_variable(marker);
        return (struct operand){value, value ? strlen(value) : 0};
    }
    struct operand operand = {marker->text, strcspn(marker->text, (char[]){marker->text[-1], '\0'})};
    marker->faulty |= !operand.text[operand.length];
    marker->text += operand.length + !marker->faulty;
    return operand;
}

static bool contains(struct operand whole, struct operand part)
{
    for (size_t i = 0; i + part.length <= whole.length; i++)
        if (memcmp(whole.text + i, part.text, part.length) == 0)
            return true;
    return false;
}

static bool take_comparison(struct marker *marker)
{
    struct operand left = take_operand(marker);
    bool negated = take(marker, "not") || take(marker, "!="), within = take(marker, "in");
    size_t sign = strspn(marker->text, "=<>~");
    marker->faulty |= !negated && !within && !sign;
    marker->text += sign;
    struct operand right = take_operand(marker);
    if (!left.text || !right.text)
        return true;
    return ((within || left.length == right.length) && contains(right, left)) != negated;
}

static bool take_expression(struct marker *marker, unsigned depth)
{
    bool any = false;
    marker->faulty |= depth > MARKER_DEPTH_LIMIT;
    do {
        bool all = true;
        do {
            if (!marker->faulty && take(marker, "(")) {
                all &= take_expression(marker, depth + 1);
                marker->faulty |= !take(marker, ")");
            } else {
                all &= take_comparison(marker);
            }
        } while (!marker->faulty && take(marker, "and"));
        any |= all;
    } while (!marker->faulty && take(marker, "or"));
    return any;
}

/* "name[extras] (range) ; marker" */
static int read_requirement(struct arena *arena, const char *line, const struct platform *platform,
                            struct project_requirements *requirements, struct error *err)
{
    const char *name = line + strspn(line, " \t"), *semicolon = strchr(name, ';');
    const char *range = name + strspn(name, NAME_CHARACTERS);
    size_t name_length = (size_t)(range - name);
    range += strspn(range, " ");
    const char *extras = arena_slice(arena, range, *range == '[' ? strcspn(range, "];") : 0);
    range += strlen(extras);
    range += strspn(range, "] (");
    range += text_starts(range, "==="); /* the same as "==" for any version that we can read */

    struct marker marker = {.text = semicolon ? semicolon + 1 : "", .platform = platform};
    bool applies = !semicolon || take_expression(&marker, 0);
    if (!name_length || marker.faulty || marker.text[strspn(marker.text, " \t")])
        return error_fail(err, "cannot read the requirement '%.200s'", name);
    if (applies)
        *vec_add(arena, requirements) = (struct project_requirement){
            names_project(arena, arena_slice(arena, name, name_length)),
            text_trim(arena, arena_slice(arena, range, strcspn(range, ");"))),
            marker.has_extra,
            text_split(arena, text_lower(arena, extras), "[, "),
        };
    return 0;
}

int metadata_requirements(struct arena *arena, const char *text, const struct platform *platform,
                          struct project_requirements *requirements, struct error *err)
{
    *requirements = (struct project_requirements){0};
    for (size_t length; (length = strcspn(text, "\r\n"));
         text += length) { /* an empty line ends the fields */
        if (strncasecmp(text, FIELD, strlen(FIELD)) == 0 &&
            read_requirement(arena, arena_slice(arena, text + strlen(FIELD), length - strlen(FIELD)),
                             platform, requirements, err) < 0)
            return -1;
        length += text[length] == '\r';
        length += text[length] == '\n';
    }
    return 0;
}

struct extraction {
    const uint8_t *bytes;
    size_t left;
    struct buf text;
    bool found;
};

static int64_t supply(void *context, const uint8_t **bytes, struct error *err)
{
    struct extraction *self = context;
    size_t count = self->left;
    (void)err;
    *bytes = self->bytes;
    self->left = 0;
    return (int64_t)count;
}

static int choose(void *context, const struct member *member, struct error *err)
{
    const struct extraction *self = context;
    (void)err;
    return !self->found && text_match("*.dist-info/METADATA", member->name) ? MEMBER_TAKE : MEMBER_SKIP;
}

static int collect(void *context, const uint8_t *bytes, size_t length, struct error *err)
{
    struct extraction *self = context;
    if (self->text.length + length > METADATA_LIMIT)
        return error_fail(err, "its METADATA is larger than the limit of %zu MiB", METADATA_LIMIT / MIB);
    buf_add(&self->text, bytes, length);
    return 0;
}

static int finish(void *context, uint32_t crc, struct error *err)
{
    (void)crc, (void)err;
    ((struct extraction *)context)->found = true;
    return 0;
}

const char *metadata_from_wheel(struct arena *arena, const void *bytes, size_t length, struct error *err)
{
    struct arena scratch = {0};
    struct extraction self = {.bytes = bytes, .left = length};
    int status = zip_read(&scratch, &(struct input){supply, &self},
                          &(struct visitor){choose, collect, finish, &self}, err);
    const char *text = buf_finish(&self.text, arena);
    arena_free(&scratch);
    if (status == 0 && !self.found)
        status = error_fail(err, "it has no METADATA");
    return status == 0 ? text : NULL;
}

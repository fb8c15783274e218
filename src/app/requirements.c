#include "app/requirements.h"

/* One reading in each major, which any other set of readings can narrow. */
static struct matches every_major(const struct application *self)
{
    struct matches matches = {0};
    vec_each (major, &self->catalog->majors)
        vec_add(self->arena, &matches)->major = major;
    return matches;
}

/* Evidence that would leave no major is not taken. */
static void narrow(struct arena *arena, struct matches *matches, const struct matches *evidence)
{
    struct matches left = matches_within(arena, matches, evidence);
    if (left.count)
        *matches = left;
}

static void add_name(struct application *self, struct ask *ask, const char *name)
{
    struct matches matches = scan_matches(self->arena, self->catalog, name);
    strings_add(self->arena, &ask->names, name);
    vec_each (match, &matches) {
        ask->component = match->component->name;
        *vec_add(self->arena, &ask->matches) = *match;
    }
    ask->state = ask->component ? ASK_WANTED : ASK_UNKNOWN;
}

/* The names under which a file tries to open one library are alternatives. One with no version is only its
 * last resort. */
static void add_opened(struct application *self, struct ask blank)
{
    struct map by_stem = {0};
    VEC(struct ask *) asks = {0};
    for (int versioned = 1; versioned >= 0; versioned--)
        vec_each (name, &blank.part->opens) {
            const char *stem = parts_stem(self->arena, *name);
            struct ask *ask = map_get(&by_stem, stem);
            if (text_ends(*name, ".so") == versioned || (ask && !versioned))
                continue;
            if (!ask) {
                ask = arena_new(self->arena, struct ask);
                *ask = blank;
                map_add(self->arena, &by_stem, stem, ask);
                *vec_add(self->arena, &asks) = ask;
            }
            add_name(self, ask, *name);
        }
    vec_each (ask, &asks)
        *vec_add(self->arena, &self->asks) = **ask;
}

/* The majors that the files of a package, or the asks from `first` on, agree on. Links come first. */
static struct matches majors_of(const struct application *self, size_t first,
                                const struct distribution *package)
{
    struct matches majors = every_major(self);
    for (size_t i = first; i < self->asks.count; i++)
        if (!package || self->asks.items[i].package == package)
            narrow(self->arena, &majors, &self->asks.items[i].matches);
    return majors;
}

static struct strings names_left(const struct application *self, const struct ask *ask)
{
    struct strings left = {0};
    vec_each (name, &ask->names) {
        struct matches matches = scan_matches(self->arena, self->catalog, *name);
        if (matches_within(self->arena, &matches, &ask->matches).count)
            strings_add(self->arena, &left, *name);
    }
    return left;
}

/* A file that links CUDA 13 and names a library of 12 has code for both, of which only one can run. */
static void keep_to(struct application *self, size_t first, const struct matches *majors)
{
    for (struct ask *ask = self->asks.items + first; ask < self->asks.items + self->asks.count; ask++) {
        if (ask->kind == ASK_OPENED && !matches_within(self->arena, &ask->matches, majors).count)
            ask->state = ASK_SPARE;
        narrow(self->arena, &ask->matches, majors);
        if (ask->names.count > 1)
            ask->names = names_left(self, ask);
    }
}

void asks_of_part(struct application *self, const struct part *part)
{
    struct ask blank = {.part = part, .package = map_get(&self->packages.owners, part->path)};
    size_t first = self->asks.count;
    vec_each (name, &part->links) {
        struct ask ask = blank;
        add_name(self, &ask, *name);
        *vec_add(self->arena, &self->asks) = ask;
    }
    blank.kind = ASK_OPENED;
    if (!blank.package || !blank.package->spoken_for)
        add_opened(self, blank);
    if (first == self->asks.count)
        return;
    struct matches majors = majors_of(self, first, NULL);
    if (blank.package)
        narrow(self->arena, &majors, &blank.package->is);
    keep_to(self, first, &majors);
}

/* Extras are a package's own recipe for CUDA if it has compiled code, and if they agree on one major. */
static bool extras_count(const struct application *self, const struct distribution *package,
                         const struct matches *majors)
{
    struct matches agreed = *majors;
    vec_each (declaration, &package->declarations)
        if (matches_within(self->arena, &declaration->matches, majors).count)
            agreed = matches_within(self->arena, &agreed, &declaration->matches);
    return package->compiled && !package->spoken_for && agreed.count == 1;
}

static void asks_of_package(struct application *self, const struct distribution *package)
{
    struct matches majors = majors_of(self, 0, package);
    vec_each (declaration, &package->declarations)
        if (!declaration->optional)
            narrow(self->arena, &majors, &declaration->matches);
    bool with_extras = extras_count(self, package, &majors);
    vec_each (declaration, &package->declarations) {
        struct ask ask = {.kind = ASK_DECLARED,
                          .package = package,
                          .matches = declaration->matches,
                          .range = declaration->range,
                          .releases = declaration->releases};
        if (declaration->optional &&
            !(with_extras && matches_within(self->arena, &ask.matches, &majors).count))
            continue;
        narrow(self->arena, &ask.matches, &majors);
        ask.component = ask.matches.items[0].component->name;
        strings_add(self->arena, &ask.names, ask.component);
        *vec_add(self->arena, &self->asks) = ask;
    }
}

void asks_collect(struct application *self)
{
    vec_each (part, &self->parts) {
        const struct distribution *owner = map_get(&self->packages.owners, part->path);
        if (!part->is.count && !(owner && owner->is.count))
            asks_of_part(self, part);
    }
    vec_each (package, &self->packages.all)
        if (package->declarations.count)
            asks_of_package(self, package);
}

#include "python/dist_info.h"

#include "base/buf.h"
#include "os/files.h"

#include <string.h>

#define RECORD_LIMIT (64 * MIB)

struct reader {
    struct arena *arena;
    const struct catalog *catalog;
    const struct platform *platform;
    const struct map *packed;
};

/* Where two components share a wheel, it stands for the one that it wholly holds. */
static struct matches matches_of_project(struct arena *arena, const struct catalog *catalog,
                                         const char *project)
{
    struct matches matches = {0};
    vec_each (major, &catalog->majors) {
        const struct component *best = NULL;
        vec_each (component, &major->components)
            if (text_equal(component->wheel, project) && (!best || best->wheel_lacks))
                best = component;
        if (best)
            *vec_add(arena, &matches) = (struct match){.major = major, .component = best};
    }
    return matches;
}

static bool range_reaches(struct arena *arena, const char *range, const struct cuda_major *major)
{
    return range_floor(arena, range).parts[0] == major->number ||
           range_holds(range, &(struct version){.parts = {major->number}, .count = 1});
}

/* The extras of the release's wheel are named after components, as in cuda-toolkit[cublas]. One stands for
 * what pip would install: in CUDA 12 the wheel of [nvcc] holds crt, and no nvcc. */
static struct matches matches_of_extra(const struct reader *reader, const char *extra, const char *releases)
{
    struct matches matches = {0};
    vec_each (major, &reader->catalog->majors) {
        const struct component *component = catalog_component(major, extra);
        if (!component || !range_reaches(reader->arena, releases, major))
            continue;
        if (component->wheel && component->wheel_lacks) {
            struct matches held = matches_of_project(reader->arena, reader->catalog, component->wheel);
            component = matches_in(&held, major)->component;
        }
        *vec_add(reader->arena, &matches) = (struct match){.major = major, .component = component};
    }
    return matches;
}

static void declare(const struct reader *reader, struct distribution *package, struct requires_dist declared)
{
    if (declared.matches.count && component_runs_on(declared.matches.items[0].component, reader->platform))
        *vec_add(reader->arena, &package->cuda_requires) = declared;
}

static void read_requirement(const struct reader *reader, const struct project_requirement *requirement,
                             struct distribution *package)
{
    const char *range = range_is_valid(requirement->range) ? requirement->range : ""; /* or else an address */
    bool optional = requirement->optional;
    declare(reader, package,
            (struct requires_dist){
                .matches = matches_of_project(reader->arena, reader->catalog, requirement->project),
                .range = range,
                .optional = optional});
    if (text_equal(requirement->project, reader->catalog->release_wheel))
        vec_each (extra, &requirement->extras)
            declare(reader, package,
                    (struct requires_dist){.matches = matches_of_extra(reader, *extra, range),
                                           .range = "",
                                           .releases = range,
                                           .optional = optional});
}

static int read_metadata(const struct reader *reader, struct distribution *package, struct error *err)
{
    struct project_requirements requirements;
    const char *path = path_join(reader->arena, package->folder, "METADATA");
    const char *text = map_get(reader->packed, path);
    if (!text)
        text = file_read(reader->arena, path, METADATA_LIMIT, NULL, err);
    if (!text || metadata_requirements(reader->arena, text, reader->platform, &requirements, err) < 0)
        return -1;
    package->requirements = requirements;
    vec_each (requirement, &requirements)
        read_requirement(reader, requirement, package);
    return 0;
}

/* "2.7.0+cu128" was built for 12.8. */
static struct version release_in_label(const char *version)
{
    const char *label = strstr(version, "+cu");
    size_t digits = label ? strspn(label + 3, "0123456789") : 0;
    uint32_t number = digits == 3 ? (uint32_t)strtoul(label + 3, NULL, 10) : 0;
    return (struct version){.parts = {number / 10, number % 10}, .count = number ? 2 : 0};
}

/* "cupy-cuda12x", "jax-cuda12-plugin", "xgboost-cu12" and "spconv-cu120" are all for CUDA 12. */
static unsigned major_in_name(struct arena *arena, const struct catalog *catalog, const char *project)
{
    struct strings words = text_split(arena, project, "-");
    vec_each (word, &words) {
        const char *number = text_after(*word, text_starts(*word, "cuda") ? "cuda" : "cu");
        vec_each (major, &catalog->majors)
            if (number && text_starts(number, arena_printf(arena, "%u", major->number)))
                return major->number;
    }
    return 0;
}

/* The folder is called PROJECT-VERSION.dist-info, with no '-' in either. */
struct distribution distribution_named(struct arena *arena, const struct catalog *catalog, const char *folder)
{
    struct strings words = text_split(arena, text_replace(arena, path_name(folder), ".dist-info", ""), "-");
    struct distribution package = {.folder = folder,
                                   .project = names_project(arena, words.count ? words.items[0] : ""),
                                   .version = words.count > 1 ? words.items[1] : ""};
    package.matches = matches_of_project(arena, catalog, package.project);
    package.is_release = text_equal(package.project, catalog->release_wheel);
    package.built_for = release_in_label(package.version);
    package.named_major =
        package.built_for.count ? package.built_for.parts[0] : major_in_name(arena, catalog, package.project);
    return package;
}

/* RECORD is CSV: a path with a comma or a quote is in quotes, and its own quotes are doubled. */
static const char *first_field(struct arena *arena, const char *line)
{
    if (*line != '"')
        return arena_slice(arena, line, strcspn(line, ","));
    struct buf field = {0};
    for (const char *at = line + 1; *at && (*at != '"' || *++at == '"'); at++)
        buf_putc(&field, *at);
    return buf_finish(&field, arena);
}

static struct strings files_in_record(struct arena *arena, const struct distribution *package,
                                      const char *text)
{
    const char *site = path_parent(arena, package->folder);
    struct strings files = text_split(arena, text, "\r\n");
    vec_each (file, &files)
        *file = path_join(arena, site, first_field(arena, *file));
    return files;
}

struct strings distribution_files(struct arena *arena, const struct distribution *package)
{
    struct error ignored;
    const char *record = path_join(arena, package->folder, "RECORD");
    return files_in_record(arena, package, file_read(arena, record, RECORD_LIMIT, NULL, &ignored));
}

/* Without a RECORD, the package's files are treated as if they belonged to no package. */
static void read_record(const struct reader *reader, struct distribution *package, struct map *owners)
{
    struct arena *arena = reader->arena;
    const char *packed = map_get(reader->packed, path_join(arena, package->folder, "RECORD"));
    const char *site = path_parent(arena, package->folder);
    struct strings files =
        packed ? files_in_record(arena, package, packed) : distribution_files(arena, package);
    vec_each (file, &files) {
        const char *path = *file;
        map_add(arena, owners, path, package);
        package->compiled |= text_ends(path, ".so") || text_match("*.so.*", path_name(path)) ||
                             text_ends(path, ".pyd") || text_ends(path, ".dll");
        const char *include = strstr(path + strlen(site), "/include/");
        if (package->matches.count && !packed && !package->headers && include && text_ends(path, ".h"))
            package->headers = arena_slice(arena, path, (size_t)(include - path) + strlen("/include"));
    }
}

static bool requires_cuda_firmly(const struct distribution *package)
{
    vec_each (declared, &package->cuda_requires)
        if (!declared->optional)
            return true;
    return false;
}

bool distribution_requires(const struct distribution *package, const struct distribution *other)
{
    vec_each (requirement, &package->requirements)
        if (!requirement->optional && text_equal(requirement->project, other->project))
            return true;
    return false;
}

bool distribution_leads_to(const struct distributions *distributions, const struct distribution *package,
                           const struct distribution *other)
{
    struct arena scratch = {0};
    struct map required = {0};
    VEC(const struct distribution *) reached = {0};
    *vec_add(&scratch, &reached) = package;
    for (size_t i = 0; i < reached.count; i++)
        vec_each (requirement, &reached.items[i]->requirements)
            if (!map_add(&scratch, &required, requirement->project, requirement))
                vec_each (installed, &distributions->all)
                    if (text_equal(installed->project, requirement->project))
                        *vec_add(&scratch, &reached) = installed;
    bool leads = map_get(&required, other->project);
    arena_free(&scratch);
    return leads;
}

static void relate(const struct distributions *distributions, struct distribution *package)
{
    package->loads_cuda_wheels = requires_cuda_firmly(package);
    vec_each (other, &distributions->all) {
        /* The extras of a package of pure Python are not heeded, so it does not speak for another. */
        if (other == package || !other->cuda_requires.count ||
            !(other->compiled || requires_cuda_firmly(other)))
            continue;
        bool below = distribution_requires(other, package);
        package->under_cuda_package |= below;
        package->loads_cuda_wheels |=
            (below || distribution_requires(package, other)) && requires_cuda_firmly(other);
    }
}

struct distributions distributions_read(struct arena *arena, const struct catalog *catalog,
                                        const struct strings *folders, const struct map *packed,
                                        const struct platform *platform, const struct events *events)
{
    struct reader reader = {.arena = arena, .catalog = catalog, .platform = platform, .packed = packed};
    struct distributions distributions = {0};
    struct error err;
    vec_each (folder, folders) {
        struct distribution package = distribution_named(arena, catalog, *folder);
        package.packed = map_get(packed, path_join(arena, *folder, "METADATA"));
        if (!package.matches.count && !package.is_release && read_metadata(&reader, &package, &err) < 0)
            events_say(events, EVENT_WARNING, "passing over the metadata of %s: %s", package.project,
                       error_cause(&err));
        *vec_add(arena, &distributions.all) = package;
    }
    vec_each (package, &distributions.all)
        if (package->cuda_requires.count)
            read_record(&reader, package, &distributions.owners);
    vec_each (package, &distributions.all) {
        relate(&distributions, package);
        if (!package->cuda_requires.count && (package->matches.count || package->under_cuda_package ||
                                              package->loads_cuda_wheels || package->named_major))
            read_record(&reader, package, &distributions.owners);
    }
    return distributions;
}

/* Faults that pip can mend: wheels that are absent, or that overwrite each other. pip lets nvidia-nccl-cu11
 * replace nvidia-nccl-cu12's libnccl.so.2 without a word, and then lists both as installed. */
#include "judge/command.h"
#include "judge/internal.h"

#include "os/files.h"

#include <string.h>

static bool is_library(const char *path)
{
    const char *name = path_name(path);
    return text_ends(name, ".so") || strstr(name, ".so.") || text_ends(name, ".dll") ||
           text_ends(name, ".pyd");
}

/* The version range in which another package requires this wheel of NVIDIA's, or NULL. */
static const char *range_required(const struct judge *self, const struct distribution *wheel)
{
    vec_each (package, &self->application->packages.all)
        vec_each (declared, &package->cuda_requires)
            vec_each (match, &declared->matches)
                if (!declared->optional && text_equal(match->component->wheel, wheel->project))
                    return declared->range;
    return NULL;
}

/* How good a claim a package has to stay: 0 if it has nothing to do with CUDA. */
static int claim_of(const struct judge *self, const struct distribution *package)
{
    const struct application *application = self->application;
    if (!package->matches.count) {
        struct strings files = distribution_files(self->arena, package);
        vec_each (binary, &application->binaries)
            if (strings_has(&files, binary->path) && !map_get(&self->clashes, binary->path))
                return 1;
        return 0;
    }
    if (range_required(self, package))
        return 3;
    vec_each (requirement, &application->requirements)
        if (matches_in(&package->matches, matches_sole_major(&requirement->matches)))
            return 2;
    return 1;
}

/* A line of RECORD ends with the file's size, which shows whose copy is there now. */
static bool is_copy_of(const struct judge *self, const struct distribution *package, const char *path)
{
    struct arena *arena = self->arena;
    struct error ignored;
    struct os_stat info;
    const char *record =
        file_read(arena, path_join(arena, package->folder, "RECORD"), 64 * MIB, NULL, &ignored);
    struct strings lines = text_split(arena, record, "\r\n");
    const char *start = arena_printf(arena, "%s,", app_path_shown(self->application, path));
    vec_each (line, &lines)
        if (text_starts(*line, start))
            return os_stat(path, &info) == OS_FILE &&
                   strtoull(strrchr(*line, ',') + 1, NULL, 10) == info.size;
    return false;
}

static const char *reinstall(const struct judge *self, const struct distribution *package, const char *range)
{
    return command_reinstall(self->arena, path_parent(self->arena, package->folder),
                             arena_printf(self->arena, "%s%s", package->project, range));
}

/* Uninstalling one deletes the files that they share, so the other must be installed again. */
static void report_clash(struct judge *self, const struct distribution *first,
                         const struct distribution *second, const struct strings *shared)
{
    struct arena *arena = self->arena;
    vec_each (path, shared) /* what both own says nothing for either */
        map_add(arena, &self->clashes, *path, arena_new(arena, const char *));
    int claims[] = {claim_of(self, first), claim_of(self, second)};
    if (!claims[0] && !claims[1])
        return;
    const struct distribution *kept = claims[1] > claims[0] ? second : first;
    const struct distribution *dropped = kept == first ? second : first;
    const char *fix =
        command_both(arena, command_uninstall(arena, path_parent(arena, dropped->folder), dropped->project),
                     reinstall(self, kept, arena_printf(arena, "==%s", kept->version)));
    bool intact = true;
    vec_each (path, shared) {
        *(const char **)map_get(&self->clashes, *path) = fix;
        intact = intact && is_copy_of(self, kept, *path);
    }
    const char *text =
        arena_printf(arena, "%s %s and %s %s both own '%s', so one has overwritten the other's%s",
                     kept->project, kept->version, dropped->project, dropped->version,
                     app_path_shown(self->application, shared->items[0]),
                     intact ? "; for now the first one's is there" : "");
    judgement_add(self->judgement, text,
                  (struct finding){.id = "wheels-clash", .fault = !intact, .text = text, .fix = fix});
}

void judge_wheels(struct judge *self)
{
    struct arena *arena = self->arena;
    struct map owners = {0};
    if (!application_uses_cuda(self->application))
        return;
    vec_each (package, &self->application->packages.all) {
        struct arena scratch = {0};
        struct strings files = distribution_files(&scratch, package), shared = {0};
        const struct distribution *rival = NULL;
        vec_each (file, &files) {
            const char *path = is_library(*file) ? arena_copy(arena, *file) : NULL;
            const struct distribution *owner = path ? map_add(arena, &owners, path, package) : NULL;
            if (owner && !text_equal(owner->project, package->project) && (!rival || owner == rival)) {
                rival = owner;
                strings_add(arena, &shared, path);
            }
        }
        arena_free(&scratch);
        if (rival)
            report_clash(self, rival, package, &shared);
    }
}

const char *wheel_fix(const struct judge *self, const char *path)
{
    const char *const *clash = map_get(&self->clashes, path);
    const struct distribution *wheel = map_get(&self->application->packages.owners, path);
    if (clash && *clash)
        return *clash;
    if (!wheel || !wheel->matches.count)
        return NULL;
    const char *range = range_required(self, wheel);
    return reinstall(self, wheel, range ? range : "");
}

/* "rmm" for librmm.so and for rmm.dll. */
static const char *project_stem(struct arena *arena, const char *library)
{
    const char *bare = text_starts(library, "lib") ? library + strlen("lib") : library;
    return names_project(arena, arena_slice(arena, bare, strcspn(bare, ".")));
}

/* "rmm", "librmm-cu13" and "nvidia-rmm-cu13" are all named after "rmm". `major` may be NULL, for any. */
static bool is_named_after(const char *project, const char *stem, const struct cuda_major *major)
{
    static const char *const prefixes[] = {"", "lib", "nvidia-", "nvidia-lib"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *bare = text_after(project, prefixes[i]);
        const char *rest = bare ? text_after(bare, stem) : NULL;
        const char *digits = rest ? text_after(rest, "-cu") : NULL;
        if (text_equal(rest, "") || (digits && !digits[strspn(digits, "0123456789")] &&
                                     (!major || strtoul(digits, NULL, 10) == major->number)))
            return true;
    }
    return false;
}

static bool is_installed(const struct judge *self, const char *project)
{
    vec_each (package, &self->application->packages.all)
        if (text_equal(package->project, project))
            return true;
    return false;
}

static bool owns(const struct judge *self, const struct distribution *package, const char *path)
{
    struct strings files = distribution_files(self->arena, package);
    return strings_has(&files, path);
}

const char *wheel_fix_by_requirement(const struct judge *self, const struct load_check *check,
                                     const char *library)
{
    struct arena *arena = self->arena;
    const struct cuda_major *major = major_of_file(self, check);
    const char *stem = project_stem(arena, library);
    vec_each (package, &self->application->packages.all)
        vec_each (requirement, &package->requirements) {
            if (!is_named_after(requirement->project, stem, major) ||
                is_installed(self, requirement->project))
                continue;
            if (requirement->optional && !owns(self, package, check->path))
                continue;
            const char *range = range_is_valid(requirement->range) ? requirement->range : "";
            return command_install(arena, path_parent(arena, package->folder),
                                   arena_printf(arena, "%s%s", requirement->project, range));
        }
    return NULL;
}

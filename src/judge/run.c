#include "judge/run.h"

#include "catalog/unavailable.h"
#include "judge/command.h"
#include "judge/internal.h"
#include "plan/compat.h"
#include "prefix/prefix.h"

#include <string.h>

struct trial {
    struct judge judge;
    const struct run_order *order;
    const struct recording *recording;
    struct arena *arena;
    bool failed;         /* the command did */
    struct map own_code; /* by path: the files that were loaded and have to do with CUDA */
};

static struct matches matches_of(const struct trial *self, const char *name)
{
    return scan_matches(self->arena, self->judge.catalog, name);
}

static void leave_open(const struct trial *self, const char *what, const char *why)
{
    judgement_leave_unchecked(self->judge.judgement,
                              (struct unchecked){.what = what, .why = why, .decisive = true});
}

/* ---- Fixes ---- */

/* Whether two names are of one library, as libcublas.so.13, libcublas.so.12 and libcublas.so are. */
static bool is_same_library(const char *a, const char *b)
{
    size_t length = strcspn(a, ".");
    return length == strcspn(b, ".") && strncmp(a, b, length) == 0;
}

/* The majors in which any name that was tried for the library would do, and that the driver can run. */
static struct matches usable_matches(const struct trial *self, const struct sighting *miss)
{
    struct matches usable = {0};
    struct error ignored;
    vec_each (other, &self->recording->sightings) {
        if (other->process != miss->process || !is_same_library(other->name, miss->name) ||
            (miss->linked && other != miss))
            continue;
        struct matches matches = matches_of(self, other->name);
        vec_each (match, &matches)
            if (compat_driver(self->arena, match->major, self->order->target, &ignored) == 0)
                *vec_add(self->arena, &usable) = *match;
    }
    return usable;
}

/* A prefix holds one major. */
static const char *prefix_option(const struct trial *self, const struct matches *usable)
{
    struct arena *arena = self->arena;
    const char *root = self->order->prefix;
    struct receipt receipt;
    struct error ignored;
    if (receipt_read_plan(arena, path_join(arena, root, RECEIPT_NAME), &receipt, &ignored) == 0 &&
        receipt.plan.packages.count && !matches_in(usable, plan_major(self->judge.catalog, &receipt.plan)))
        return arena_printf(arena, " --prefix .cuda-%u", usable->items[0].major->number);
    return text_equal(path_name(root), DEFAULT_PREFIX)
               ? ""
               : arena_printf(arena, " --prefix %s", command_word(arena, root));
}

/* `run --fetch` declines an add-on that the program can start without, and a name with no version. */
static const char *fix_miss(const struct trial *self, const struct sighting *miss)
{
    struct arena *arena = self->arena;
    struct matches usable = usable_matches(self, miss);
    if (!usable.count)
        return "update the driver, or take a build of the application for an older CUDA";
    struct strings words = {0};
    vec_each (word, &self->recording->command)
        strings_add(arena, &words, command_word(arena, *word));
    const char *prefix = prefix_option(self, &usable);
    const char *run =
        arena_printf(arena, "cudastrap run --fetch%s -- %s", prefix, strings_join(arena, &words, " "));
    if ((usable.items[0].component->add_on && !miss->at_start) || text_ends(miss->name, ".so"))
        return command_both(
            arena, arena_printf(arena, "cudastrap install %s%s", command_word(arena, miss->name), prefix),
            run);
    return run;
}

/* ---- Misses ---- */

enum amends { AMENDS_NONE, AMENDS_PERHAPS, AMENDS_WHOLE };

/* Whether the run got the library after all. No other name will do for a file that links it, unless another
 * build of that file took its place. */
static enum amends amends_for(const struct trial *self, const struct sighting *miss)
{
    enum amends amends = AMENDS_NONE;
    vec_each (load, &self->recording->sightings) {
        if (!load->path || !is_same_library(load->name, miss->name))
            continue;
        bool same = text_equal(load->name, miss->name);
        bool stands_in =
            !miss->linked || parts_are_alternatives(self->judge.application, load->asked_by, miss->asked_by);
        if (load->process == miss->process && (same || (stands_in && load > miss)))
            return AMENDS_WHOLE;
        if (stands_in && !self->failed)
            amends = AMENDS_PERHAPS;
    }
    return amends;
}

/* The file that the search should have ended at, if it can be loaded; or NULL. */
static const char *copy_in_reach(const struct sighting *miss)
{
    const struct copy *winner = copies_winner(&miss->copies);
    return winner && !winner->image->defect ? winner->image->path : NULL;
}

static void report_miss(const struct trial *self, const struct sighting *miss, bool fault, const char *fix)
{
    const struct copy *winner = copies_winner(&miss->copies);
    struct finding finding = {.id = "missing-library", .fault = fault, .fix = fix, .file = miss->asked_by};
    const char *fate = "was not found";
    if (copy_in_reach(miss)) {
        fate = arena_printf(self->arena, "was not loaded, though there is '%s'", winner->image->path);
    } else if (winner && os_stat(winner->image->path, NULL) != OS_MISSING) {
        finding.id = "unusable-library";
        fate = arena_printf(self->arena, "cannot be loaded from '%s': %s", winner->image->path,
                            winner->image->defect);
    }
    finding.text = arena_printf(self->arena, "'%s' %s %s, which %s", miss->asked_by,
                                miss->linked ? "needs" : "asked for", miss->name, fate);
    judgement_add(self->judge.judgement, miss->name, finding);
    if (!fault)
        leave_open(self, arena_printf(self->arena, "whether it does without %s", miss->name),
                   "it went on after missing that");
}

/* The loader tells of no load when a second name leads to a file that it has already. */
static bool is_second_name(const struct trial *self, const struct sighting *miss)
{
    const char *path = copy_in_reach(miss);
    vec_each (load, &self->recording->sightings)
        if (path && load->path && load->process == miss->process && os_same_file(load->path, path))
            return true;
    return false;
}

static void judge_cuda_miss(const struct trial *self, const struct sighting *miss, const struct match *match)
{
    enum amends amends = amends_for(self, miss);
    bool needed = miss->at_start || (miss->linked && self->failed);
    bool spare = match->library->optional || (match->component->add_on && !match->library->late);
    if (amends == AMENDS_WHOLE || (spare && !needed))
        return;
    /* A probe with RTLD_NOLOAD, which only asks whether a library is loaded, looks like a miss. */
    bool only_asked = !miss->linked && copy_in_reach(miss);
    report_miss(self, miss, amends == AMENDS_NONE && !only_asked, fix_miss(self, miss));
}

static void judge_miss(const struct trial *self, const struct sighting *miss)
{
    const struct catalog *catalog = self->judge.catalog;
    struct matches matches = matches_of(self, miss->name);
    const struct unavailable *unavailable = unavailable_find(self->arena, catalog, miss->name);
    if (matches.count)
        judge_cuda_miss(self, miss, matches.items);
    else if (amends_for(self, miss) == AMENDS_WHOLE)
        return;
    else if (unavailable)
        report_miss(self, miss, miss->linked, unavailable_advice(self->arena, catalog, unavailable, 0));
    else if (text_equal(miss->name, DRIVER_SONAME) || text_equal(miss->name, DRIVER_LINK_FILE))
        leave_open(self, "what it would ask for with a driver",
                   arena_printf(self->arena, "it did not find %s, and most programs stop there", miss->name));
    else if (miss->linked && map_get(&self->own_code, miss->asked_by) &&
             !loader_is_driver(self->order->loader, miss->name))
        report_miss(
            self, miss, true,
            arena_printf(self->arena, "cudastrap doctor %s", command_word(self->arena, miss->asked_by)));
}

/* ---- What was loaded ---- */

static bool was_loaded(const struct trial *self, const char *path)
{
    vec_each (library, &self->judge.judgement->libraries)
        if (text_equal(library->path, path))
            return true;
    return false;
}

/* The loader tells of a file as it maps it, and says nothing if a symbol then turns out to be lacking. So the
 * file's imports are followed again, with the copies that its process got. */
static void judge_imports(struct trial *self, const struct sighting *load)
{
    struct loader *loader = self->order->loader;
    struct strings path = loader->path;
    struct closure closure = {.plug_in = true};
    struct error ignored;
    loader->path = (struct strings){0};
    vec_each (other, &self->recording->sightings)
        if (other->path && other->process == load->process && was_loaded(self, other->path))
            strings_add_once(self->arena, &loader->path, path_parent(self->arena, other->path));
    if (closure_of(loader, load->path, &closure, &ignored) == 0)
        vec_each (unresolved, &closure.unresolved) {
            const struct image *image = unresolved->provider ? unresolved->provider->link.image : NULL;
            if (!image || !was_loaded(self, image->path) || unresolved->late)
                continue;
            judgement_add(
                self->judge.judgement, image->path,
                (struct finding){.id = unresolved->kind == UNRESOLVED_VERSION ? "missing-version"
                                                                              : "missing-symbol",
                                 .fault = true,
                                 .text = unresolved->sentence,
                                 .fix = arena_printf(self->arena, "put a newer %s in the place of '%s'",
                                                     unresolved->provider->name, image->path),
                                 .file = load->path});
        }
    loader->path = path;
}

/* libcudnn.so.9 of 9.1 does not work with libcudnn_ops.so.9 of 9.10. */
static void judge_company(struct trial *self, const struct sighting *part, const struct matches *matches)
{
    const char *component = matches->items[0].component->name;
    vec_each (front, &self->recording->sightings) {
        if (front >= part || !front->path || front->process != part->process ||
            !was_loaded(self, front->path) || matches->items[0].library->optional ||
            is_same_library(front->name, part->name) ||
            (self->recording->sees_misses ? !text_equal(front->path, part->asked_by)
                                          : !matches->items[0].library->late))
            continue;
        struct matches of_front = matches_of(self, front->name);
        if (!text_equal(of_front.items[0].component->name, component))
            continue;
        struct finding finding =
            mixed_parts(&self->judge, front->path, &of_front, "got", part->path, matches);
        if (finding.id)
            judgement_add(self->judge.judgement, part->path, finding);
    }
}

static void judge_loads(struct trial *self)
{
    struct map followed = {0};
    vec_each (load, &self->recording->sightings)
        if (load->path && !was_loaded(self, load->path) && matches_of(self, load->name).count)
            *vec_add(self->arena, &self->judge.judgement->libraries) = (struct resolution){
                .name = load->name, .required_by = load->asked_by, .path = load->path, .loaded = true};
    vec_each (load, &self->recording->sightings) {
        if (!load->path || !map_get(&self->own_code, load->path))
            continue;
        struct matches matches = matches_of(self, load->name);
        if (matches.count)
            judge_company(self, load, &matches);
        if (self->recording->sees_misses && !map_add(self->arena, &followed, load->path, load))
            judge_imports(self, load);
    }
}

/* ---- What the run did not show ---- */

static bool reached_cuda(const struct trial *self)
{
    vec_each (load, &self->recording->sightings)
        if (load->path && loader_is_driver(self->order->loader, load->name))
            return true;
    return self->judge.judgement->libraries.count;
}

/* A library that was unpacked from a jar is often gone by the end. Only one that asked for CUDA counts. */
static void list_unread(const struct trial *self)
{
    vec_each (unread, &self->judge.application->unread)
        vec_each (sighting, &self->recording->sightings)
            if ((text_equal(sighting->asked_by, unread->path) || text_equal(sighting->path, unread->path)) &&
                (loader_is_driver(self->order->loader, sighting->name) ||
                 matches_of(self, sighting->name).count))
                leave_open(self, unread->path, unread->reason);
}

static void list_limits(struct trial *self)
{
    const struct recording *recording = self->recording;
    const struct os_result *result = &recording->result;
    if (!recording->watched)
        leave_open(self, "what the command loads",
                   "it could not be watched, as a static, 32-bit or setuid program cannot");
    else if (!reached_cuda(self) && !self->judge.judgement->findings.count)
        leave_open(self, "what it needs of CUDA", "this run loaded none of CUDA's libraries");
    if (self->failed)
        leave_open(self, "why the command failed",
                   result->ending == OS_CRASHED
                       ? arena_printf(self->arena, "it ended with %s", result->crash)
                       : arena_printf(self->arena, "it exited with status %d", result->status));
    if (recording->outlived)
        leave_open(self, "what its children load from now on", "some outlived the command");
    if (!recording->sees_misses)
        leave_open(
            self, "libraries that it missed",
            "Windows shows only what was loaded; 'cudastrap doctor PATH' reads what a program asks for");
    list_unread(self);
    if (reached_cuda(self))
        judge_unknown_machine(&self->judge);
}

struct judgement judge_run(const struct run_order *order)
{
    static const struct events silent;
    const struct recording *recording = order->recording;
    const struct catalog *catalog = order->loader->catalog;
    struct arena *arena = order->loader->arena;
    struct app_scan search = {.arena = arena, .catalog = catalog, .events = &silent};
    app_scan_loaded(&search, &recording->files);
    struct application application = {.arena = arena,
                                      .catalog = catalog,
                                      .path = recording->command.items[0],
                                      .root = order->prefix,
                                      .platform = order->loader->platform,
                                      .binaries = search.binaries,
                                      .unread = search.unread};
    struct judge_order machine = {
        .application = &application, .loader = order->loader, .target = order->target};
    struct judgement judgement = {.arena = arena};
    struct trial self = {.judge = {.order = &machine,
                                   .application = &application,
                                   .catalog = catalog,
                                   .arena = arena,
                                   .judgement = &judgement,
                                   .inventory = order->inventory},
                         .order = order,
                         .recording = recording,
                         .arena = arena,
                         .failed = recording->result.ending != OS_EXITED || recording->result.status != 0};
    vec_each (binary, &application.binaries)
        map_add(arena, &self.own_code, binary->path, binary);
    judge_loads(&self);
    vec_each (sighting, &recording->sightings)
        if (!sighting->path && !is_second_name(&self, sighting))
            judge_miss(&self, sighting);
    judge_gpu_code(&self.judge);
    judge_support(&self.judge);
    list_limits(&self);
    return judgement;
}

/* The plan that one release would give: the requirements, and then each dependency in turn. */
#include "plan/deps.h"
#include "resolve/internal.h"

#include <string.h>

/* A component that the plan has to hold, and why. */
struct job {
    const char *name;
    const struct requirement *root; /* the requirement that leads to it */
    const char *needed_by;          /* NULL for the root's own component */
    enum dependency_kind kind;      /* of that need; DEPENDS for a root */
    bool is_static;                 /* --static was given for it, or for a component that needs it */
};

struct jobs {
    struct job *items;
    size_t count, capacity;
};

struct expander {
    const struct solver *solver;
    struct arena *arena;
    struct release *release;
    bool use_archives;
    struct expansion *result;
    /* Recommended components wait until the end, so that one which is also needed is settled as needed. */
    struct jobs needed, recommended;
};

/* ---- One component's file ---- */

static bool wants_static(const struct job *job)
{
    return job->is_static && job->kind != RECOMMENDS;
}

static struct strings extras_of(const struct expander *self, const struct job *job,
                                const struct component *component)
{
    const struct package *installed = solver_installed(self->solver, job->name);
    struct strings extras = {0};
    if (installed)
        vec_each (extra, &installed->extras)
            strings_add(self->arena, &extras, *extra);
    vec_each (requirement, &self->solver->requirements)
        if (text_equal(requirement->name, job->name) && requirement_extra(requirement))
            strings_add_once(self->arena, &extras, requirement_extra(requirement));
    if (wants_static(job) && component->libraries.count && !component->always_static &&
        !component->shared_only)
        strings_add_once(self->arena, &extras, STATIC_EXTRA);
    strings_sort(&extras);
    return extras;
}

static int read_release(struct expander *self, struct error *err)
{
    struct releases releases;
    struct release *release = self->release;
    if (releases_list(self->solver, &release->version, &releases, err) == 0) {
        *release = releases.items[releases.count - 1];
        if (release->kind != RELEASE_UNREAD)
            return 0;
        error_format(err, ERROR_UNFIT, "%s has no CUDA %s", index_describe(self->solver->index),
                     release->label);
        return -1;
    }
    /* A prefix may have been made from archives of a release that has no wheels. */
    vec_each (package, &self->solver->installed->packages)
        if (err->kind == ERROR_UNFIT && package->source == SOURCE_ARCHIVE)
            release->kind = RELEASE_ARCHIVES;
    return release->kind == RELEASE_ARCHIVES ? 0 : -1;
}

/* If there is no archive either, the error stays the wheel's, as that is what was wanted. */
static int fall_back_to_archive(const struct file_query *query, struct selected_file *selected,
                                struct error *err)
{
    struct error of_wheel = *err;
    if (select_archive(query, selected, err) == 0)
        return 0;
    selected->lacks_wheel = err->kind == ERROR_UNFIT; /* an unreachable server is not asked again */
    if (!selected->lacks_wheel)
        error_advise(&of_wheel, "an archive might do, but none could be had: %s", error_cause(err));
    error_format(err, ERROR_UNFIT, "%s%s", of_wheel.message,
                 selected->lacks_wheel ? ", nor is there an archive" : "");
    err->code = of_wheel.code;
    return error_hint(err, "%s", of_wheel.hint);
}

static int select_from(struct expander *self, struct file_query query, enum source_choice source,
                       struct selected_file *selected, struct error *err)
{
    bool toolkit = query.component->toolkit;
    query.target = query_target(self->solver->query);
    if (self->release->kind == RELEASE_UNREAD && toolkit && read_release(self, err) < 0)
        return -1;
    self->result->plan.unchecked |= self->release->kind == RELEASE_LOOSE && toolkit;
    if (source == CHOOSE_ARCHIVES ||
        (source == CHOOSE_AUTO && self->release->kind == RELEASE_ARCHIVES && toolkit))
        return select_archive(&query, selected, err);
    if (select_wheel(&query, selected, err) == 0)
        return 0;
    selected->lacks_wheel &= source == CHOOSE_AUTO;
    if (selected->lacks_wheel && (self->use_archives || self->solver->redist->folder))
        return fall_back_to_archive(&query, selected, err);
    return -1;
}

/* Many networks let wheels through, and not archives. */
static void suggest_wheel_major(const struct solver *solver, const char *name, struct error *err)
{
    const char *so_far = arena_copy(solver->arena, err->hint);
    vec_each (major, &solver->catalog->majors) {
        const struct component *component = catalog_component(major, name);
        if (component && !component->wheel_lacks)
            error_advise(err, "%s%s--cuda %u has %s as a wheel", so_far, *so_far ? "; " : "", major->number,
                         name);
    }
}

/* `why` says what the wheel lacks. */
static int require_archive(struct expander *self, const struct job *job, const struct file_query *query,
                           const char *why, struct selected_file *selected, struct error *err)
{
    if (job->root->source == CHOOSE_WHEELS) {
        error_format(err, ERROR_UNFIT, "%s", why);
        return error_hint(err, "give --source auto in place of wheel, so that NVIDIA's archive is used");
    }
    if (select_from(self, *query, CHOOSE_ARCHIVES, selected, err) == 0)
        return 0;
    if (query->component->wheel_lacks && !self->solver->installed)
        suggest_wheel_major(self->solver, query->component->name, err);
    return error_wrap(err, "%s, so its archive is needed", why);
}

/* ---- Keeping what is installed ---- */

/* The first requirement that rules out a package's version, or NULL. */
static const struct requirement *unmet_by(const struct expander *self, const struct package *package)
{
    struct version version = version_of(package->version);
    vec_each (requirement, &self->solver->requirements)
        if (text_equal(requirement->name, package->name) &&
            !requirement_allows(requirement, self->release->major, &version))
            return requirement;
    return NULL;
}

static bool is_named_now(const struct solver *solver, const char *name)
{
    vec_each (requirement, &solver->requirements)
        if (requirement->is_named && text_equal(requirement->name, name))
            return true;
    return false;
}

/* Whether an upgrade may leave the package as it is, when the source has nothing newer. */
static bool still_fits(const struct expander *self, const struct package *installed,
                       const struct component *component)
{
    const struct solver *solver = self->solver;
    const struct component *variant = plan_variant(solver->catalog, solver->installed, installed);
    struct target target = query_target(solver->query);
    struct error ignored;
    if (component->toolkit && !text_equal(self->release->label, solver->installed->cuda))
        return false;
    struct version version = version_of(installed->version);
    return variant && !unmet_by(self, installed) &&
           compat_kernel(self->arena, variant, &version, &target, &ignored) == 0 &&
           compat_package(self->arena, variant, installed, &target, &ignored) == 0;
}

static void add_remarks(struct expander *self, const struct selected_file *selected)
{
    const struct package *package = &selected->package;
    if (selected->limit)
        strings_add(self->arena, &self->result->notes,
                    arena_printf(self->arena, "using %s %s, as %s", package->name, package->version,
                                 selected->limit));
    if (selected->yanked)
        strings_add(self->arena, &self->result->warnings,
                    arena_printf(self->arena, "%s %s was yanked by its publisher%s%.200s", package->name,
                                 package->version, *selected->yanked ? ": " : "", selected->yanked));
}

static int choose_package(struct expander *self, const struct job *job, struct file_query query,
                          struct selected_file *selected, struct error *err)
{
    const struct solver *solver = self->solver;
    const struct package *installed = solver_installed(solver, job->name);
    struct strings extras = extras_of(self, job, query.component);
    const char *wheel_lacks = strings_has(&extras, STATIC_EXTRA) ? "its wheel holds no static libraries"
                                                                 : query.component->wheel_lacks;

    /* The version stays unless the intent moves it, or an application has come to need another. */
    const struct requirement *unmet = installed ? unmet_by(self, installed) : NULL;
    bool stays = installed && (solver->intent == INTENT_KEEP ||
                               (solver->intent == INTENT_MOVE && !query.component->toolkit));
    if (stays && unmet && unmet->is_new) {
        error_format(err, ERROR_FAILED, "'%s' differs from %s %s, which is there already", unmet->text,
                     installed->name, installed->version);
        return error_hint(err, "add --upgrade to let those versions change");
    }
    stays &= !unmet;

    /* The file stays too, unless a wheel has to become an archive or the reverse. A remembered --source does
     * not count for a dependency, whose file may be there for another component's sake. */
    enum source_choice source = wheel_lacks ? CHOOSE_ARCHIVES : job->root->source;
    bool other_source = installed && (wheel_lacks || job->root->is_new || !job->needed_by) &&
                        !source_choice_allows(source, installed->source);
    bool wheel_demanded = wheel_lacks && job->root->is_new && job->root->source == CHOOSE_WHEELS;
    bool file_will_do = !other_source && !wheel_demanded; /* require_archive refuses the latter */
    if (stays && file_will_do) {
        selected->package = *installed;
        selected->package.extras = extras;
        return 0;
    }

    bool upgrading = installed && solver->intent == INTENT_UPGRADE;
    query.keep = version_of(stays ? installed->version : NULL);
    if (upgrading && !unmet && !is_named_now(solver, job->name))
        query.same_names = plan_variant(solver->catalog, solver->installed, installed);
    int status = wheel_lacks ? require_archive(self, job, &query, wheel_lacks, selected, err)
                             : select_from(self, query, source, selected, err);

    /* A mirror that lags has no wheel of what is installed, or only an older one. */
    bool lags = status < 0
                    ? err->kind == ERROR_UNFIT
                    : upgrading && version_text_compare(selected->package.version, installed->version) < 0;
    if (upgrading && lags && file_will_do && still_fits(self, installed, query.component)) {
        *selected = (struct selected_file){.package = *installed, .limit = "the source has nothing newer"};
        status = 0;
    }
    selected->package.extras = extras;
    return status;
}

/* cudart's wheel has had its static libraries only since 12.9. If they are needed, and the version that was
 * chosen is older, the archive takes the wheel's place. */
static int make_linkable(struct expander *self, const struct job *job, struct file_query query,
                         struct package *package, struct selected_file *selected, struct error *err)
{
    query.keep = version_of(package->version);
    if (!(job->kind == DEPENDS_STATICALLY || wants_static(job)) || package->source != SOURCE_WHEEL ||
        version_compare(&query.keep, &query.component->static_in_wheel_since) >= 0)
        return 0;
    const char *why = arena_printf(self->arena, "the wheel of %s %s holds no static libraries", package->name,
                                   package->version);
    if (require_archive(self, job, &query, why, selected, err) < 0)
        return -1;
    selected->package.extras = package->extras;
    selected->package.requested = package->requested;
    *package = selected->package;
    return 0;
}

/* ---- Dependencies ---- */

/* The headers that a component recommends, as cudart does cccl, come once: when it is first asked for. So
 * they stay away after "remove cccl". A prebuilt application needs none, unless it compiles kernels as it
 * runs. */
static bool brings_recommended(const struct expander *self, const struct job *job,
                               const struct component *variant)
{
    const struct solver *solver = self->solver;
    const struct package *installed = solver_installed(solver, job->name);
    bool builds = variant->provides[ROLE_RUN_TIME_COMPILER] || !solver->requirements.count,
         first = !installed || !installed->requested;
    vec_each (requirement, &solver->requirements)
        if (text_equal(requirement->name, job->name)) {
            builds |= !requirement->application;
            first |= requirement->is_first;
        }
    return builds && first;
}

static void queue_dependencies(struct expander *self, const struct job *job,
                               const struct component *component, const struct package *package)
{
    struct version version = version_of(package->version);
    const struct component *variant = catalog_variant(component, &version);
    struct dependencies dependencies = {0};
    if (variant)
        dependencies = deps_of(self->arena, variant, &package->extras);
    vec_each (dependency, &dependencies) {
        const struct component *other = catalog_component(self->release->major, dependency->name);
        struct job next = {.name = dependency->name,
                           .root = job->root,
                           .needed_by = job->name,
                           .kind = dependency->kind,
                           .is_static = job->is_static};
        if (!other || !component_runs_on(other, self->solver->platform))
            continue;
        if (dependency->kind == RECOMMENDS) {
            if (package->requested &&
                (solver_installed(self->solver, next.name) || brings_recommended(self, job, variant)))
                *vec_add(self->arena, &self->recommended) = next;
            continue;
        }
        /* cusolver can load the cublas that the application carries, but nvcc needs cudart's headers here. */
        if (!component->libraries.count || !plan_carries(&self->result->plan, next.name))
            *vec_add(self->arena, job->kind == RECOMMENDS ? &self->recommended : &self->needed) = next;
    }
}

static struct file_query query_for(const struct expander *self, const struct component *component)
{
    const struct solver *solver = self->solver;
    return (struct file_query){
        .solver = solver,
        .release = self->release,
        .component = component,
        .exact_release = solver->query->request->cuda.count >= 3 || solver->intent == INTENT_KEEP,
    };
}

static int add_package(struct expander *self, const struct job *job, const struct component *component,
                       struct error *err)
{
    const struct solver *solver = self->solver;
    struct plan *plan = &self->result->plan;
    struct selected_file selected = {0};
    struct file_query query = query_for(self, component);
    int status = 0;
    if (!plan_find(plan, job->name) && (status = choose_package(self, job, query, &selected, err)) == 0) {
        struct strings roots = solver_roots(solver, self->release->major);
        selected.package.requested = strings_has(&roots, job->name);
        add_remarks(self, &selected);
        take_gpu_parts(solver, component, &selected.package, &self->result->notes);
        *vec_add(self->arena, &plan->packages) = selected.package;
        queue_dependencies(self, job, component, &selected.package);
    }
    vec_each (package, &plan->packages)
        if (text_equal(package->name, job->name))
            status = make_linkable(self, job, query, package, &selected, err);
    self->result->lacks_wheel = selected.lacks_wheel;
    return status;
}

/* "toolkit" does without a component that the release does not list, and that no archive gives. CUDA 12.9 has
 * cuobjdump only as an archive, and many networks let only wheels through. */
static bool toolkit_leaves_out(struct expander *self, const struct component *component,
                               const struct error *why)
{
    struct version version;
    struct error ignored;
    if (self->release->kind == RELEASE_UNREAD ||
        release_version(self->solver, self->release, component, &version, &ignored) != 0)
        return false;
    strings_add(self->arena, &self->result->warnings,
                arena_printf(self->arena, "leaving out %s: %s", component->name, error_cause(why)));
    return true;
}

/* nvcc recommends cuRAND for the sake of its headers, which clang and PyTorch include. They are 0.5 MB of a
 * wheel of 60, so they come only where that part can be had or a folder has the wheel, and no word is said
 * otherwise. */
static int add_headers(struct expander *self, const struct job *job, const struct component *component,
                       struct error *err)
{
    const struct solver *solver = self->solver;
    struct plan *plan = &self->result->plan;
    struct selected_file selected = {0};
    struct file_query query = query_for(self, component);
    if (plan_find(plan, job->name) || plan_carries(plan, job->name) || job->root->source == CHOOSE_ARCHIVES ||
        self->release->kind == RELEASE_ARCHIVES)
        return 0;
    if (select_from(self, query, CHOOSE_WHEELS, &selected, err) < 0)
        return err->kind == ERROR_UNFIT ? 0 : -1;
    const struct package *package = &selected.package;
    if ((solver->index->folder ||
         shared_origin(self->arena, package->location, index_that_lists(solver->index, package->location))) &&
        (!package->size || package->size >= SMALLEST_IN_PARTS))
        *vec_add(self->arena, &plan->packages) = *package;
    return 0;
}

static int do_job(struct expander *self, struct job job, bool optional, struct error *err)
{
    const struct component *component = catalog_component(self->release->major, job.name);
    bool if_released = job.root->if_released && !job.needed_by;
    if (!component || !component_runs_on(component, self->solver->platform)) {
        if (if_released)
            return 0;
        error_format(err, ERROR_UNFIT, "CUDA %u has no %s for %s", self->release->major->number, job.name,
                     self->solver->platform->name);
        return error_hint(err, "'cudastrap list --available' shows what there is");
    }
    if (job.kind == RECOMMENDS && !solver_installed(self->solver, job.name) &&
        component_has_library_stubs(self->solver->catalog, component, self->solver->platform))
        return add_headers(self, &job, component, err);
    /* After "install cublas --source archive", cuDNN's need for cuBLAS does not decide its source. It does
     * while cuDNN is being added, since that command may have a --source of its own. */
    const struct requirement *own = requirements_find(&self->solver->requirements, job.name);
    if (own && own->source != job.root->source && (own->is_new || !job.root->is_new))
        job.root = own;
    job.is_static |= own && own->static_libraries;
    if (add_package(self, &job, component, err) == 0 ||
        (if_released && toolkit_leaves_out(self, component, err)))
        return 0;
    /* Many networks let only wheels through, and there nvcc must not fail for want of msbuild's archive. */
    bool new_archive = !component->wheel && !solver_installed(self->solver, job.name);
    if (optional && (err->kind == ERROR_UNFIT || new_archive)) {
        strings_add_once(self->arena, &self->result->warnings,
                         arena_printf(self->arena, "leaving out %s (%s): %s", job.name, component->summary,
                                      error_cause(err)));
        return 0;
    }
    return job.needed_by ? error_wrap(err, "cannot install '%s', which '%s' needs", job.name, job.needed_by)
                         : error_wrap(err, "cannot install '%s'", job.name);
}

/* ---- The whole ---- */

static struct requirements root_requirements(const struct expander *self)
{
    const struct request *request = self->solver->query->request;
    struct requirements defaults = {0};
    if (!request_is_empty(request))
        return self->solver->requirements;
    vec_each (name, &self->release->major->required)
        *vec_add(self->arena, &defaults) = (struct requirement){.name = *name,
                                                                .source = request->source,
                                                                .static_libraries = request->static_libraries,
                                                                .is_new = true};
    return defaults;
}

/* A prefix may hold a component from --manifests that are not in use now. Nothing then says which of its
 * packages that one needs, so all stay. */
static void keep_undescribed(struct expander *self)
{
    const struct plan *installed = self->solver->installed;
    struct plan *plan = &self->result->plan;
    bool undescribed = false;
    vec_each (package, &installed->packages)
        undescribed |= !catalog_component(self->release->major, package->name);
    vec_each (package, &installed->packages)
        if (undescribed && !plan_find(plan, package->name))
            *vec_add(self->arena, &plan->packages) = *package;
}

static const char *wheel_of(const struct expander *self, const struct package *package)
{
    const struct component *component = catalog_component(self->release->major, package->name);
    return component ? component->wheel : package->name;
}

/* Two components may share a wheel, as crt and nvcc do on CUDA 12. If one of them has the archive instead,
 * the other takes that too. */
static void share_archives(const struct expander *self, struct plan *plan)
{
    vec_each (package, &plan->packages)
        vec_each (other, &plan->packages)
            if (package->source == SOURCE_WHEEL && other->source == SOURCE_ARCHIVE &&
                text_equal(wheel_of(self, package), wheel_of(self, other))) {
                struct package shared = *other;
                shared.name = package->name;
                shared.requested = package->requested;
                shared.extras = package->extras;
                *package = shared;
            }
}

/* cuTENSOR works without NCCL, but its libcutensorMp does not load beside one that is too old. */
static void warn_of_old_companions(const struct expander *self, const struct package *package)
{
    const struct solver *solver = self->solver;
    const struct plan *plan = &self->result->plan;
    const struct component *variant = plan_variant(solver->catalog, plan, package);
    if (!variant)
        return;
    vec_each (text, &variant->works_with) {
        struct requirement wanted;
        struct error ignored;
        const struct package *other =
            requirement_parse(self->arena, solver->catalog, *text, &wanted, &ignored) == 0
                ? plan_find(plan, wanted.name)
                : NULL;
        struct version version = version_of(other ? other->version : NULL);
        if (other && !range_holds(wanted.range, &version) &&
            (solver->intent != INTENT_KEEP || !solver_installed(solver, package->name) ||
             !solver_installed(solver, other->name)))
            strings_add(self->arena, &self->result->warnings,
                        arena_printf(self->arena, "part of %s %s needs %s, and will not load with %s %s",
                                     package->name, package->version, *text, other->name, other->version));
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct package *)a)->name, ((const struct package *)b)->name);
}

int expand(const struct solver *solver, struct release *release, bool use_archives, struct expansion *result,
           struct error *err)
{
    struct expander self = {.solver = solver,
                            .arena = solver->arena,
                            .release = release,
                            .use_archives = use_archives,
                            .result = result};
    struct requirements roots = root_requirements(&self);
    *result = (struct expansion){
        .plan = {.platform = solver->platform,
                 .unchecked = release->kind == RELEASE_UNREAD && solver->installed->unchecked,
                 .carried = solver->carried},
    };
    size_t done = 0;
    vec_each (root, &roots) {
        self.use_archives |= root->if_released; /* no release has every component as a wheel */
        *vec_add(self.arena, &self.needed) = (struct job){
            .name = root->name, .root = root, .kind = DEPENDS, .is_static = root->static_libraries};
        for (; done < self.needed.count; done++)
            if (do_job(&self, self.needed.items[done], false, err) < 0)
                return -1;
    }
    for (done = 0; done < self.recommended.count; done++)
        if (do_job(&self, self.recommended.items[done], true, err) < 0)
            return -1;
    if (solver->installed)
        keep_undescribed(&self);
    share_archives(&self, &result->plan);
    result->plan.cuda = release->label;
    choose_extents(solver, &result->plan);
    vec_each (package, &result->plan.packages)
        warn_of_old_companions(&self, package);
    vec_sort(&result->plan.packages, by_name);
    return 0;
}

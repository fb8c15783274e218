/* The plan that one release would give: the requirements, and then each dependency in turn. */
#include "plan/deps.h"
#include "resolve/internal.h"

#include <string.h>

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

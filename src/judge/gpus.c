/* Whether the driver and the GPUs can run an application's own kernels, and the libraries that it loads. */
#include "judge/command.h"
#include "judge/internal.h"

#include "catalog/gpu_parts.h"
#include "os/files.h"
#include "plan/compat.h"
#include "python/env.h"

const char *gpu_file_range(struct arena *arena, const struct catalog *catalog, const struct gpu_file *file)
{
    struct gpu_range range = gpu_range_all(arena, catalog);
    gpu_range_narrow(catalog, &range, &file->code);
    return gpu_range_text(arena, catalog, &range);
}

/* ---- The application's own kernels ---- */

enum service { SERVES, SERVES_IN_PART, SERVES_NOT };

static struct gpu_fit fit_of(const struct judge *self, const struct gpu_file *file, const struct gpu *gpu)
{
    struct version driver = compat_ptx_limit(self->catalog, self->order->target);
    return gpu_code_fit(self->catalog, &file->code, &gpu->capability, &driver);
}

/* A few kernels for one GPU alone are normal, and a few with PTX among hundreds without do not save a file.
 */
static enum service service_of(const struct gpu_fit *fit)
{
    if (fit->way == GPU_NO_CODE || fit->way == GPU_PTX_TOO_NEW || fit->lacking * 10 > fit->containers * 9)
        return SERVES_NOT;
    return fit->lacking * 2 > fit->containers ? SERVES_IN_PART : SERVES;
}

/* Whether all its code is for one generation of GPUs, or for exact ones as sm_90a is. */
static bool is_specialised(const struct fatbin *code)
{
    unsigned generation = 0;
    vec_each (shape, &code->shapes)
        vec_each (entry, &shape->entries) {
            if (entry->suffix)
                continue;
            if (generation && generation != entry->architecture / 10)
                return false;
            generation = entry->architecture / 10;
        }
    return true;
}

/* A program among a Python's packages, such as nvCOMP's nvlzcat, is a tool that few of its users start. */
static bool is_main_program(const struct judge *self, const char *path, bool program)
{
    return program && (self->one_file || !site_packages_of(self->arena, path));
}

enum excuse { EXCUSE_NONE, EXCUSE_PERHAPS, EXCUSE_WHOLE };

/* Whether the application would use other files on this GPU. Packages ship a build for each architecture, and
 * optional kernels for one, as FlashAttention 3's are. But a small file that serves the GPU does not stand in
 * for a large one of general code, such as libtorch_cuda.so. */
static enum excuse excuse_for(const struct judge *self, const struct gpu_file *file, const struct gpu *gpu)
{
    enum excuse excuse = EXCUSE_NONE;
    bool specialised = is_specialised(&file->code);
    vec_each (other, &self->judgement->gpu_files) {
        struct gpu_fit fit = fit_of(self, other, gpu);
        if (service_of(&fit) != SERVES || fit.way == GPU_NO_KERNELS)
            continue;
        bool sibling = parts_are_siblings(self->application, file->path, other->path);
        if (parts_are_alternatives(self->application, file->path, other->path) ||
            (sibling && specialised && !file->program && !self->one_file))
            return EXCUSE_WHOLE;
        if (!file->program &&
            (specialised || (sibling && fit.containers >= fit_of(self, file, gpu).containers)))
            excuse = EXCUSE_PERHAPS;
    }
    return excuse;
}

static struct finding describe_misfit(const struct judge *self, const struct gpu_file *file,
                                      const struct gpu *gpu, const struct gpu_fit *fit)
{
    struct arena *arena = self->arena;
    const char *name = app_path_shown(self->application, file->path),
               *has = gpu_code_text(arena, &file->code);
    unsigned architecture = gpu->capability.parts[0] * 10 + gpu->capability.parts[1];
    struct finding finding = {.id = "no-gpu-code", .file = file->path, .beyond_install = true};
    finding.fix = arena_printf(
        arena, "take a build with code for %s, or compile it with -gencode arch=compute_%u,code=sm_%u",
        version_text(arena, &gpu->capability, 2), architecture, architecture);
    if (fit->way == GPU_PTX_TOO_NEW) {
        finding.text =
            arena_printf(arena, "%s has %s; only its PTX fits %s, and %s cannot compile that (error 222)",
                         name, has, gpu_text(arena, gpu), target_driver(arena, self->order->target));
        finding.fix = arena_printf(arena, "update the driver to one for CUDA %s or later; or %s",
                                   version_text(arena, &fit->ptx_needs, 2), finding.fix);
    } else if (fit->way == GPU_NO_CODE) {
        finding.text = arena_printf(arena, "%s has %s, so nothing for %s: \"no kernel image is available\"",
                                    name, has, gpu_text(arena, gpu));
    } else {
        finding.text = arena_printf(arena, "%s has %s, but %zu of its %zu sets of kernels cannot run on %s",
                                    name, has, fit->lacking, fit->containers, gpu_text(arena, gpu));
    }
    return finding;
}

static void leave_open(struct judge *self, const struct gpu_file *file, const char *why)
{
    const char *what =
        arena_printf(self->arena, "the GPU code of %s", app_path_shown(self->application, file->path));
    judgement_leave_unchecked(self->judgement,
                              (struct unchecked){.what = what, .why = why, .decisive = true});
}

static void judge_fit(struct judge *self, const struct gpu_file *file, const struct gpu *gpu)
{
    struct gpu_fit fit = fit_of(self, file, gpu);
    enum service service = service_of(&fit);
    if (service == SERVES) {
        if (fit.way == GPU_UNKNOWN)
            leave_open(self, file, fit.doubt);
        return;
    }
    enum excuse excuse = excuse_for(self, file, gpu);
    if (excuse == EXCUSE_WHOLE)
        return;
    struct finding finding = describe_misfit(self, file, gpu, &fit);
    finding.fault = service == SERVES_NOT && excuse == EXCUSE_NONE;
    judgement_add(self->judgement, finding.text, finding);
    if (!finding.fault)
        leave_open(self, file, "only running it would show whether it uses the kernels that do not fit");
}

void judge_gpu_code(struct judge *self)
{
    struct judgement *judgement = self->judgement;
    vec_each (binary, &self->application->binaries) {
        if (!part_is_in_use(self->application, binary) || map_get(&self->spare, binary->path))
            continue;
        struct gpu_file file = {.path = binary->path,
                                .program = is_main_program(self, binary->path, binary->program),
                                .code = app_binary_code(self->arena, binary)};
        if (file.code.shapes.count)
            *vec_add(self->arena, &judgement->gpu_files) = file;
        else if (file.code.unread)
            leave_open(self, &file, file.code.unread);
    }
    vec_each (gpu, &self->order->target->gpus)
        vec_each (file, &judgement->gpu_files)
            judge_fit(self, file, gpu);
    if (!judgement->gpu_files.count && self->order->target->gpus.count &&
        application_uses_cuda(self->application))
        judgement_leave_unchecked(
            judgement, (struct unchecked){.what = "kernels of its own",
                                          .why = "none were seen; it may have none, or keep them "
                                                 "compressed, or compile them as it runs",
                                          /* Dr.Jit writes its own PTX, and refuses a GPU below 7.5. With no
                                             library either, nothing was held against the GPU. */
                                          .decisive = !judgement->libraries.count});
}

/* ---- NVIDIA's libraries, by the manifests' limits ---- */

static int check_gpus(const struct judge *self, const struct matches *matches,
                      const struct library_facts *facts, struct error *err)
{
    const struct target *target = self->order->target;
    const struct match *match = matches_in(matches, facts->major);
    const struct component *component = (match ? match : matches->items)->component;
    struct version version = version_of(facts->version);
    const struct component *variant = version.count ? catalog_variant(component, &version) : NULL;
    /* The runtime has no kernels, so one that is older than the GPU still runs an application's PTX. */
    if (facts->major && !component->provides[ROLE_RUNTIME] &&
        compat_gpus(self->arena, facts->major, &facts->release, target, err) < 0)
        return -1;
    return variant ? compat_variant(self->arena, variant, facts->version, target, err) : 0;
}

/* Whether the driver is too old for what `subject` needs; the finding is then filled in, as a fault. */
static bool outruns_driver(const struct judge *self, const struct cuda_major *major, const char *subject,
                           struct finding *finding)
{
    struct arena *arena = self->arena;
    struct version limit = compat_ptx_limit(self->catalog, self->order->target);
    struct error err;
    if (!major || compat_driver(arena, major, self->order->target, &err) == 0)
        return false;
    const char *stops =
        limit.count ? arena_printf(arena, "; this one stops at CUDA %s", version_text(arena, &limit, 2)) : "";
    *finding =
        (struct finding){.id = "old-driver",
                         .fault = true,
                         .text = arena_printf(arena, "%s cannot be used: %s%s", subject, err.message, stops),
                         .fix = "update the driver, or take a build of the application for an older CUDA"};
    if (compat_is_offered(arena, major, self->order->target))
        finding->fix = arena_printf(arena, "cudastrap install " COMPAT " --for %s",
                                    command_word(arena, self->application->path));
    return true;
}

static void judge_library(struct judge *self, const char *path, const struct matches *matches)
{
    struct arena *arena = self->arena;
    struct library_facts facts = facts_of(self, path, matches);
    struct finding finding;
    struct error err;
    if (outruns_driver(self, facts.major, arena_printf(arena, "'%s'", path), &finding)) {
        finding.file = path;
        judgement_add(self->judgement, arena_printf(arena, "%u", facts.major->number), finding);
    }
    if (check_gpus(self, matches, &facts, &err) == 0)
        return;
    finding = (struct finding){.id = "unsupported-gpu",
                               .text = arena_printf(arena, "'%s' cannot be used: %s", path, err.message),
                               .file = path};
    /* PyTorch links cuSPARSELt, which begins at 8.0, and runs on 7.5 with kernels of its own. */
    finding.fault = !matches->items[0].component->add_on || !self->judgement->gpu_files.count;
    if (finding.fault)
        finding.fix = "take a version of it that supports this GPU, and a build of the application to match";
    else
        finding.text = arena_printf(arena, "%s; only the features that call it will fail", finding.text);
    judgement_add(self->judgement, err.message, finding);
}

/* TensorRT finds its builder resources beside itself. A prefix's was named for the sake of this application,
 * but one that the application brings may only run engines that were built elsewhere. */
static void judge_gpu_parts(struct judge *self, const char *path, const struct matches *matches)
{
    struct arena *arena = self->arena;
    const struct component *variant = matches->items[0].variant;
    if (!variant->gpu_parts_do || matches->items[0].library != variant->libraries.items)
        return;
    struct strings names = folder_names(arena, path_parent(arena, path)), held = {0};
    vec_each (match, matches)
        if (!held.count) {
            variant = match->variant;
            held = gpu_parts_of_files(arena, variant, self->order->loader->platform, &names);
        }
    struct error err;
    struct finding finding = {.id = "missing-gpu-part", .file = path};
    if (!held.count) {
        finding.text =
            arena_printf(arena, "'%s' has none of its parts for GPUs beside it, so it may be unable to %s",
                         path, variant->gpu_parts_do);
    } else if (compat_gpu_parts(arena, variant, &held, self->order->target, &err) < 0) {
        finding.text = arena_printf(arena, "in '%s', %s", path_parent(arena, path), err.message);
        const struct cuda_file *file = inventory_file(self->inventory, path);
        const struct place *place = file ? file->installation->place : NULL;
        finding.fault = place && place->kind == PLACE_PREFIX;
        finding.fix = finding.fault ? command_in_prefix(arena, err.hint, place->root) : NULL;
    } else {
        return;
    }
    judgement_add(self->judgement, path, finding);
    if (!finding.fault)
        judgement_leave_unchecked(
            self->judgement,
            (struct unchecked){.what = arena_printf(arena, "whether it has to %s", variant->gpu_parts_do),
                               .why = "only running it would show",
                               .decisive = true});
}

static bool has_older_build(const struct judge *self, const struct app_binary *binary)
{
    vec_each (other, &self->application->binaries)
        if (other->built_with && other->built_with < binary->built_with &&
            parts_are_alternatives(self->application, binary->path, other->path))
            return true;
    return false;
}

/* A runtime that is linked in needs a driver for its major, as the shared one does: Warp has CUDA 13's. A
 * file with no kernels may have it only to ask whether there is a GPU. */
static void judge_static_runtime(struct judge *self, const struct app_binary *binary)
{
    const char *name = app_path_shown(self->application, binary->path);
    struct finding finding;
    if (!outruns_driver(self, catalog_major(self->catalog, binary->built_with),
                        arena_printf(self->arena, "the runtime that is linked into %s", name), &finding) ||
        has_older_build(self, binary))
        return;
    finding.file = binary->path;
    finding.beyond_install = true;
    finding.fault = binary->has_gpu_code && (!binary->program || is_main_program(self, binary->path, true));
    judgement_add(self->judgement, arena_printf(self->arena, "%u", binary->built_with), finding);
    if (!finding.fault)
        judgement_leave_unchecked(
            self->judgement,
            (struct unchecked){.what = "whether it calls a runtime that the driver is too old for",
                               .why = "only running it would show",
                               .decisive = true});
}

/* No install would help with a library of a major that the driver cannot run. */
static void judge_lacking_major(struct judge *self, const struct app_requirement *requirement)
{
    const struct cuda_major *major = matches_sole_major(&requirement->matches);
    struct finding finding;
    if (requirement->state != REQUIREMENT_UNMET || requirement->builds ||
        (requirement->binary && (map_get(&self->spare, requirement->binary->path) ||
                                 !part_is_in_use(self->application, requirement->binary))) ||
        !outruns_driver(self, major, app_required_by(self->application, requirement), &finding))
        return;
    finding.file = requirement->binary ? requirement->binary->path : NULL;
    judgement_add(self->judgement, arena_printf(self->arena, "%u", major->number), finding);
}

void judge_support(struct judge *self)
{
    const char *problem = self->order->target->driver_problem;
    if (problem && application_uses_cuda(self->application))
        judgement_add(self->judgement, "",
                      (struct finding){
                          .id = "broken-driver", .fault = true, .text = problem, .fix = "cudastrap doctor"});
    vec_each (binary, &self->application->binaries)
        if (binary->static_runtime && part_is_in_use(self->application, binary) &&
            !map_get(&self->spare, binary->path))
            judge_static_runtime(self, binary);
    vec_each (library, &self->judgement->libraries) {
        struct matches matches = scan_matches(self->arena, self->catalog, library->name);
        if (library->path && matches.count && !matches.items[0].library->late) {
            judge_library(self, library->path, &matches);
            judge_gpu_parts(self, library->path, &matches);
        }
    }
    vec_each (requirement, &self->application->requirements)
        judge_lacking_major(self, requirement);
}

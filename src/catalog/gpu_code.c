#include "catalog/gpu_code.h"

/* CUDA 11.2 brought PTX 7.2, and 13.0 brought 9.0. The manifests list the releases that break this rule. */
#define PTX_MAJOR_LAG 4
/* Stands for the GPUs of every major that is still to come. */
#define FUTURE_ARCHITECTURE 10000

/* 86 for 8.6, as fat binaries have it. */
static unsigned architecture_of(const struct version *gpu)
{
    return 10 * gpu->parts[0] + gpu->parts[1];
}

static const struct version *find_pair(const struct version_pairs *pairs, unsigned major, unsigned minor)
{
    vec_each (pair, pairs)
        if (pair->key.parts[0] == major && pair->key.parts[1] == minor)
            return &pair->value;
    return NULL;
}

static unsigned current_name(const struct catalog *catalog, unsigned architecture)
{
    const struct version *name = find_pair(&catalog->renamed_gpus, architecture / 10, architecture % 10);
    return name ? architecture_of(name) : architecture;
}

static bool has_architecture(const struct versions *gpus, unsigned architecture)
{
    vec_each (gpu, gpus)
        if (architecture_of(gpu) == architecture)
            return true;
    return false;
}

static unsigned newest_ptx(const struct catalog *catalog, const struct version *release)
{
    const struct version *listed = find_pair(&catalog->ptx_versions, release->parts[0], release->parts[1]);
    if (listed)
        return 100 * listed->parts[0] + listed->parts[1];
    return release->parts[0] >= PTX_MAJOR_LAG ? 100 * (release->parts[0] - PTX_MAJOR_LAG) + release->parts[1]
                                              : 0;
}

static struct version first_release_with(const struct catalog *catalog, unsigned ptx_version)
{
    struct version release = {.parts = {ptx_version / 100 + PTX_MAJOR_LAG}, .count = 2};
    while (newest_ptx(catalog, &release) < ptx_version)
        release.parts[1]++;
    return release;
}

struct machine {
    const struct catalog *catalog;
    unsigned gpu; /* by its current name */
    const struct version *driver_cuda;
};

/* PyTorch's table says that a Jetson takes no other GPU's machine code, but there are reports that it does.
 */
static enum gpu_way other_code_on_jetson(const struct machine *machine)
{
    const struct version *since =
        find_pair(&machine->catalog->jetson_shares_code_since, machine->gpu / 10, machine->gpu % 10);
    return since && version_compare(machine->driver_cuda, since) >= 0 ? GPU_MACHINE_CODE : GPU_UNKNOWN;
}

/* A family, as in sm_100f, is a major from that minor on: the same GPUs that plain machine code runs on. */
static bool target_covers(const struct machine *machine, const struct fatbin_entry *entry)
{
    unsigned target = current_name(machine->catalog, entry->architecture);
    bool machine_code = entry->kind == FATBIN_MACHINE_CODE;
    if (entry->suffix == 'a' || (machine_code && has_architecture(&machine->catalog->jetson_gpus, target)))
        return machine->gpu == target;
    return machine->gpu >= target && (machine->gpu / 10 == target / 10 || !(machine_code || entry->suffix));
}

static enum gpu_way entry_way(const struct machine *machine, const struct fatbin_entry *entry)
{
    if (entry->kind == FATBIN_OTHER)
        return GPU_UNKNOWN;
    if (!target_covers(machine, entry))
        return GPU_NO_CODE;
    if (entry->kind == FATBIN_LTO_IR)
        return GPU_UNKNOWN;
    if (entry->kind == FATBIN_PTX)
        return machine->driver_cuda->count &&
                       entry->ptx_version > newest_ptx(machine->catalog, machine->driver_cuda)
                   ? GPU_PTX_TOO_NEW
                   : GPU_PTX;
    bool own = current_name(machine->catalog, entry->architecture) == machine->gpu;
    return own || !has_architecture(&machine->catalog->jetson_gpus, machine->gpu)
               ? GPU_MACHINE_CODE
               : other_code_on_jetson(machine);
}

/* The entry that serves best; of two kinds of PTX, that which an older driver compiles. LTO IR beside code
 * that the driver loads is a leftover of the build, while by itself it is there for the program to link. */
static const struct fatbin_entry *best_entry(const struct machine *machine, const struct fatbin_shape *shape,
                                             enum gpu_way *best_way)
{
    const struct fatbin_entry *best = shape->entries.items;
    *best_way = entry_way(machine, best);
    vec_each (entry, &shape->entries) {
        if (entry->kind == FATBIN_LTO_IR && shape->entries.items[0].kind != FATBIN_LTO_IR)
            continue;
        enum gpu_way way = entry_way(machine, entry);
        if (way < *best_way || (way == *best_way && entry->ptx_version < best->ptx_version)) {
            best = entry;
            *best_way = way;
        }
    }
    return best;
}

static const char *doubt_about(const struct fatbin_entry *entry)
{
    if (entry->kind == FATBIN_MACHINE_CODE)
        return "its machine code is for a related GPU, which a Jetson may refuse";
    return entry->kind == FATBIN_LTO_IR ? "it has LTO IR, which it must link as it runs"
                                        : "it has GPU code of an unknown kind";
}

static struct gpu_fit fit_machine(const struct machine *machine, const struct fatbin *code)
{
    struct gpu_fit fit = {.way = code->unread ? GPU_UNKNOWN : GPU_NO_KERNELS, .doubt = code->unread};
    unsigned ptx_version = 0;
    vec_each (shape, &code->shapes) {
        enum gpu_way way;
        const struct fatbin_entry *entry = best_entry(machine, shape, &way);
        fit.way = way == GPU_PTX || fit.way == GPU_PTX ? GPU_PTX : MIN_OF(fit.way, way);
        fit.containers += shape->containers;
        if (way == GPU_MACHINE_CODE)
            fit.with_machine_code += shape->containers;
        if (way == GPU_PTX_TOO_NEW || way == GPU_NO_CODE)
            fit.lacking += shape->containers;
        if (way == GPU_PTX_TOO_NEW || way == GPU_PTX)
            ptx_version = MAX_OF(ptx_version, entry->ptx_version);
        if (way == GPU_UNKNOWN) {
            fit.unjudged += shape->containers;
            fit.doubt = doubt_about(entry);
        }
    }
    if (fit.lacking && fit.lacking == fit.containers && code->slight == fit.containers) {
        fit.way = GPU_UNKNOWN;
        fit.doubt = "its GPU code does not suit this GPU, but is so small that it may hold no kernel";
        fit.unjudged = fit.lacking;
        fit.lacking = 0;
    }
    if (ptx_version)
        fit.ptx_needs = first_release_with(machine->catalog, ptx_version);
    return fit;
}

struct gpu_fit gpu_code_fit(const struct catalog *catalog, const struct fatbin *code,
                            const struct version *gpu, const struct version *driver_cuda)
{
    struct machine machine = {
        .catalog = catalog, .gpu = current_name(catalog, architecture_of(gpu)), .driver_cuda = driver_cuda};
    return fit_machine(&machine, code);
}

/* "a, b and c" */
static const char *list_text(struct arena *arena, struct strings list)
{
    const char *last = list.items[--list.count];
    return list.count ? arena_printf(arena, "%s and %s", strings_join(arena, &list, ", "), last) : last;
}

static int compare_targets(const void *a, const void *b)
{
    const struct fatbin_entry *first = a, *second = b;
    int order = (int)first->architecture - (int)second->architecture;
    return order ? order : first->suffix - second->suffix;
}

/* NULL if there is none of that kind. */
static const char *kind_text(struct arena *arena, const struct fatbin *code, enum fatbin_kind kind,
                             const char *name)
{
    VEC(struct fatbin_entry) entries = {0};
    vec_each (shape, &code->shapes)
        vec_each (entry, &shape->entries)
            if (entry->kind == kind)
                *vec_add(arena, &entries) = *entry;
    vec_sort(&entries, compare_targets);
    struct strings targets = {0};
    vec_each (entry, &entries)
        if (entry == entries.items || compare_targets(entry - 1, entry) != 0)
            strings_add(arena, &targets,
                        arena_printf(arena, "%u.%u%s", entry->architecture / 10, entry->architecture % 10,
                                     (char[]){entry->suffix, '\0'}));
    return targets.count ? arena_printf(arena, "%s for %s", name, list_text(arena, targets)) : NULL;
}

const char *gpu_code_text(struct arena *arena, const struct fatbin *code)
{
    if (!code->shapes.count)
        return code->unread ? "no GPU code that can be read" : "no GPU code";
    const char *machine_code = kind_text(arena, code, FATBIN_MACHINE_CODE, "machine code");
    const char *ptx = kind_text(arena, code, FATBIN_PTX, "PTX");
    const char *lto = kind_text(arena, code, FATBIN_LTO_IR, "LTO IR");
    if (machine_code)
        return arena_printf(arena, "%s, and %s", machine_code, ptx ? ptx : "no PTX");
    if (ptx || lto)
        return arena_printf(arena, "%s, and no machine code", ptx ? ptx : lto);
    return "GPU code of an unknown kind";
}

struct gpu_range gpu_range_all(struct arena *arena, const struct catalog *catalog)
{
    struct gpu_range range = {.later = true};
    vec_each (gpu, &catalog->gpus)
        *vec_add(arena, &range.gpus) = *gpu;
    return range;
}

void gpu_range_narrow(const struct catalog *catalog, struct gpu_range *range, const struct fatbin *code)
{
    const struct version any_driver = {0};
    size_t kept = 0;
    vec_each (gpu, &range->gpus)
        if (gpu_code_fit(catalog, code, gpu, &any_driver).way != GPU_NO_CODE)
            range->gpus.items[kept++] = *gpu;
    range->gpus.count = kept;
    struct machine future = {.catalog = catalog, .gpu = FUTURE_ARCHITECTURE, .driver_cuda = &any_driver};
    range->later = range->later && fit_machine(&future, code).way != GPU_NO_CODE;
}

void gpu_range_limit(struct gpu_range *range, const struct version *least, const struct version *most)
{
    size_t kept = 0;
    vec_each (gpu, &range->gpus)
        if (version_compare(gpu, least) >= 0 && (!most->count || version_compare(gpu, most) <= 0))
            range->gpus.items[kept++] = *gpu;
    range->gpus.count = kept;
    range->later = range->later && !most->count;
}

static const char *run_text(struct arena *arena, const struct version *first, const struct version *last)
{
    const char *start = version_text(arena, first, 2);
    return first == last ? start : arena_printf(arena, "%s to %s", start, version_text(arena, last, 2));
}

const char *gpu_range_text(struct arena *arena, const struct catalog *catalog, const struct gpu_range *range)
{
    struct strings runs = {0}, jetsons = {0};
    const struct version *first = NULL, *last = NULL;
    vec_each (gpu, &catalog->gpus) {
        bool inside = has_architecture(&range->gpus, architecture_of(gpu));
        if (has_architecture(&catalog->jetson_gpus, architecture_of(gpu))) {
            if (inside)
                strings_add(arena, &jetsons, version_text(arena, gpu, 2));
        } else if (inside) {
            first = first ? first : gpu;
            last = gpu;
        } else if (first) {
            strings_add(arena, &runs, run_text(arena, first, last));
            first = NULL;
        }
    }
    if (first)
        strings_add(arena, &runs,
                    range->later ? arena_printf(arena, "%s and later", version_text(arena, first, 2))
                                 : run_text(arena, first, last));
    if (runs.count || jetsons.count)
        return list_text(arena, runs.count ? runs : jetsons);
    return range->later ? "only GPUs that are newer than cudastrap knows" : "no GPU";
}

#include "doctor/checks.h"

#include "catalog/gpu_parts.h"
#include "host/driver_files.h"
#include "judge/command.h"
#include "os/files.h"
#include "plan/compat.h"

#include <string.h>

/* A stub that is not the machine's driver was never asked, so it is known by its folder. */
bool doctor_is_stub(const struct doctor *doctor, const char *path)
{
    struct error ignored;
    const char *real = os_absolute(doctor->arena, path, &ignored);
    const struct host *host = &doctor->host;
    if (host->driver_path && os_same_file(host->driver_path, path))
        return host->stub;
    return strstr(path, "/stubs/") || (real && strstr(real, "/stubs/"));
}

static bool is_from_windows(const struct doctor *doctor, const struct copy *copy)
{
    return text_starts(copy->image->path, doctor->wsl);
}

/* The copy that should have won, or NULL. */
static const char *rightful_driver(const struct doctor *doctor, const struct lookup *lookup)
{
    vec_each (copy, &lookup->copies)
        if (copy != lookup->winner && !copy->image->defect && !doctor_is_stub(doctor, copy->image->path) &&
            (!doctor->wsl || is_from_windows(doctor, copy)))
            return copy->image->path;
    return NULL;
}

static const char *fix_wrong_driver(const struct doctor *doctor, const struct lookup *lookup)
{
    const char *rightful = rightful_driver(doctor, lookup);
    if (rightful && lookup->winner->rule != RULE_LD_LIBRARY_PATH)
        return fix_prefer(doctor, rightful, &lookup->copies);
    return fix_remove(doctor, &lookup->copies);
}

void check_driver_lookup(struct doctor *doctor, const struct lookup *lookup)
{
    if (!lookup->winner)
        return;
    const char *path = lookup->winner->image->path, *rule = rule_name(lookup->winner->rule);
    if (doctor_is_stub(doctor, path))
        diagnose(
            doctor, FAULT, "stub-driver", path, fix_wrong_driver(doctor, lookup),
            "'%s' (found by %s) is a stub for the linker, not a driver: every CUDA call fails with error 34",
            path, rule);
    else if (doctor->wsl && !is_from_windows(doctor, lookup->winner) && rightful_driver(doctor, lookup))
        diagnose(doctor, FAULT, "wsl-linux-driver", path, fix_wrong_driver(doctor, lookup),
                 "'%s' (found by %s) shadows the driver that Windows supplies; never install a Linux driver "
                 "under WSL",
                 path, rule);
}

static void check_absent(struct doctor *doctor)
{
    const struct os_adapter *card = doctor->cards.items;
    if (doctor->wsl && os_stat(path_join(doctor->arena, doctor->wsl, DRIVER_SONAME), NULL) == OS_FILE)
        diagnose(doctor, FAULT, "wsl-driver-unreached", "", fix_prepend(doctor, doctor->wsl),
                 "Windows supplies a driver in '%s', but the loader does not look there", doctor->wsl);
    else if (doctor->wsl)
        diagnose(
            doctor, WARNING, "no-driver", "", fix_driver(doctor),
            "Windows supplies no NVIDIA driver to WSL: install it on Windows, never a Linux driver in here");
    else if (card)
        diagnose(doctor, FAULT, "no-driver", "", fix_driver(doctor), "NVIDIA card (PCI %04x:%04x), no driver",
                 card->vendor, card->device);
}

static void check_no_device(struct doctor *doctor)
{
    const char *visible = os_getenv(doctor->arena, "CUDA_VISIBLE_DEVICES");
    if (visible)
        diagnose(doctor, WARNING, "hidden-gpus", "", fix_set(doctor, "CUDA_VISIBLE_DEVICES", NULL),
                 "the driver sees no GPU, and CUDA_VISIBLE_DEVICES is '%s'", visible);
    else if (doctor->cards.count)
        diagnose(doctor, FAULT, "unseen-card", "", fix_driver(doctor),
                 "there is an NVIDIA card, but the driver sees no GPU");
}

/* Gives the driver's file another name in a folder of the user's, and puts that first on a search path. It
 * needs no root, and ldconfig does not undo it. */
static const char *fix_by_link(const struct doctor *doctor, const char *driver, const char *name,
                               const char *variable)
{
    const char *folder = arena_printf(doctor->arena, "\"$HOME\"/.local/lib/for-%s", name);
    return arena_printf(doctor->arena, "mkdir -p %s && ln -sf %s %s/%s && export %s=%s\"${%s:+:$%s}\"",
                        folder, fix_word(doctor, driver), folder, name, variable, folder, variable, variable);
}

/* A container's library folder may hold the host's driver and the image's own, and ldconfig links
 * libcuda.so.1 to the newer. This is the one that the kernel's module matches, or else the oldest other one;
 * or NULL. */
static const char *driver_beside(const struct doctor *doctor, const char *loaded)
{
    struct arena *arena = doctor->arena;
    struct error ignored;
    struct strings names = {0};
    struct version oldest = {0};
    const char *folder = path_parent(arena, loaded), *best = NULL;
    if (os_list(arena, folder, &names, &ignored) < 0)
        return NULL;
    const char *module = file_read(arena, "/sys/module/nvidia/version", MIB, NULL, &ignored);
    vec_each (name, &names) {
        const char *number = text_after(*name, DRIVER_LINK_FILE "."), *path = path_join(arena, folder, *name);
        struct version version = version_of(number);
        if (version.parts[0] < LOWEST_DRIVER_BRANCH || os_same_file(path, loaded) ||
            (module && !text_equal(number, text_trim(arena, module))))
            continue;
        if (!best || version_compare(&version, &oldest) < 0) {
            best = path;
            oldest = version;
        }
    }
    return best;
}

/* A copy that came ahead of the system's, as a container's compatibility driver does, is
 * the first suspect. */
static void check_broken(struct doctor *doctor, const struct lookup *lookup)
{
    const struct host *host = &doctor->host;
    const char *other = lookup->winner ? rightful_driver(doctor, lookup) : NULL;
    const char *beside = lookup->winner ? driver_beside(doctor, lookup->winner->image->path) : NULL;
    if (other)
        diagnose(doctor, FAULT, "broken-driver", "", fix_prefer(doctor, other, &lookup->copies),
                 "%s; '%s' (found by %s) shadows '%s'", host->problem, lookup->winner->image->path,
                 rule_name(lookup->winner->rule), other);
    else if (beside)
        diagnose(doctor, FAULT, "broken-driver", "",
                 fix_by_link(doctor, beside, DRIVER_SONAME, "LD_LIBRARY_PATH"),
                 "%s; the folder of '%s' holds another driver, '%s'", host->problem,
                 lookup->winner->image->path, path_name(beside));
    else
        diagnose(doctor, FAULT, "broken-driver", "", fix_driver(doctor), "%s%s%s", host->problem,
                 host->fix ? "; " : "", host->fix ? host->fix : "");
}

/* A program that Nix built has the folder in its RUNPATH, so a subject's own closure decides if it is a
 * fault. */
static void check_nixos(struct doctor *doctor, const struct lookup *driver)
{
    const char *folder = path_parent(doctor->arena, NIXOS_DRIVER);
    if (!os_platform()->windows && !driver->winner && os_stat(NIXOS_DRIVER, NULL) == OS_FILE)
        diagnose(
            doctor, doctor->subject ? WARNING : FAULT, "driver-unreached", "", fix_prepend(doctor, folder),
            "the driver is in '%s', where only programs that Nix built or 'cudastrap run' starts look for it",
            folder);
}

/* A program or a library that is in question has been linked already. */
static void check_link_name(struct doctor *doctor)
{
    const char *driver =
        doctor->wsl || doctor->subject ? NULL : driver_without_link_name(doctor->arena, NULL);
    if (driver && doctor->host.state == DRIVER_READY)
        diagnose(doctor, WARNING, "driver-link-name", "",
                 fix_by_link(doctor, driver, DRIVER_LINK_FILE, "LIBRARY_PATH"),
                 "there is '%s' but no " DRIVER_LINK_FILE
                 ", so -lcuda fails: in a build, and in Triton as it runs",
                 driver);
}

void check_driver(struct doctor *doctor)
{
    const struct lookup *driver = &doctor->driver.items[0], *unversioned = &doctor->driver.items[1];
    check_driver_lookup(doctor, driver);
    if (doctor->host.state == DRIVER_BROKEN && !doctor->host.stub)
        check_broken(doctor, driver);
    else if (doctor->host.state == DRIVER_NO_DEVICE)
        check_no_device(doctor);
    else if (doctor->host.state == DRIVER_ABSENT && !(driver->winner && rightful_driver(doctor, driver)))
        check_absent(doctor);
    check_nixos(doctor, driver);
    check_link_name(doctor);
    struct shadowed_compiler compiler;
    if (driver_compiler_is_shadowed(doctor->arena, &compiler))
        diagnose(doctor, FAULT, "wsl-ptx-compiler", "", fix_prepend(doctor, compiler.folder), "%s",
                 compiler.problem);
    if (doctor->wsl && driver->winner && is_from_windows(doctor, driver->winner) && !unversioned->winner)
        diagnose(doctor, WARNING, "wsl-driver-name", "", fix_prepend(doctor, doctor->wsl),
                 "WSL's driver loads as %s but not as %s, which cuDNN 8 asks for", driver->name,
                 unversioned->name);
}

/* ---- What the machine can run ---- */

/* The fixes name no release, since an install chooses one that suits the GPUs. */
static void check_gpus(struct doctor *doctor, const struct cuda_file *file)
{
    const struct cuda_major *major = file->installation->major;
    const struct target *target = &doctor->host.target;
    const char *root = file->installation->place->root;
    struct version release = cuda_file_release(file);
    struct version same_major = {.parts = {major ? major->number : 0}, .count = major != NULL};
    struct error err;
    if (major && compat_gpus(doctor->arena, major, &release, target, &err) < 0)
        diagnose(doctor, FAULT, "unsupported-gpu", root, fix_install(doctor, "", &(struct version){0}),
                 "the CUDA in '%s' cannot be used: %s", root, err.message);
    else if (file->version && compat_variant(doctor->arena, file->variant, file->version, target, &err) < 0)
        diagnose(doctor, FAULT, "unsupported-gpu", file->path,
                 fix_install(doctor, file->variant->name, &same_major), "'%s' cannot be used: %s", file->path,
                 err.message);
}

static void check_gpu_parts(struct doctor *doctor, const struct cuda_file *file)
{
    const struct place *place = file->installation->place;
    struct strings names = {0};
    struct error err;
    vec_each (other, &file->installation->files)
        strings_add(doctor->arena, &names, (*other)->name);
    struct strings held = gpu_parts_of_files(doctor->arena, file->variant, doctor->loader.platform, &names);
    bool ours = place->kind == PLACE_PREFIX;
    if (compat_gpu_parts(doctor->arena, file->variant, &held, &doctor->host.target, &err) < 0)
        diagnose(doctor, ours ? FAULT : WARNING, "missing-gpu-part", place->root,
                 ours ? command_in_prefix(doctor->arena, err.hint, place->root) : NULL, "in '%s', %s",
                 place->root, err.message);
}

static void check_driver_age(struct doctor *doctor, const struct cuda_file *file)
{
    const struct cuda_major *major = file->installation->major;
    const struct target *target = &doctor->host.target;
    const char *root = file->installation->place->root;
    struct version release = cuda_file_release(file),
                   limit = compat_ptx_limit(doctor->loader.catalog, target);
    struct error err;
    if (!major || !limit.count)
        return;
    const char *newest = version_text(doctor->arena, &limit, 2);
    if (compat_driver(doctor->arena, major, target, &err) < 0)
        diagnose(doctor, FAULT, "old-driver", root,
                 compat_is_offered(doctor->arena, major, target)
                     ? fix_install(doctor, COMPAT, &(struct version){.parts = {major->number}, .count = 1})
                     : fix_driver(doctor),
                 "the CUDA in '%s' cannot be used: %s; this one stops at CUDA %s", root, err.message, newest);
    else if (file->variant->emits_ptx && version_compare_parts(&release, &limit, 2) > 0)
        diagnose(doctor, WARNING, "new-ptx", file->path, fix_other_release(doctor, file, &limit),
                 "%s writes PTX that a driver for CUDA %s cannot load (error 222)",
                 describe_file(doctor, file->path), newest);
}

void check_support(struct doctor *doctor, const struct cuda_file *file)
{
    if (!cuda_file_is_main(file))
        return;
    check_driver_age(doctor, file);
    check_gpus(doctor, file);
    if (!doctor->application) /* the judge says it of the libraries that an application loads */
        check_gpu_parts(doctor, file);
}

#include "doctor/checks.h"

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

/* A copy that came ahead of the system's, as a container's compatibility driver does, is
 * the first suspect. */
static void check_broken(struct doctor *doctor, const struct lookup *lookup)
{
    const struct host *host = &doctor->host;
    const char *other = lookup->winner ? rightful_driver(doctor, lookup) : NULL;
    if (other)
        diagnose(doctor, FAULT, "broken-driver", "", fix_prefer(doctor, other, &lookup->copies),
                 "%s; '%s' (found by %s) shadows '%s'", host->problem, lookup->winner->image->path,
                 rule_name(lookup->winner->rule), other);
    else
        diagnose(doctor, FAULT, "broken-driver", "", fix_driver(doctor), "%s%s%s", host->problem,
                 host->fix ? "; " : "", host->fix ? host->fix : "");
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
        diagnose(doctor, FAULT, "old-driver", root, fix_driver(doctor),
                 "the CUDA in '%s' cannot be used: %s; this one stops at CUDA %s", root, err.message, newest);
    else if (file->variant->emits_ptx && version_compare_parts(&release, &limit, 2) > 0)
        diagnose(doctor, WARNING, "new-ptx", file->path, fix_install(doctor, file->variant->name, &limit),
                 "%s writes PTX that a driver for CUDA %s cannot load (error 222)",
                 describe_file(doctor, file->path), newest);
}

void check_support(struct doctor *doctor, const struct cuda_file *file)
{
    if (!cuda_file_is_main(file))
        return;
    check_driver_age(doctor, file);
    check_gpus(doctor, file);
}

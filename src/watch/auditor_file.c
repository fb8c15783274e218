#include "watch/auditor_file.h"

#include "base/embedded.h"
#include "base/sha256.h"
#include "os/files.h"
#include "os/watch.h"

#include <string.h>

#define AUDITOR "auditor.so"
#define IDLE_AUDITOR "idle.so"
#define OTHERS_MAY_WRITE 022

/* The loader puts its own kind in place of $PLATFORM, so one entry in LD_AUDIT serves children of each. On
 * x86-64, glibc says "haswell" or "xeon_phi" for Intel's processors. */
static const struct kind {
    const char *machine, *name, *file;
} kinds[] = {
    {.machine = "aarch64", .name = "aarch64", .file = AUDITOR},
    {.machine = "x86_64", .name = "x86_64", .file = AUDITOR},
    {.machine = "x86_64", .name = "haswell", .file = AUDITOR},
    {.machine = "x86_64", .name = "xeon_phi", .file = AUDITOR},
    {.machine = "x86_64", .name = "i686", .file = IDLE_AUDITOR},
};

static const struct embedded_file *built_in(const char *name)
{
    const struct embedded_file *file = embedded_files;
    while (file->path && !text_equal(file->path, name))
        file++;
    return file;
}

static int write_unless_there(struct arena *arena, const char *path, const struct embedded_file *file,
                              struct error *err)
{
    size_t length;
    const char *bytes = file_read(arena, path, file->length, &length, err);
    if (bytes && length == file->length && memcmp(bytes, file->text, length) == 0)
        return 0;
    return file_replace(path, file->text, file->length, err) < 0 ? -1 : os_set_mode(path, 0644, err);
}

/* Whoever could write there would have code run in each watched process. */
static int make_own_folder(const char *folder, struct error *err)
{
    struct os_stat stat;
    if (folder_make(folder, err) < 0)
        return -1;
    if (os_lstat(folder, &stat) != OS_FOLDER || !os_owned_by_user(folder))
        return error_fail(err, "'%s' is not a folder of this user's", folder);
    return stat.mode & OTHERS_MAY_WRITE ? os_set_mode(folder, stat.mode & ~OTHERS_MAY_WRITE, err) : 0;
}

static int fill(struct arena *arena, const char *folder, struct error *err)
{
    if (folder[0] != '/' || strpbrk(folder, ":$"))
        return error_fail(err, "LD_AUDIT cannot name '%s'", folder);
    if (make_own_folder(folder, err) < 0)
        return -1;
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        const char *path = arena_printf(arena, "%s/%s.so", folder, kind->name);
        if (!text_equal(kind->machine, os_platform()->machine))
            continue;
        if (write_unless_there(arena, path, built_in(kind->file), err) < 0)
            return -1;
        if (!os_can_map_code(path))
            return error_fail(err, "no code may be run from '%s'", folder);
    }
    return 0;
}

const char *auditor_place(struct arena *arena, struct error *err)
{
    char digest[SHA256_HEX_SIZE];
    sha256_of(built_in(AUDITOR)->text, built_in(AUDITOR)->length, digest);
    const char *homes[] = {os_cache_home(arena), os_getenv(arena, "XDG_RUNTIME_DIR"),
                           temporary_folder(arena)};
    struct strings reasons = {0};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        if (!homes[i])
            continue;
        const char *folder =
            arena_printf(arena, "%s/cudastrap-auditor-%ld-%.12s", homes[i], os_user_id(), digest);
        if (fill(arena, folder, err) == 0)
            return arena_printf(arena, "%s/${PLATFORM}.so", folder);
        strings_add(arena, &reasons, arena_copy(arena, error_cause(err)));
    }
    error_format(err, ERROR_FAILED, "there is no place for the library that watches\n%s",
                 strings_join(arena, &reasons, "\n"));
    error_advise(err, "set TMPDIR to a folder that you can write to, on a mount without noexec");
    return NULL;
}

#include "hook/install.h"

#include "archive/member.h"
#include "base/embedded.h"
#include "base/version.h"
#include "os/files.h"
#include "prefix/keep.h"

#include <inttypes.h>
#include <string.h>

#define HOOK_FORMAT 1
#define PATH_FILE "cudastrap-hook.pth"
/* Python's compiled files and the hook's own cache go in this folder too, so removing it leaves nothing. */
#define PACKAGE "_cudastrap_hook"
#define ASSETS "src/hook/assets/"
/* A line for each file that was written, by which an edit is told from another version's file. */
#define RECORD PACKAGE "/written"
#define SIGNATURE "# Made by 'cudastrap hook'"
#define OLDEST_PYTHON "3.8"

/* A literal in ASCII alone, as Python reads a .pth file in the locale's encoding. */
static void add_bytes_literal(struct buf *line, const char *text)
{
    buf_puts(line, "b\"");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        buf_printf(line, *at < ' ' || *at > '~' || strchr("\"\\", *at) ? "\\x%02x" : "%c", *at);
    buf_putc(line, '"');
}

/* From the package to a prefix in the environment's own project; empty if it is elsewhere. */
static const char *relative_path(struct arena *arena, const struct python *python, const char *site,
                                 const char *prefix)
{
    const char *project = path_parent(arena, python->root);
    const char *up = text_after(site, project), *down = text_after(prefix, project);
    if (!up || !down || *up != '/' || *down != '/')
        return "";
    struct buf path = {0};
    for (; (up = strchr(up, '/')); up++)
        buf_puts(&path, "../");
    buf_printf(&path, "..%s", down);
    return buf_finish(&path, arena);
}

static const char *path_file_text(struct arena *arena, const struct python *python, const char *site,
                                  const char *prefix)
{
    struct buf text = {0};
    buf_printf(&text, SIGNATURE ", format %d. 'cudastrap hook --remove' takes it out.\n", HOOK_FORMAT);
    buf_puts(&text, "import " PACKAGE "; " PACKAGE ".start(");
    add_bytes_literal(&text, prefix);
    buf_puts(&text, ", ");
    add_bytes_literal(&text, relative_path(arena, python, site, prefix));
    buf_puts(&text, ")\n");
    return buf_finish(&text, arena);
}

/* The package's files, by their paths from site-packages. */
static struct strings package_files(struct arena *arena)
{
    struct strings names = {0};
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (text_starts(file->path, ASSETS PACKAGE "/"))
            strings_add(arena, &names, file->path + strlen(ASSETS));
    return names;
}

static const char *package_text(struct arena *arena, const char *name)
{
    return embedded_text(arena_printf(arena, ASSETS "%s", name));
}

static const char *record_line(struct arena *arena, const char *name, const char *text)
{
    return arena_printf(arena, "%08" PRIx32 " %s\n", crc32_add(0, text, strlen(text)), name);
}

static int write_text(struct arena *arena, const char *site, const char *name, const char *text,
                      struct error *err)
{
    return file_replace(path_join(arena, site, name), text, strlen(text), err);
}

static const char *read_text(struct arena *arena, const char *site, const char *name)
{
    struct error ignored;
    const char *path = path_join(arena, site, name);
    return os_stat(path, NULL) == OS_FILE ? file_read(arena, path, MIB, NULL, &ignored) : NULL;
}

static int write_hook(struct arena *arena, const char *site, const char *path_file, struct error *err)
{
    struct strings names = package_files(arena);
    struct buf record = {0};
    buf_puts(&record, record_line(arena, PATH_FILE, path_file));
    vec_each (name, &names)
        buf_puts(&record, record_line(arena, *name, package_text(arena, *name)));
    const char *lines = buf_finish(&record, arena);
    if (folder_make(path_join(arena, site, PACKAGE), err) < 0 ||
        write_text(arena, site, RECORD, lines, err) < 0)
        return -1;
    vec_each (name, &names)
        if (write_text(arena, site, *name, package_text(arena, *name), err) < 0)
            return -1;
    return write_text(arena, site, PATH_FILE, path_file, err);
}

/* What Python and the hook leave in the package as they run, and what an interrupted `hook` does. */
static int remove_leavings(struct arena *arena, const char *folder, struct error *err)
{
    struct strings names = folder_names(arena, folder);
    vec_each (name, &names) {
        const char *pid = text_after(*name, "scanned.");
        bool ours = text_equal(*name, "__pycache__") || text_equal(*name, "scanned") ||
                    text_equal(*name, path_name(RECORD)) || (pid && !pid[strspn(pid, "0123456789")]) ||
                    text_match("*.py.*.tmp", *name);
        if (ours && tree_remove(path_join(arena, folder, *name), err) < 0)
            return -1;
    }
    os_remove_folder(folder);
    return 0;
}

/* Returns whether there was a hook, or -1. One of format 1 may have no record; its .pth file vouches for it.
 */
static int remove_hook(struct arena *arena, const char *site, const struct events *events, struct error *err)
{
    const char *record = read_text(arena, site, RECORD), *path_file = read_text(arena, site, PATH_FILE);
    if (!record && !(path_file && strstr(path_file, SIGNATURE)))
        return 0;
    struct strings names = {0}, package = package_files(arena);
    strings_add(arena, &names, PATH_FILE);
    vec_each (name, &package)
        strings_add(arena, &names, *name);
    vec_each (name, &names) {
        const char *path = path_join(arena, site, *name), *text = read_text(arena, site, *name);
        if (os_lstat(path, NULL) == OS_MISSING)
            continue;
        bool ours = text && (!record || strstr(record, record_line(arena, *name, text)));
        if ((ours ? os_remove(path, err) : keep_aside(arena, path, events, err)) < 0)
            return -1;
    }
    return remove_leavings(arena, path_join(arena, site, PACKAGE), err) < 0 ? -1 : 1;
}

/* With no hook there, whatever has one of its names is the user's. */
static int clear_way(struct arena *arena, const char *site, const struct events *events, struct error *err)
{
    struct strings names = package_files(arena);
    strings_add(arena, &names, PATH_FILE);
    vec_each (name, &names)
        if (folder_has(arena, site, *name) &&
            keep_aside(arena, path_join(arena, site, *name), events, err) < 0)
            return -1;
    return 0;
}

static int check_version(struct arena *arena, const char *site, struct error *err)
{
    const char *number = text_after(path_name(path_parent(arena, site)), "python");
    struct version version = version_of(number), oldest = version_of(OLDEST_PYTHON);
    if (!version.count || version_compare(&version, &oldest) >= 0)
        return 0;
    error_format(err, ERROR_FAILED, "the hook needs Python " OLDEST_PYTHON " or later, not %s", number);
    return error_hint(err, "use 'cudastrap run'");
}

/* The .pth file is the last to come and the first to go, so that it never lacks its package. */
int hook_install(struct arena *arena, const struct python *python, const char *prefix,
                 const struct events *events, struct error *err)
{
    vec_each (site, &python->sites)
        if (check_version(arena, *site, err) < 0)
            return -1;
    if (hook_remove(arena, python, events, err) < 0)
        return -1;
    vec_each (site, &python->sites)
        if (clear_way(arena, *site, events, err) < 0 ||
            write_hook(arena, *site, path_file_text(arena, python, *site, prefix), err) < 0)
            return -1;
    return 0;
}

int hook_remove(struct arena *arena, const struct python *python, const struct events *events,
                struct error *err)
{
    int found = 0;
    vec_each (site, &python->sites) {
        int removed = remove_hook(arena, *site, events, err);
        if (removed < 0)
            return -1;
        found |= removed;
    }
    return found;
}

static bool names_path(struct arena *arena, const char *text, const char *path)
{
    struct buf literal = {0};
    add_bytes_literal(&literal, path);
    return strstr(text, buf_finish(&literal, arena)) && *path;
}

bool hook_leads_to(struct arena *arena, const char *path, const char *prefix)
{
    struct python python;
    struct error ignored;
    if (python_find(arena, path, &python, &ignored) < 0)
        return false;
    const char *site = python.sites.items[0],
               *text = file_read(arena, path_join(arena, site, PATH_FILE), MIB, NULL, &ignored);
    return text && (names_path(arena, text, prefix) ||
                    names_path(arena, text, relative_path(arena, &python, site, prefix)));
}

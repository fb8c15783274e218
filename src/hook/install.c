#include "hook/install.h"

#include "archive/member.h"
#include "base/embedded.h"
#include "base/version.h"
#include "hook/preload_list.h"
#include "os/files.h"
#include "prefix/keep.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define HOOK_FORMAT 2
#define PATH_FILE "cudastrap-hook.pth"
/* Python's compiled files and the hook's own cache go in this folder too, so removing it leaves nothing. */
#define PACKAGE "_cudastrap_hook"
#define ASSETS "src/hook/assets/"
/* A line for each file that was written, by which an edit is told from another version's file. */
#define RECORD PACKAGE "/written"
#define WHEELS PACKAGE "/wheels"
#define SIGNATURE "# Made by 'cudastrap hook'"
#define OLDEST_PYTHON "3.8"

struct hook_file {
    const char *name; /* from site-packages */
    const char *text;
};

struct hook_files {
    struct hook_file *items;
    size_t count, capacity;
};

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
                                  const struct strings *prefixes)
{
    struct buf text = {0};
    buf_printf(&text, SIGNATURE ", format %d. 'cudastrap hook --remove' takes it out.\n", HOOK_FORMAT);
    buf_puts(&text, "import " PACKAGE "; " PACKAGE ".start(");
    vec_each (prefix, prefixes) {
        buf_puts(&text, prefix == prefixes->items ? "(" : ", (");
        add_bytes_literal(&text, *prefix);
        buf_puts(&text, ", ");
        add_bytes_literal(&text, relative_path(arena, python, site, *prefix));
        buf_putc(&text, ')');
    }
    buf_puts(&text, ")\n");
    return buf_finish(&text, arena);
}

/* The hook's files but for its record, by their paths from site-packages. The .pth file is the first. */
static struct strings file_names(struct arena *arena)
{
    struct strings names = {0};
    strings_add(arena, &names, PATH_FILE);
    strings_add(arena, &names, WHEELS);
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (text_starts(file->path, ASSETS PACKAGE "/"))
            strings_add(arena, &names, file->path + strlen(ASSETS));
    return names;
}

static const char *record_line(struct arena *arena, const char *name, const char *text)
{
    return arena_printf(arena, "%08" PRIx32 " %s\n", crc32_add(0, text, strlen(text)), name);
}

/* The .pth file is the first, and the record the last. */
static struct hook_files files_for(struct arena *arena, const char *path_file, const char *wheels)
{
    struct hook_files files = {0};
    struct strings names = file_names(arena);
    struct buf record = {0};
    vec_each (name, &names) {
        const char *text = text_equal(*name, PATH_FILE) ? path_file
                           : text_equal(*name, WHEELS)
                               ? wheels
                               : embedded_text(arena_printf(arena, ASSETS "%s", *name));
        *vec_add(arena, &files) = (struct hook_file){.name = *name, .text = text};
        buf_puts(&record, record_line(arena, *name, text));
    }
    *vec_add(arena, &files) = (struct hook_file){.name = RECORD, .text = buf_finish(&record, arena)};
    return files;
}

static const char *read_text(struct arena *arena, const char *site, const char *name)
{
    struct error ignored;
    const char *path = path_join(arena, site, name);
    return os_stat(path, NULL) == OS_FILE ? file_read(arena, path, MIB, NULL, &ignored) : NULL;
}

static bool is_written(struct arena *arena, const char *site, const struct hook_files *files)
{
    vec_each (file, files)
        if (!text_equal(read_text(arena, site, file->name), file->text))
            return false;
    return true;
}

/* The .pth file is the last to come and the first to go, so that it never lacks its package. */
static int write_hook(struct arena *arena, const char *site, const struct hook_files *files,
                      struct error *err)
{
    if (folder_make(path_join(arena, site, PACKAGE), err) < 0)
        return -1;
    for (size_t i = files->count; i-- > 0;) {
        const struct hook_file *file = &files->items[i];
        if (file_replace(path_join(arena, site, file->name), file->text, strlen(file->text), err) < 0)
            return -1;
    }
    return 0;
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
    struct strings names = file_names(arena);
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
    struct strings names = file_names(arena);
    vec_each (name, &names)
        if (folder_has(arena, site, *name) &&
            keep_aside(arena, path_join(arena, site, *name), events, err) < 0)
            return -1;
    return 0;
}

int hook_check_version(struct arena *arena, const struct python *python, struct error *err)
{
    vec_each (site, &python->sites) {
        const char *number = text_after(path_name(path_parent(arena, *site)), "python");
        struct version version = version_of(number), oldest = version_of(OLDEST_PYTHON);
        if (version.count && version_compare(&version, &oldest) < 0) {
            error_format(err, ERROR_FAILED, "the hook needs Python " OLDEST_PYTHON " or later, not %s",
                         number);
            return error_hint(err, "use 'cudastrap run'");
        }
    }
    return 0;
}

int hook_install(struct arena *arena, const struct catalog *catalog, const struct python *python,
                 const struct strings *prefixes, const struct events *events, struct error *err)
{
    if (hook_check_version(arena, python, err) < 0)
        return -1;
    const char *wheels = hook_wheels_text(arena, catalog, python->windows);
    int changed = 0;
    vec_each (site, &python->sites) {
        struct hook_files files = files_for(arena, path_file_text(arena, python, *site, prefixes), wheels);
        if (is_written(arena, *site, &files))
            continue;
        if (remove_hook(arena, *site, events, err) < 0 || clear_way(arena, *site, events, err) < 0 ||
            write_hook(arena, *site, &files, err) < 0)
            return -1;
        changed = 1;
    }
    return changed;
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

/* The reverse of add_bytes_literal, for each literal in the text. */
static struct strings bytes_literals(struct arena *arena, const char *text)
{
    struct strings literals = {0};
    for (const char *at = text; (at = strstr(at, "b\""));) {
        struct buf bytes = {0};
        for (at += 2; *at && *at != '"'; at++) {
            if (text_starts(at, "\\x") && isxdigit((unsigned char)at[2]) && isxdigit((unsigned char)at[3])) {
                buf_putc(&bytes, (char)strtol(arena_slice(arena, at + 2, 2), NULL, 16));
                at += 3;
            } else {
                buf_putc(&bytes, *at);
            }
        }
        strings_add(arena, &literals, buf_finish(&bytes, arena));
    }
    return literals;
}

/* The same rule as _locate in the hook's __init__.py. */
static const char *locate(struct arena *arena, const char *site, const char *absolute, const char *relative)
{
    struct os_stat prefix, code;
    struct error ignored;
    const char *package = path_join(arena, site, PACKAGE);
    const char *moved = *relative ? os_absolute(arena, path_join(arena, package, relative), &ignored) : NULL;
    bool ours = moved && os_stat(moved, &prefix) == OS_FOLDER &&
                os_stat(path_join(arena, package, "__init__.py"), &code) == OS_FILE &&
                prefix.owner == code.owner;
    return ours ? moved : absolute;
}

struct hook hook_read(struct arena *arena, const struct python *python)
{
    struct hook hook = {0};
    vec_each (site, &python->sites) {
        const char *text = read_text(arena, *site, PATH_FILE);
        const char *format = text ? text_after(text, SIGNATURE ", format ") : NULL;
        if (!format || !folder_has(arena, *site, PACKAGE "/__init__.py"))
            continue;
        hook.present = true;
        hook.outdated |= strtol(format, NULL, 10) < HOOK_FORMAT;
        struct strings paths = bytes_literals(arena, text);
        for (size_t i = 0; i + 1 < paths.count; i += 2)
            strings_add_once(arena, &hook.prefixes, locate(arena, *site, paths.items[i], paths.items[i + 1]));
    }
    return hook;
}

/* The prefix's CUDA major, or 0 if there is no prefix there. */
static unsigned major_of(struct arena *arena, const char *prefix)
{
    struct receipt receipt;
    struct error ignored;
    if (receipt_read_plan(arena, path_join(arena, prefix, RECEIPT_NAME), &receipt, &ignored) < 0)
        return 0;
    return version_of(receipt.plan.cuda).parts[0];
}

struct strings hook_prefixes_with(struct arena *arena, const struct python *python,
                                  const struct strings *added)
{
    struct strings prefixes = {0}, hooked = hook_read(arena, python).prefixes;
    vec_each (prefix, added)
        strings_add_once(arena, &prefixes, *prefix);
    vec_each (old, &hooked) {
        unsigned major = major_of(arena, *old);
        bool kept = major != 0;
        vec_each (prefix, &prefixes)
            kept = kept && major_of(arena, *prefix) != major;
        if (kept)
            strings_add(arena, &prefixes, *old);
    }
    return prefixes;
}

bool hook_leads_to(struct arena *arena, const char *path, const char *prefix)
{
    struct python python;
    struct error ignored;
    if (python_find(arena, path, &python, &ignored) < 0)
        return false;
    struct hook hook = hook_read(arena, &python);
    vec_each (hooked, &hook.prefixes)
        if (os_same_file(*hooked, prefix))
            return true;
    return false;
}

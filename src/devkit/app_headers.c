#include "devkit/app_headers.h"

#include "archive/member.h"
#include "base/map.h"
#include "os/files.h"

#define HEADER_LIMIT (16 * MIB)

struct copier {
    struct arena *arena;
    struct receipt *receipt;
    struct map taken; /* the files of the prefix, and their folders */
};

static void copy_file(struct copier *self, const char *from, const char *to)
{
    struct error ignored;
    size_t length;
    if (!(text_ends(to, ".h") || text_ends(to, ".hpp") || text_ends(to, ".cuh")) ||
        member_check_name(to, &ignored) < 0 || os_stat(from, NULL) != OS_FILE ||
        map_add(self->arena, &self->taken, to, to))
        return;
    const char *bytes = file_read(self->arena, from, HEADER_LIMIT, &length, &ignored);
    if (bytes)
        receipt_add_own(self->arena, self->receipt, to, bytes, length);
}

static void copy_folder(struct copier *self, const char *from, const char *to)
{
    struct strings names = folder_names(self->arena, from);
    vec_each (name, &names) {
        const char *path = path_join(self->arena, from, *name);
        const char *inside = path_join(self->arena, to, *name);
        if (os_lstat(path, NULL) != OS_FOLDER)
            copy_file(self, path, inside);
        else if (!map_get(&self->taken, inside)) /* two versions of a header library must not mix */
            copy_folder(self, path, inside);
    }
}

void app_headers_add(struct arena *arena, const struct catalog *catalog, const struct receipt *current,
                     struct receipt *receipt)
{
    const struct plan *plan = &receipt->plan;
    struct copier self = {.arena = arena, .receipt = receipt};
    struct strings folders = {0};
    if (!plan->carried.count || !plan_provider(catalog, plan, ROLE_COMPILER))
        return;
    vec_each (package, &plan->packages)
        vec_each (file, &receipt_contents(receipt, package)->files)
            for (const char *path = file->path; !map_add(arena, &self.taken, path, file);)
                path = path_parent(arena, path);
    bool gone = false;
    vec_each (carried, &plan->carried)
        if (carried->headers && strings_add_once(arena, &folders, carried->headers)) {
            gone |= os_stat(carried->headers, NULL) != OS_FOLDER;
            copy_folder(&self, carried->headers, "include");
        }
    if (gone && current)
        vec_each (file, &current->own)
            if (text_starts(file->path, "include/"))
                copy_file(&self, path_join(arena, current->root, file->path), file->path);
}

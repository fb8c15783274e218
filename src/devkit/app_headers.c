#include "devkit/app_headers.h"

#include "archive/member.h"
#include "base/map.h"
#include "os/files.h"

#define HEADER_LIMIT (16 * MIB)

struct borrower {
    struct arena *arena;
    struct receipt *receipt;
    struct map taken; /* the files of the prefix, and their folders */
};

static void borrow_file(struct borrower *self, const char *from, const char *to)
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

static void borrow_folder(struct borrower *self, const char *from, const char *to)
{
    struct strings names = folder_names(self->arena, from);
    vec_each (name, &names) {
        const char *path = path_join(self->arena, from, *name);
        const char *inside = path_join(self->arena, to, *name);
        if (os_lstat(path, NULL) != OS_FOLDER)
            borrow_file(self, path, inside);
        else if (!map_get(&self->taken, inside)) /* two versions of a header library must not mix */
            borrow_folder(self, path, inside);
    }
}

void borrow_headers(struct arena *arena, struct receipt *receipt)
{
    const struct plan *plan = &receipt->plan;
    struct borrower self = {.arena = arena, .receipt = receipt};
    struct strings folders = {0};
    if (!plan->carried.count || !plan_find(plan, "nvcc"))
        return;
    vec_each (package, &plan->packages)
        vec_each (file, &receipt_contents(receipt, package)->files)
            for (const char *path = file->path; !map_add(arena, &self.taken, path, file);)
                path = path_parent(arena, path);
    vec_each (carried, &plan->carried)
        if (carried->headers && strings_add_once(arena, &folders, carried->headers))
            borrow_folder(&self, carried->headers, "include");
}

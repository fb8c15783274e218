/* Libraries that load, and that cannot work: parts of two versions, and a stub in place of the driver. */
#include "judge/command.h"
#include "judge/internal.h"

#include "os/os.h"

#include <string.h>

bool versions_clash(const char *first, const char *second)
{
    struct version a = version_of(first), b = version_of(second);
    return a.count && b.count && version_compare_parts(&a, &b, MIN_OF(a.count, b.count)) != 0;
}

struct finding mixed_parts(const struct judge *self, const char *front, const struct matches *of_front,
                           const char *verb, const char *part, const struct matches *of_part)
{
    const char *own = facts_of(self, front, of_front).version, *found = facts_of(self, part, of_part).version;
    if (!versions_clash(own, found))
        return (struct finding){0};
    return (struct finding){
        .id = "mixed-parts",
        .fault = true,
        .text =
            arena_printf(self->arena, "'%s' (%s) %s as its part '%s' (%s)", front, own, verb, part, found),
        .fix = arena_printf(self->arena, "keep all the files of %s in one folder, and of one version",
                            of_front->items[0].component->name),
        .file = front};
}

static void judge_part(struct judge *self, const struct load_check *check, const struct module *front,
                       const struct matches *matches, const struct module *part)
{
    struct arena *arena = self->arena;
    const char *path = front->link.image->path, *other = part->link.image->path;
    const char *folder = path_parent(arena, path);
    const struct library *library =
        component_library(matches->items[0].variant, self->application->platform, part->name);
    if (!library || library->optional || os_same_file(folder, path_parent(arena, other)) ||
        module_is_promised(self, front) || module_is_promised(self, part))
        return;
    struct matches of_part = scan_matches(arena, self->catalog, part->name);
    struct finding finding = mixed_parts(self, path, matches, "gets", other, &of_part);
    if (!finding.id)
        return;
    finding.text = arena_printf(arena, "%s, found by %s", finding.text, rule_name(part->rule));
    finding.file = check->path;
    if (os_stat(path_join(arena, folder, part->name), NULL) == OS_FILE && !module_is_pinned(self, part))
        finding.fix = command_prepend(arena, command_path_variable(), folder);
    judgement_add(self->judgement, other, finding);
}

/* libcudnn.so.9 of 9.1 does not work with libcudnn_ops.so.9 of 9.10: a component's libraries must agree. */
static void judge_parts(struct judge *self, const struct load_check *check, const struct module *front)
{
    struct matches matches = scan_matches(self->arena, self->catalog, front->name);
    if (!matches.count || matches.items[0].library->late || matches.items[0].library->optional)
        return;
    vec_each (part, &check->closure.modules)
        if ((*part)->link.image && *part != front && (*part)->parent == front)
            judge_part(self, check, front, &matches, *part);
}

/* A build that linked with -L.../stubs often keeps that folder in its search path. */
static void judge_driver_copy(struct judge *self, const struct load_check *check, const struct module *module)
{
    const char *path = module->link.image->path;
    if ((module->rule != RULE_RPATH && module->rule != RULE_RUNPATH) || !strstr(path, "/stubs/"))
        return;
    judgement_add(
        self->judgement, path,
        (struct finding){
            .id = "stub-driver",
            .fault = true,
            .text = arena_printf(self->arena,
                                 "'%s' (found by %s) is a stub for the linker, not a driver: every CUDA "
                                 "call fails with error 34",
                                 path, rule_name(module->rule)),
            .fix = arena_printf(self->arena, "link %s again, without that folder in its rpath",
                                module->parent->name),
            .file = check->path,
            .beyond_install = true});
}

void judge_mixtures(struct judge *self)
{
    vec_each (check, &self->judgement->loads)
        vec_each (module, &(*check)->closure.modules) {
            if (!(*module)->link.image)
                continue;
            if (loader_is_driver(self->order->loader, (*module)->name))
                judge_driver_copy(self, *check, *module);
            else
                judge_parts(self, *check, *module);
        }
}

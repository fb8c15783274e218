#include "plan/diff.h"

#include <string.h>

static bool has_extras_of(const struct package *package, const struct package *other)
{
    vec_each (extra, &other->extras)
        if (!strings_has(&package->extras, *extra))
            return false;
    return true;
}

/* A package that the application carries has no libraries in the prefix, so its files differ too. */
static enum package_fate fate_of(const struct plan *before, const struct plan *after,
                                 const struct package *next)
{
    const struct package *held = before ? plan_find(before, next->name) : NULL;
    if (!held)
        return PACKAGE_ADDED;
    if (!next->sha256 || !text_equal(held->sha256, next->sha256) || !has_extras_of(held, next) ||
        held->headers_only != next->headers_only || held->build_only != next->build_only ||
        plan_carries(before, next->name) != plan_carries(after, next->name))
        return PACKAGE_REPLACED;
    return has_extras_of(next, held) ? PACKAGE_KEPT : PACKAGE_TRIMMED;
}

static bool is_same_carried(const struct carried_list *a, const struct carried_list *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = text_equal(a->items[i].name, b->items[i].name) &&
               text_equal(a->items[i].headers, b->items[i].headers);
    return same;
}

const char *package_change_name(const struct package_change *change)
{
    return change->after ? change->after->name : change->before->name;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(package_change_name(a), package_change_name(b));
}

struct plan_diff plan_diff(struct arena *arena, const struct plan *before, const struct plan *after)
{
    struct plan_diff diff = {0};
    bool same_reasons = true;
    vec_each (package, &after->packages) {
        struct package_change change = {.fate = fate_of(before, after, package),
                                        .before = before ? plan_find(before, package->name) : NULL,
                                        .after = package};
        diff.arriving += change.fate != PACKAGE_KEPT;
        diff.trimmed += change.fate == PACKAGE_TRIMMED;
        same_reasons &= change.before && change.before->requested == package->requested;
        *vec_add(arena, &diff.changes) = change;
    }
    if (before)
        vec_each (package, &before->packages)
            if (!plan_find(after, package->name)) {
                diff.leaving++;
                *vec_add(arena, &diff.changes) =
                    (struct package_change){.fate = PACKAGE_REMOVED, .before = package};
            }
    vec_sort(&diff.changes, by_name);
    diff.same = before && !diff.arriving && !diff.leaving && same_reasons &&
                text_equal(before->cuda, after->cuda) && before->unchecked == after->unchecked &&
                is_same_carried(&before->carried, &after->carried);
    return diff;
}

enum package_fate plan_diff_fate(const struct plan_diff *diff, const char *name)
{
    vec_each (change, &diff->changes)
        if (text_equal(package_change_name(change), name))
            return change->fate;
    return PACKAGE_REMOVED;
}

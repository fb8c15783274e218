#include "prefix/prefix.h"

#include "base/quote.h"
#include "os/files.h"
#include "os/lease.h"
#include "store/abilities.h"

static bool is_own_prefix(struct arena *arena, const char *root)
{
    return os_owned_by_user(path_join(arena, root, RECEIPT_NAME)) ||
           os_owned_by_user(path_join(arena, root, PENDING_NAME));
}

/* A prefix in the home folder is not meant for every project below it, nor one above a
 * repository for that. */
static const char *find_upwards(struct arena *arena, const char *start)
{
    const char *home = os_home(arena);
    for (const char *folder = start;;) {
        const char *root = path_join(arena, folder, DEFAULT_PREFIX), *parent = path_parent(arena, folder);
        if (is_own_prefix(arena, root))
            return root;
        if (text_equal(parent, folder) || os_lstat(path_join(arena, folder, ".git"), NULL) != OS_MISSING ||
            (home && (os_same_file(parent, home) || os_same_file(folder, home))))
            return path_join(arena, start, DEFAULT_PREFIX);
        folder = parent;
    }
}

/* Anyone may have left a prefix in a shared folder such as /tmp. Root's is trusted, as in a container's
 * image, and a mount that gives all files one owner tells nothing. */
static bool is_anothers(struct arena *arena, const char *root)
{
    const char *path = path_join(arena, root, RECEIPT_NAME);
    struct os_stat stat;
    if (os_lstat(path, &stat) == OS_MISSING || os_owned_by_user(path) ||
        (!stat.owner && !os_platform()->windows))
        return false;
    return abilities_try(path_join(arena, root, PREFIX_TEMPORARY)).owners;
}

const char *prefix_locate(struct arena *arena, const char *named, struct error *err)
{
    const char *root = os_absolute(arena, named ? named : ".", err), *link;
    if (root && !named)
        root = os_absolute(arena, find_upwards(arena, root), err);
    if (!root)
        return NULL;
    if (os_stat(root, NULL) == OS_MISSING && (link = os_read_link(arena, root))) {
        error_format(err, ERROR_FAILED, "'%s' is a symlink to '%s', which does not exist", root, link);
        error_advise(err, "make that folder, or remove the symlink");
        return NULL;
    }
    if (!named && is_anothers(arena, root)) {
        error_format(err, ERROR_FAILED, "the prefix '%s' belongs to another user", root);
        error_advise(err, "if you trust it, name it with --prefix");
        return NULL;
    }
    return root;
}

const char *prefix_install_command(struct arena *arena, const char *root)
{
    struct error ignored;
    if (text_equal(root, prefix_locate(arena, os_getenv(arena, "CUDASTRAP_PREFIX"), &ignored)))
        return "cudastrap install";
    quote_fn *quote = os_platform()->windows ? quote_windows : quote_sh;
    return arena_printf(arena, "cudastrap install --prefix %s", quote(arena, path_shown(arena, root)));
}

static int read_finished(struct arena *arena, const char *root, bool whole, struct receipt *receipt,
                         struct error *err)
{
    if (os_lstat(path_join(arena, root, PENDING_NAME), NULL) != OS_MISSING) {
        error_format(err, ERROR_FAILED,
                     "the prefix '%s' is unfinished: a change to it is under way, or was interrupted", root);
        return error_hint(err, "'%s' completes it", prefix_install_command(arena, root));
    }
    const char *path = path_join(arena, root, RECEIPT_NAME);
    if ((whole ? receipt_read(arena, path, receipt, err) : receipt_read_plan(arena, path, receipt, err)) == 0)
        return 0;
    if (err->kind != ERROR_MISSING)
        return -1;
    error_format(err, ERROR_MISSING, "there is no prefix at '%s'", root);
    const char *active = os_getenv(arena, ACTIVE_VARIABLE);
    if (active && os_stat(path_join(arena, active, RECEIPT_NAME), NULL) == OS_FILE)
        return error_hint(err, "'%s' is active in this shell; to use that one, name it with --prefix",
                          active);
    return error_hint(err, "make one with 'cudastrap install', or name another with --prefix");
}

const char *prefix_repair_advice(struct arena *arena, const char *root, const struct receipt *receipt)
{
    if (!receipt->bundle)
        return arena_printf(arena, "'%s%s' repairs the prefix", prefix_install_command(arena, root),
                            plan_build_only(arena, &receipt->plan).count &&
                                    !json_get(receipt->request, "lock")
                                ? " --build-only"
                                : "");
    return arena_printf(arena, "the 'cudastrap bundle' command that made it repairs it, given --output '%s'",
                        root);
}

struct prefix_caveat prefix_caveat(struct arena *arena, const char *root, const struct plan *plan)
{
    struct strings stubbed = plan_build_only(arena, plan), named = {0};
    if (!stubbed.count)
        return (struct prefix_caveat){0};
    vec_each (package, &plan->packages)
        if (package->build_only && package->requested)
            strings_add(arena, &named, package->name);
    return (struct prefix_caveat){
        .text = arena_printf(arena, "%s is only for building: it has link stubs in place of %s",
                             path_shown(arena, root), strings_join(arena, &stubbed, ", ")),
        .fix = arena_printf(arena, "%s %s", prefix_install_command(arena, root),
                            strings_join(arena, named.count ? &named : &stubbed, " "))};
}

void prefix_warn_if_build_only(struct arena *arena, const struct events *events, const char *root,
                               const struct plan *plan)
{
    struct prefix_caveat caveat = prefix_caveat(arena, root, plan);
    if (caveat.text)
        events_say(events, EVENT_WARNING, "%s; to run what needs them, use '%s'", caveat.text, caveat.fix);
}

/* A repository may hold the receipt and ignore the rest. `run` pays only for a look at one file. */
static int require_files(struct arena *arena, const char *root, struct error *err)
{
    struct receipt receipt;
    if (folder_has(arena, root, "version.json"))
        return 0;
    if (read_finished(arena, root, true, &receipt, err) < 0)
        return -1;
    vec_each (package, &receipt.plan.packages)
        vec_each (file, &receipt_contents(&receipt, package)->files)
            if (folder_has(arena, root, file->path))
                return 0;
    if (!receipt.plan.packages.count)
        return 0;
    error_format(err, ERROR_FAILED, "'%s' has a receipt, but none of the files that it lists", root);
    return error_hint(err, "%s", prefix_repair_advice(arena, root, &receipt));
}

int prefix_read_as_is(struct arena *arena, const char *root, struct receipt *receipt, struct error *err)
{
    return read_finished(arena, root, true, receipt, err);
}

int prefix_read(struct arena *arena, const char *root, struct receipt *receipt, struct error *err)
{
    return read_finished(arena, root, true, receipt, err) < 0 ? -1 : require_files(arena, root, err);
}

int prefix_read_plan(struct arena *arena, const char *root, struct receipt *receipt, struct error *err)
{
    return read_finished(arena, root, false, receipt, err) < 0 ? -1 : require_files(arena, root, err);
}

/* Leaves NULL if there is no such file. */
static int read_text(struct arena *arena, const char *path, const char **text, size_t *length,
                     struct error *err)
{
    *text = file_read(arena, path, RECEIPT_LIMIT, length, err);
    return *text || err->kind == ERROR_MISSING ? 0 : -1;
}

static int read_receipt(struct arena *arena, const char *path, const char **text,
                        const struct receipt **result, struct error *err)
{
    size_t length;
    if (read_text(arena, path, text, &length, err) < 0)
        return -1;
    if (!*text)
        return 0;
    struct receipt *receipt = arena_new(arena, struct receipt);
    *result = receipt;
    return receipt_parse(arena, path, *text, length, receipt, err);
}

static bool is_ours(const char *name)
{
    return text_starts(name, PREFIX_LOCK_NAME) || text_match(PREFIX_TEMPORARY ".*.tmp", name);
}

/* What file systems, file managers and git put in a folder that its user thinks of as empty. */
static bool is_placeholder(const char *name)
{
    static const char *const names[] = {"lost+found",  ".DS_Store", "Thumbs.db",
                                        "desktop.ini", ".gitkeep",  ".keep"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal_nocase(name, names[i]))
            return true;
    return false;
}

static int require_empty(struct arena *arena, const char *root, struct error *err)
{
    struct strings names;
    if (os_list(arena, root, &names, err) < 0)
        return -1;
    if (strings_has(&names, RECEIPT_NAME) || strings_has(&names, PENDING_NAME))
        return 0; /* another process is making a prefix here, as prefix_is_stale will tell */
    vec_each (name, &names)
        if (!is_ours(*name) && !is_placeholder(*name)) {
            error_format(err, ERROR_FAILED, "'%s' is not a cudastrap prefix, and is not empty: it holds '%s'",
                         root, *name);
            return error_hint(err, "name a new or empty folder with --prefix");
        }
    return 0;
}

/* The pending receipt is read first, since it may be renamed to the other at any moment. */
static int read_state(struct arena *arena, const char *what, const char *root, struct prefix_state *prefix,
                      struct error *err)
{
    enum os_kind kind = os_stat(root, NULL);
    *prefix = (struct prefix_state){.root = root};
    if (kind == OS_MISSING)
        return 0;
    if (kind != OS_FOLDER)
        return error_fail(err, "the %s '%s' is not a folder", what, root);
    if (read_receipt(arena, path_join(arena, root, PENDING_NAME), &prefix->texts[0], &prefix->pending, err) <
            0 ||
        read_receipt(arena, path_join(arena, root, RECEIPT_NAME), &prefix->texts[1], &prefix->finished, err) <
            0)
        return -1;
    return 0;
}

int prefix_open(struct arena *arena, const char *root, struct prefix_state *prefix, struct error *err)
{
    if (read_state(arena, "prefix", root, prefix, err) < 0)
        return -1;
    if (!prefix_current(prefix))
        return os_stat(root, NULL) == OS_MISSING ? 0 : require_empty(arena, root, err);
    if (!prefix_current(prefix)->bundle)
        return 0;
    error_format(err, ERROR_FAILED, "'%s' is a bundle, not a prefix", root);
    return error_hint(err, "'cudastrap bundle' changes or repairs it");
}

int prefix_open_bundle(struct arena *arena, const char *root, struct prefix_state *prefix, struct error *err)
{
    if (read_state(arena, "output", root, prefix, err) < 0)
        return -1;
    if (!prefix_current(prefix) || prefix_current(prefix)->bundle)
        return 0;
    error_format(err, ERROR_FAILED, "'%s' is a prefix, and a bundle would replace it", root);
    return error_hint(err, "name another folder with --output");
}

const struct receipt *prefix_current(const struct prefix_state *prefix)
{
    return prefix->pending ? prefix->pending : prefix->finished;
}

int prefix_lock(struct arena *arena, const char *root, const struct events *events, struct error *err)
{
    if (folder_make(root, err) < 0 ||
        lock_or_lease(arena, path_join(arena, root, PREFIX_LOCK_NAME), "the prefix", events, err) < 0)
        return error_wrap(err, "cannot change the prefix '%s'", root);
    return 0;
}

bool prefix_is_stale(const struct prefix_state *prefix)
{
    static const char *const names[] = {PENDING_NAME, RECEIPT_NAME};
    struct arena arena = {0};
    struct error ignored;
    bool stale = false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text;
        read_text(&arena, path_join(&arena, prefix->root, names[i]), &text, NULL, &ignored);
        stale |= !text_equal(text, prefix->texts[i]);
    }
    arena_free(&arena);
    return stale;
}

bool prefix_has_temporaries(struct arena *arena, const char *root)
{
    struct strings names = folder_names(arena, root);
    vec_each (name, &names)
        if (is_ours(*name) && !text_equal(*name, PREFIX_LOCK_NAME))
            return true;
    return false;
}

void prefix_drop_lock(struct arena *arena, const char *root)
{
    struct error ignored;
    os_remove(path_join(arena, root, PREFIX_LOCK_NAME), &ignored);
}

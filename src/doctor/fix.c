/* Commands that change which copy wins. None deletes anything. */
#include "base/quote.h"
#include "doctor/checks.h"
#include "judge/command.h"
#include "os/files.h"
#include "os/shell.h"
#include "prefix/receipt.h"

static bool on_windows(void)
{
    return os_platform()->windows;
}

const char *fix_word(const struct doctor *doctor, const char *text)
{
    return command_word(doctor->arena, text);
}

const char *fix_set(const struct doctor *doctor, const char *variable, const char *path)
{
    return command_set(doctor->arena, variable, path);
}

const char *fix_prepend(const struct doctor *doctor, const char *folder)
{
    return command_prepend(doctor->arena, command_path_variable(), folder);
}

const char *fix_drop(const struct doctor *doctor, const char *name, const char *keep)
{
    struct strings kept = {0};
    vec_each (folder, &doctor->loader.path) {
        const char *path = path_join(doctor->arena, *folder, name);
        if (os_stat(path, NULL) != OS_FILE || (keep && os_same_file(path, keep)))
            strings_add(doctor->arena, &kept, *folder);
    }
    return fix_set(doctor, command_path_variable(), command_folders(doctor->arena, &kept));
}

/* cmd cannot evaluate what a program prints, and a policy may forbid batch files, so it gets a new prompt. */
static const char *activate(const struct doctor *doctor, const char *options)
{
    if (os_shell() == OS_CMD)
        return arena_printf(doctor->arena, "cudastrap run%s -- cmd", options);
    return arena_printf(doctor->arena,
                        on_windows() ? "cudastrap env --shell powershell%s | Out-String | Invoke-Expression"
                                     : "eval \"$(cudastrap env --shell sh%s)\"",
                        options);
}

/* The folder of the subject is the one place where every loader looks, on any machine. */
static const char *copy_beside_subject(const struct doctor *doctor, const char *path)
{
    struct arena *arena = doctor->arena;
    const char *from = fix_word(doctor, path_parent(arena, path));
    const char *to = fix_word(doctor, path_parent(arena, doctor->subject));
    return arena_printf(arena, on_windows() ? "robocopy %s %s *.dll /XC /XN /XO" : "cp -n %s/*.dll %s", from,
                        to);
}

const char *fix_reach(const struct doctor *doctor, const struct cuda_file *file)
{
    struct arena *arena = doctor->arena;
    const struct place *place = file->installation->place;
    bool beside = doctor->loader.foreign || (doctor->loader.python_order && !file->library->late);
    if (beside && doctor->loader.platform->windows)
        return copy_beside_subject(doctor, file->path);
    if (place->kind == PLACE_PREFIX)
        return activate(doctor, arena_printf(arena, " --prefix %s", fix_word(doctor, place->root)));
    /* The file's own imports are likely to lie in the environment's other folders. */
    struct strings folders = {0};
    vec_each (other, &file->installation->files)
        if (*other == file || place->kind == PLACE_PYTHON)
            strings_add_once(arena, &folders, path_parent(arena, (*other)->path));
    return fix_prepend(doctor, command_folders(doctor->arena, &folders));
}

const char *fix_launch(const struct doctor *doctor, const char *name)
{
    struct arena *arena = doctor->arena;
    if (!doctor->subject || doctor->loader.foreign)
        return NULL;
    const char *folder = path_parent(arena, doctor->subject);
    if (!folder_has(arena, folder, BUNDLE_LAUNCHER) ||
        !folder_has(arena, folder, path_join(arena, "lib", name)))
        return NULL;
    return arena_printf(arena, "%s %s", fix_word(doctor, path_join(arena, folder, BUNDLE_LAUNCHER)),
                        fix_word(doctor, doctor->subject));
}

/* ldconfig would link to a file that was only renamed, so it goes one folder down. */
static const char *move_away(const struct doctor *doctor, const struct copy *copy)
{
    struct arena *arena = doctor->arena;
    const char *path = copy->image->path;
    if (on_windows())
        return arena_printf(arena,
                            os_shell() == OS_CMD ? "move %s %s" : "Move-Item -LiteralPath %s -Destination %s",
                            fix_word(doctor, path), fix_word(doctor, arena_printf(arena, "%s.off", path)));
    struct error ignored;
    const char *real = os_absolute(arena, path, &ignored), *folder = path_parent(arena, path);
    const char *file = real && text_equal(path_parent(arena, real), folder) ? real : path;
    const char *to = fix_word(doctor, path_join(arena, folder, "off"));
    const char *sudo = os_owned_by_user(folder) ? "" : "sudo ";
    const char *move =
        arena_printf(arena, "%smkdir -p %s && %smv %s %s", sudo, to, sudo, fix_word(doctor, file), to);
    return copy->rule == RULE_CACHE ? command_both(doctor->arena, move, "sudo ldconfig") : move;
}

const char *fix_remove(const struct doctor *doctor, const struct copies *copies)
{
    const struct copy *winner = copies_winner(copies);
    const char *path = winner->image->path;
    if (winner->rule == RULE_LD_LIBRARY_PATH || winner->rule == RULE_PATH) {
        const struct copy *last = &copies->items[copies->count - 1];
        bool keep = last != winner && !doctor_is_stub(doctor, last->image->path);
        return fix_drop(doctor, path_name(path), keep ? last->image->path : NULL);
    }
    return move_away(doctor, winner);
}

static bool is_linked_to(const struct copies *copies, const char *path)
{
    vec_each (copy, copies)
        if (copy->rule == RULE_RUNPATH && os_same_file(copy->image->path, path))
            return true;
    return false;
}

const char *fix_prefer(const struct doctor *doctor, const char *good, const struct copies *copies)
{
    const struct copy *winner = copies_winner(copies);
    const char *prepend = fix_prepend(doctor, path_parent(doctor->arena, good));
    if (doctor->loader.platform->windows &&
        (doctor->loader.foreign || (doctor->loader.python_order && winner->rule != RULE_PATH)))
        return command_both(doctor->arena, move_away(doctor, winner), copy_beside_subject(doctor, good));
    if (doctor->loader.platform->windows)
        return winner->rule == RULE_PATH ? prepend
                                         : command_both(doctor->arena, move_away(doctor, winner), prepend);
    if (winner->rule == RULE_NAMED || winner->rule == RULE_RPATH)
        return command_prepend(doctor->arena, "LD_PRELOAD", good);
    if (winner->rule == RULE_LD_LIBRARY_PATH && is_linked_to(copies, good))
        return fix_drop(doctor, path_name(winner->image->path), good);
    return prepend;
}

/* A prefix holds one release, and the nearest may have another, or be the very thing at fault. */
static const char *prefix_option(const struct doctor *doctor, const char *release)
{
    struct version wanted = version_of(release);
    vec_each (each, &doctor->inventory.installations) {
        struct version held = version_of((*each)->cuda);
        if ((*each)->place->kind == PLACE_PREFIX && !(release && version_starts(&held, &wanted)))
            return arena_printf(doctor->arena, " --prefix .cuda-%s", release ? release : "new");
    }
    return "";
}

const char *fix_install(const struct doctor *doctor, const char *what, const struct version *cuda)
{
    struct arena *arena = doctor->arena;
    const char *release = cuda->count ? version_text(arena, cuda, MIN_OF(cuda->count, 2U)) : NULL;
    const char *prefix = prefix_option(doctor, release);
    struct buf command = {0};
    buf_puts(&command, "cudastrap install");
    if (*what)
        buf_printf(&command, " %s", quote_is_plain(what) ? what : fix_word(doctor, what));
    if (release)
        buf_printf(&command, " --cuda %s", release);
    if (doctor->loader.foreign)
        buf_printf(&command, " --platform %s", doctor->loader.platform->name);
    buf_puts(&command, prefix);
    const char *install = buf_finish(&command, arena);
    return doctor->loader.foreign ? install : command_both(doctor->arena, install, activate(doctor, prefix));
}

const char *fix_install_for(const struct doctor *doctor, const struct cuda_major *major)
{
    return fix_install(doctor, arena_printf(doctor->arena, "--for=%s", doctor->application),
                       &(struct version){.parts = {major ? major->number : 0}, .count = major != NULL});
}

/* PyTorch finds its wheels by DT_RPATH, and others load them by path, so no prefix takes a wheel's place. */
const char *fix_other_release(const struct doctor *doctor, const struct cuda_file *file,
                              const struct version *release)
{
    struct arena *arena = doctor->arena;
    if (!file->project)
        return fix_install(doctor, file->variant->name, release);
    return command_reinstall(arena, file->installation->place->root,
                             arena_printf(arena, "%s==%s.*", file->project, version_text(arena, release, 2)));
}

const char *fix_reinstall_wheel(const struct doctor *doctor, const struct lost_file *lost)
{
    return command_reinstall(doctor->arena, lost->place->root,
                             arena_printf(doctor->arena, "%s==%s", lost->project, lost->version));
}

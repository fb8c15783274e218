/* What an application requires beyond its links: the names that it opens, and the files of a whole folder. */
#include "doctor/checks.h"

#include "app/load_check.h"
#include "hook/install.h"
#include "prefix/receipt.h"

static bool read_application(struct doctor *doctor, const char *path, struct application *application)
{
    static const struct events silent;
    struct app_scan search = {.arena = doctor->arena,
                              .catalog = doctor->loader.catalog,
                              .events = &silent,
                              .receipt_name = RECEIPT_NAME};
    struct error ignored; /* the doctor has read that path already, and has said what there is to say */
    return application_read(&search, path, doctor->loader.platform, application, &ignored) == 0 &&
           application->platform == doctor->loader.platform;
}

void open_named_libraries(struct doctor *doctor, struct closure *closure)
{
    struct application application;
    if (!read_application(doctor, doctor->subject, &application))
        return;
    for (size_t i = 0, linked = closure->modules.count; i < linked; i++)
        if (closure->modules.items[i]->link.image)
            load_check_open(&application, closure, closure->modules.items[i]);
}

static void turn_to(struct doctor *doctor, const struct load_check *check)
{
    doctor->subject = check->binary->path;
    doctor->major = major_asked_for(doctor, &check->closure);
}

static void report_warnings(struct doctor *doctor, const struct load_check *check)
{
    size_t first = doctor->findings.count;
    turn_to(doctor, check);
    vec_each (unresolved, &check->warnings)
        report_unresolved(doctor, unresolved);
    for (size_t i = first; i < doctor->findings.count; i++)
        doctor->findings.items[i].fault = false;
}

/* `doctor /usr/local/cuda` is about that toolkit's libraries, and not about whether its profilers load. */
static bool is_toolkit(struct arena *arena, const char *folder)
{
    return os_stat(path_join(arena, folder, "include/cuda.h"), NULL) == OS_FILE ||
           os_stat(path_join(arena, folder, "version.json"), NULL) == OS_FILE;
}

static void follow_hook(struct doctor *doctor, const char *folder, const char *prefix)
{
    struct receipt receipt;
    struct error ignored;
    if (hook_leads_to(doctor->arena, folder, prefix) &&
        receipt_read_plan(doctor->arena, path_join(doctor->arena, prefix, RECEIPT_NAME), &receipt,
                          &ignored) == 0)
        loader_prepend(&doctor->loader, path_join(doctor->arena, prefix, receipt_library_folder(&receipt)));
}

void check_application(struct doctor *doctor, const char *folder, const char *prefix)
{
    struct application *application = arena_new(doctor->arena, struct application);
    if (is_toolkit(doctor->arena, folder) || !read_application(doctor, folder, application))
        return;
    vec_each (binary, &application->binaries)
        if (binary->matches.count)
            inventory_file(&doctor->inventory, binary->path);
    follow_hook(doctor, folder, prefix);
    struct load_checks checks = load_check_all(application, &doctor->loader);
    doctor->application = folder;
    vec_each (check, &checks) {
        turn_to(doctor, check);
        check_closure(doctor, &check->closure);
    }
    vec_each (check, &checks)
        report_warnings(doctor, check);
    doctor->subject = NULL;
    doctor->major = NULL;
}

/* The judge's findings on an application, with what the machine's other copies of CUDA add to them. */
#include "doctor/checks.h"

#include "hook/install.h"
#include "prefix/receipt.h"

static void follow_hook(struct doctor *doctor, const char *folder, const char *prefix)
{
    struct receipt receipt;
    struct error ignored;
    if (hook_leads_to(doctor->arena, folder, prefix) &&
        receipt_read_plan(doctor->arena, path_join(doctor->arena, prefix, RECEIPT_NAME), &receipt,
                          &ignored) == 0)
        loader_prepend(&doctor->loader, path_join(doctor->arena, prefix, receipt_library_folder(&receipt)));
}

static struct version release_of(void *doctor, const char *path)
{
    const struct cuda_file *file = inventory_file(&((struct doctor *)doctor)->inventory, path);
    return file ? release_for_late(doctor, file) : (struct version){0};
}

static void turn_to(struct doctor *doctor, const struct load_check *check)
{
    doctor->subject = check->path;
    doctor->major = major_asked_for(doctor, &check->closure);
}

/* The judge has weighed the import; the inventory knows whether a better copy is at hand. */
static void advise_on(struct doctor *doctor, const struct finding *finding)
{
    size_t next = doctor->findings.count;
    vec_each (check, &doctor->judgement.loads)
        if (text_equal((*check)->path, finding->file))
            turn_to(doctor, *check);
    report_unresolved(doctor, finding->cause);
    if (next < doctor->findings.count)
        doctor->findings.items[next].fault = finding->fault;
}

/* On these the inventory has had its say, and it knows each copy's version and this system's commands. */
static bool is_said_better(const struct doctor *doctor, size_t own_count, const struct finding *finding)
{
    const char *id = text_equal(finding->id, "shadowed-copy") ? "shadowed-wheel" : finding->id;
    bool by_version = id != finding->id || text_equal(id, "old-driver") || text_equal(id, "unsupported-gpu");
    for (size_t i = 0; by_version && i < own_count; i++)
        if (text_equal(doctor->findings.items[i].id, id))
            return true;
    return false;
}

void check_application(struct doctor *doctor, const struct application *application, const char *prefix)
{
    const char *subject = doctor->subject;
    vec_each (binary, &application->binaries)
        if (binary->matches.count)
            inventory_file(&doctor->inventory, binary->path);
    follow_hook(doctor, application->path, prefix);
    doctor->application = subject ? NULL : application->path;
    doctor->judgement = judge_application(&(struct judge_order){.application = application,
                                                                .loader = &doctor->loader,
                                                                .target = &doctor->host.target,
                                                                .release_of = release_of,
                                                                .context = doctor});
    vec_each (check, &doctor->judgement.loads) {
        turn_to(doctor, *check);
        check_closure(doctor, &(*check)->closure);
    }
    size_t own_count = doctor->findings.count;
    vec_each (finding, &doctor->judgement.findings) {
        if (finding->cause)
            advise_on(doctor, finding);
        else if (!is_said_better(doctor, own_count, finding))
            *vec_add(doctor->arena, &doctor->findings) = *finding;
    }
    doctor->subject = subject;
}

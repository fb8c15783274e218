/* The judge's findings on an application, with what the machine's other copies of CUDA add to them. */
#include "doctor/checks.h"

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
    if (finding->by_install && doctor->application)
        doctor->major = finding->major;
    report_unresolved(doctor, finding->cause);
    if (next == doctor->findings.count)
        return;
    struct finding *advised = &doctor->findings.items[next];
    advised->fault = finding->fault;
    if (finding->beyond_install && text_starts(advised->fix, "cudastrap install"))
        advised->fix = finding->fix;
}

static const struct finding *first_of(const struct findings *findings, const char *id)
{
    vec_each (finding, findings)
        if (text_equal(finding->id, id))
            return finding;
    return NULL;
}

/* The application's faults are for the judge to find, so that every command finds the same. Returns the
 * doctor's own findings of the judge's kinds, which are then of use only for their fixes. What else is wrong
 * around the application, such as a stale CUDA_HOME, is left as a warning. The driver's findings stay as they
 * are. */
static struct findings withdraw_findings(struct doctor *doctor)
{
    struct findings kept = {0}, withdrawn = {0};
    vec_each (finding, &doctor->findings) {
        bool of_driver = (size_t)(finding - doctor->findings.items) < doctor->driver_findings;
        bool judged = text_equal(finding->id, "old-driver") || text_equal(finding->id, "unsupported-gpu") ||
                      (finding->fault && first_of(&doctor->judgement.findings, finding->id) &&
                       text_equal(finding->id, "mixed-parts"));
        finding->fault &= of_driver;
        *vec_add(doctor->arena, judged ? &withdrawn : &kept) = *finding;
    }
    doctor->findings = kept;
    return withdrawn;
}

/* Gives a finding this system's command, where there is one. */
static void adopt(struct doctor *doctor, struct finding finding, const struct findings *withdrawn)
{
    if (text_equal(finding.id, "shadowed-copy") && first_of(&doctor->findings, "shadowed-wheel"))
        return;
    /* The doctor tells of this machine's driver in more detail, and of the one that a single file gets. */
    if (text_equal(finding.id, "broken-driver") ||
        (text_equal(finding.id, "stub-driver") && !doctor->application && !doctor->stated))
        return;
    const struct finding *own = first_of(withdrawn, finding.id);
    /* No install takes the place of a wheel's library. */
    bool of_wheel = finding.file && site_packages_of(doctor->arena, finding.file);
    if (own && finding.fix && !doctor->stated && (!of_wheel || text_equal(finding.id, "old-driver")))
        finding.fix = own->fix;
    if (finding.by_install && doctor->application) /* this shell must also find the prefix */
        finding.fix = fix_install_for(doctor, finding.major);
    *vec_add(doctor->arena, &doctor->findings) = finding;
}

void check_application(struct doctor *doctor, const struct application *application)
{
    const char *subject = doctor->subject;
    vec_each (binary, &application->binaries)
        if (binary->matches.count)
            inventory_file(&doctor->inventory, binary->path);
    doctor->application = subject ? NULL : application->path;
    doctor->judgement = judge_application(&(struct judge_order){.application = application,
                                                                .loader = &doctor->loader,
                                                                .target = &doctor->host.target,
                                                                .inventory = &doctor->inventory});
    vec_each (check, &doctor->judgement.loads) {
        turn_to(doctor, *check);
        check_closure(doctor, &(*check)->closure);
    }
    struct findings withdrawn = withdraw_findings(doctor);
    vec_each (finding, &doctor->judgement.findings) {
        if (finding->cause)
            advise_on(doctor, finding);
        else
            adopt(doctor, *finding, &withdrawn);
    }
    doctor->subject = subject;
}

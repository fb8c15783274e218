/* Whether a component keeps the file that it has, and else which source gives it one. */
#include "resolve/internal.h"

/* ---- Sources ---- */

static bool wants_static(const struct job *job)
{
    return job->is_static && job->kind != RECOMMENDS;
}

static struct strings extras_of(const struct expander *self, const struct job *job,
                                const struct component *component)
{
    const struct package *installed = solver_installed(self->solver, job->name);
    struct strings extras = {0};
    if (installed)
        vec_each (extra, &installed->extras)
            strings_add(self->arena, &extras, *extra);
    vec_each (requirement, &self->solver->requirements)
        if (text_equal(requirement->name, job->name) && requirement_extra(requirement))
            strings_add_once(self->arena, &extras, requirement_extra(requirement));
    if (wants_static(job) && component->libraries.count && !component->always_static &&
        !component->shared_only)
        strings_add_once(self->arena, &extras, STATIC_EXTRA);
    strings_sort(&extras);
    return extras;
}

static int read_release(struct expander *self, struct error *err)
{
    struct releases releases;
    struct release *release = self->release;
    if (releases_list(self->solver, &release->version, &releases, err) == 0) {
        *release = releases.items[releases.count - 1];
        if (release->kind != RELEASE_UNREAD)
            return 0;
        error_format(err, ERROR_UNFIT, "%s has no CUDA %s", index_describe(self->solver->index),
                     release->label);
        return -1;
    }
    /* A prefix may have been made from archives of a release that has no wheels. */
    vec_each (package, &self->solver->installed->packages)
        if (err->kind == ERROR_UNFIT && package->source == SOURCE_ARCHIVE)
            release->kind = RELEASE_ARCHIVES;
    return release->kind == RELEASE_ARCHIVES ? 0 : -1;
}

/* If there is no archive either, the error stays the wheel's, as that is what was wanted. */
static int fall_back_to_archive(const struct file_query *query, struct selected_file *selected,
                                struct error *err)
{
    struct error of_wheel = *err;
    if (select_archive(query, selected, err) == 0)
        return 0;
    selected->lacks_wheel = err->kind == ERROR_UNFIT; /* an unreachable server is not asked again */
    if (!selected->lacks_wheel)
        error_advise(&of_wheel, "an archive might do, but none could be had: %s", error_cause(err));
    error_format(err, ERROR_UNFIT, "%s%s", of_wheel.message,
                 selected->lacks_wheel ? ", nor is there an archive" : "");
    err->code = of_wheel.code;
    return error_hint(err, "%s", of_wheel.hint);
}

int select_from(struct expander *self, struct file_query query, enum source_choice source,
                struct selected_file *selected, struct error *err)
{
    bool toolkit = query.component->toolkit;
    query.target = query_target(self->solver->query);
    if (self->release->kind == RELEASE_UNREAD && toolkit && read_release(self, err) < 0)
        return -1;
    self->result->plan.unchecked |= self->release->kind == RELEASE_LOOSE && toolkit;
    if (source == CHOOSE_ARCHIVES ||
        (source == CHOOSE_AUTO && self->release->kind == RELEASE_ARCHIVES && toolkit))
        return select_archive(&query, selected, err);
    if (select_wheel(&query, selected, err) == 0)
        return 0;
    selected->lacks_wheel &= source == CHOOSE_AUTO;
    if (selected->lacks_wheel && (self->use_archives || self->solver->redist->folder))
        return fall_back_to_archive(&query, selected, err);
    return -1;
}

/* Many networks let wheels through, and not archives. */
static void suggest_wheel_major(const struct solver *solver, const char *name, struct error *err)
{
    const char *so_far = arena_copy(solver->arena, err->hint);
    vec_each (major, &solver->catalog->majors) {
        const struct component *component = catalog_component(major, name);
        if (component && !component->wheel_lacks)
            error_advise(err, "%s%s--cuda %u has %s as a wheel", so_far, *so_far ? "; " : "", major->number,
                         name);
    }
}

/* `why` says what the wheel lacks. */
static int require_archive(struct expander *self, const struct job *job, const struct file_query *query,
                           const char *why, struct selected_file *selected, struct error *err)
{
    if (job->root->source == CHOOSE_WHEELS) {
        error_format(err, ERROR_UNFIT, "%s", why);
        return error_hint(err, "give --source auto in place of wheel, so that NVIDIA's archive is used");
    }
    if (select_from(self, *query, CHOOSE_ARCHIVES, selected, err) == 0)
        return 0;
    if (query->component->wheel_lacks && !self->solver->installed)
        suggest_wheel_major(self->solver, query->component->name, err);
    return error_wrap(err, "%s, so its archive is needed", why);
}

/* ---- Keeping what is installed ---- */

/* The first requirement that rules out a package's version, or NULL. */
static const struct requirement *unmet_by(const struct expander *self, const struct package *package)
{
    struct version version = version_of(package->version);
    vec_each (requirement, &self->solver->requirements)
        if (text_equal(requirement->name, package->name) &&
            !requirement_allows(requirement, self->release->major, &version))
            return requirement;
    return NULL;
}

static bool is_named_now(const struct solver *solver, const char *name)
{
    vec_each (requirement, &solver->requirements)
        if (requirement->is_named && text_equal(requirement->name, name))
            return true;
    return false;
}

/* Whether an upgrade may leave the package as it is, when the source has nothing newer. */
static bool still_fits(const struct expander *self, const struct package *installed,
                       const struct component *component)
{
    const struct solver *solver = self->solver;
    const struct component *variant = plan_variant(solver->catalog, solver->installed, installed);
    struct target target = query_target(solver->query);
    struct error ignored;
    if (component->toolkit && !text_equal(self->release->label, solver->installed->cuda))
        return false;
    struct version version = version_of(installed->version);
    return variant && !unmet_by(self, installed) &&
           compat_kernel(self->arena, variant, &version, &target, &ignored) == 0 &&
           compat_package(self->arena, variant, installed, &target, &ignored) == 0;
}

int choose_package(struct expander *self, const struct job *job, struct file_query query,
                   struct selected_file *selected, struct error *err)
{
    const struct solver *solver = self->solver;
    const struct package *installed = solver_installed(solver, job->name);
    struct strings extras = extras_of(self, job, query.component);
    const char *wheel_lacks = strings_has(&extras, STATIC_EXTRA) ? "its wheel holds no static libraries"
                                                                 : query.component->wheel_lacks;

    /* The version stays unless the intent moves it, or an application has come to need another. */
    const struct requirement *unmet = installed ? unmet_by(self, installed) : NULL;
    bool stays = installed && (solver->intent == INTENT_KEEP ||
                               (solver->intent == INTENT_MOVE && !query.component->toolkit));
    if (stays && unmet && unmet->is_new) {
        error_format(err, ERROR_FAILED, "'%s' differs from %s %s, which is there already", unmet->text,
                     installed->name, installed->version);
        return error_hint(err, "add --upgrade to let those versions change");
    }
    stays &= !unmet;

    /* The file stays too, unless a wheel has to become an archive or the reverse. A remembered --source does
     * not count for a dependency, whose file may be there for another component's sake. */
    enum source_choice source = wheel_lacks ? CHOOSE_ARCHIVES : job->root->source;
    bool other_source = installed && (wheel_lacks || job->root->is_new || !job->needed_by) &&
                        !source_choice_allows(source, installed->source);
    bool wheel_demanded = wheel_lacks && job->root->is_new && job->root->source == CHOOSE_WHEELS;
    bool file_will_do = !other_source && !wheel_demanded; /* require_archive refuses the latter */
    if (stays && file_will_do) {
        selected->package = *installed;
        selected->package.extras = extras;
        return 0;
    }

    bool upgrading = installed && solver->intent == INTENT_UPGRADE;
    query.keep = version_of(stays ? installed->version : NULL);
    if (upgrading && !unmet && !is_named_now(solver, job->name))
        query.same_names = plan_variant(solver->catalog, solver->installed, installed);
    int status = wheel_lacks ? require_archive(self, job, &query, wheel_lacks, selected, err)
                             : select_from(self, query, source, selected, err);

    /* A mirror that lags has no wheel of what is installed, or only an older one. */
    bool lags = status < 0
                    ? err->kind == ERROR_UNFIT
                    : upgrading && version_text_compare(selected->package.version, installed->version) < 0;
    if (upgrading && lags && file_will_do && still_fits(self, installed, query.component)) {
        *selected = (struct selected_file){.package = *installed, .limit = "the source has nothing newer"};
        status = 0;
    }
    selected->package.extras = extras;
    return status;
}

/* cudart's wheel has had its static libraries only since 12.9. If they are needed, and the version that was
 * chosen is older, the archive takes the wheel's place. */
int make_linkable(struct expander *self, const struct job *job, struct file_query query,
                  struct package *package, struct selected_file *selected, struct error *err)
{
    query.keep = version_of(package->version);
    if (!(job->kind == DEPENDS_STATICALLY || wants_static(job)) || package->source != SOURCE_WHEEL ||
        version_compare(&query.keep, &query.component->static_in_wheel_since) >= 0)
        return 0;
    const char *why = arena_printf(self->arena, "the wheel of %s %s holds no static libraries", package->name,
                                   package->version);
    if (require_archive(self, job, &query, why, selected, err) < 0)
        return -1;
    selected->package.extras = package->extras;
    selected->package.requested = package->requested;
    *package = selected->package;
    return 0;
}

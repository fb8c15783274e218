/* bundle. A prefix gives whatever the command line leaves open: the components, the release and the
 * platform. */
#include "archive/pack.h"
#include "bundle/archive.h"
#include "bundle/scratch.h"
#include "ops/internal.h"
#include "os/files.h"

struct bundler {
    const struct session *session;
    const struct bundle_order *order;
    const char *output; /* absolute */

    struct bundle_archive archive;
    struct bundle bundle;
};

static int check_output(struct bundler *self, struct error *err)
{
    static const char *const other_archives[] = {"*.tar.*", "*.txz", "*.tbz2", "*.7z", "*.rar"};
    const char *output = self->order->output;
    if (!(self->output = os_absolute(self->session->arena, output, err)))
        return -1;
    if (os_stat(self->output, NULL) == OS_FOLDER)
        return 0;
    if (pack_can_write(output)) {
        self->archive = (struct bundle_archive){.arena = self->session->arena, .path = self->output};
        self->bundle.archive = &self->archive;
        return bundle_archive_check(&self->archive, err);
    }
    for (size_t i = 0; i < COUNT_OF(other_archives); i++)
        if (text_match_nocase(other_archives[i], path_name(output))) {
            error_format(err, ERROR_USAGE, "cannot write an archive like '%s'", output);
            return error_hint(err, "end the name in .zip, .tar, .tar.gz or .tgz, or name a folder");
        }
    return 0;
}

/* The default prefix need not exist; one that was named must. */
static int read_prefix(struct bundler *self, struct error *err)
{
    struct receipt *receipt = arena_new(self->session->arena, struct receipt);
    if (prefix_read(self->session->arena, self->order->root, receipt, err) < 0)
        return err->kind == ERROR_MISSING && !self->order->prefix_named ? 0 : -1;
    if (receipt->bundle)
        return error_fail(err, "'%s' is a bundle, and a bundle is made from a prefix", self->order->root);
    if (!self->order->spec.applications.count && !self->order->spec.locked)
        ops_warn_of_inner(self->session, self->order->root, "bundle", "");
    self->bundle.prefix = receipt->plan.packages.count ? receipt : NULL;
    return 0;
}

/* NVIDIA's libraries are left out: the manifests give their range, and an earlier bundle's may lie there. */
static void read_gpu_code(struct bundle *bundle, const struct applications *applications)
{
    bundle->saw_application = applications->count > 0;
    vec_each (application, applications)
        vec_each (binary, &application->binaries) {
            if (!binary->has_gpu_code || binary->matches.count)
                continue;
            struct fatbin code = app_binary_code(bundle->arena, binary);
            if (code.shapes.count || code.unread)
                *vec_add(bundle->arena, &bundle->code) =
                    (struct bundle_code){.name = path_name(binary->path), .code = code};
        }
}

/* ---- The plan ---- */

/* Asks for the libraries that the prefix was asked for. With `pinned`, those outside the toolkit keep their
 * versions; the release fixes the others'. */
static void request_libraries_of(const struct session *session, const struct plan *plan, bool pinned,
                                 struct request *request)
{
    vec_each (package, &plan->packages) {
        const struct component *variant = plan_variant(session->catalog, plan, package);
        if (!package->requested || !variant || !variant->libraries.count)
            continue;
        struct version version = version_of(pinned && !variant->toolkit ? package->version : NULL);
        *vec_add(session->arena, &request->components) =
            requirement_pin(session->arena, session->catalog, package->name, &version);
    }
}

static bool allows_release(const struct session *session, const struct request *request,
                           const struct plan *plan)
{
    struct version release = version_of(plan->cuda);
    const struct cuda_major *major = plan_major(session->catalog, plan);
    vec_each (application, &request->applications)
        if (application->releases.pin.name ||
            (application->releases.range && !range_holds(application->releases.range, &release)))
            return false;
    return major && request_allows_major(request, major) && version_starts(&release, &request->cuda) &&
           !target_is_known(&request->machine);
}

static int plan_from_request(struct bundler *self, struct request given, const struct platform *platform,
                             struct plan *plan, struct error *err)
{
    const struct session *session = self->session;
    const struct plan *held = self->bundle.prefix ? &self->bundle.prefix->plan : NULL;
    bool same_release = held && allows_release(session, &given, held);
    bool same_files = same_release && platform == held->platform && !given.machine.glibc.count;
    if (same_files && request_is_empty(&given)) {
        *plan = *held;
        return 0;
    }
    if (held && request_is_empty(&given))
        request_libraries_of(session, held, same_release, &given);
    if (same_release && !same_files)
        given.cuda = version_of(held->cuda);

    struct request *request = arena_new(session->arena, struct request);
    *request = request_merge(session->arena, &(struct request){0}, &given, false);
    self->bundle.named = request_requirements(session->arena, request);
    struct query query = {.request = request, .platform = platform, .installed = same_files ? held : NULL};
    if (!same_files && require_release(session->arena, request, err) < 0)
        return -1;
    return resolve(session->sources, session->events, &query, plan, err);
}

static int make_plan(struct bundler *self, const struct wanted *wanted, struct plan *plan, struct error *err)
{
    const struct session *session = self->session;
    const struct platform *platform = wanted->platform;
    const char *path = self->order->spec.locked;
    if (!platform)
        platform = self->bundle.prefix ? self->bundle.prefix->plan.platform : os_platform();
    if (!path)
        return plan_from_request(self, wanted->request, platform, plan, err);

    struct lock lock;
    const struct plan *locked;
    if (lock_read(session->arena, session->catalog, path, &lock, err) < 0 ||
        !(locked = locked_plan(session, &lock, path, platform, NULL, err)))
        return -1;
    *plan = *locked;
    return 0;
}

/* A machine that only builds may still make the bundle. What a lock pins of such a package is its headers. */
static void take_real_libraries(const struct bundler *self, struct plan *plan)
{
    const struct session *session = self->session;
    const char *locked = self->order->spec.locked;
    const struct plan *source = locked || !self->bundle.prefix ? plan : &self->bundle.prefix->plan;
    if (plan_build_only(session->arena, source).count)
        events_say(session->events, EVENT_NOTE,
                   "%s is only for building, so the bundle's libraries are fetched",
                   locked ? locked : path_shown(session->arena, self->order->root));
    *plan = plan_copy(session->arena, plan);
    vec_each (package, &plan->packages)
        if (package->build_only) {
            package->build_only = false;
            package->pinned = (struct parts_digest){0};
        }
}

/* ---- The files ---- */

static int write_files(struct bundler *self, const struct plan *plan, const struct store *store,
                       struct receipt *receipt, struct error *err)
{
    struct arena *arena = self->session->arena;
    struct folder_kind kind = bundle_kind(&self->bundle);
    /* An archive needs only room in its folder, and leave to write there. */
    struct prefix_state state = {.root = path_parent(arena, self->output)};
    struct apply_order order = {.sources = self->session->sources,
                                .store = store,
                                .state = &state,
                                .kind = &kind,
                                .plan = plan,
                                .repair = true,
                                .depth = INSPECT_QUICKLY};
    struct applied applied;
    if ((!self->bundle.archive && prefix_open_bundle(arena, self->output, &state, err) < 0) ||
        prefix_apply(&order, &applied, err) < 0)
        return -1;
    *receipt = applied.receipt;
    return 0;
}

/* With no cache the downloads go to a temporary folder. In the output, a kill would leave them to be shipped.
 */
static int write_bundle(struct bundler *self, const struct plan *plan, struct receipt *receipt,
                        struct error *err)
{
    const struct session *session = self->session;
    if (session->store)
        return write_files(self, plan, session->store, receipt, err);
    struct arena held = {0};
    struct store store;
    const char *scratch = bundle_scratch(&held, err);
    int status = scratch ? store_locate(session->arena, scratch, session->events, &store, err)
                         : error_wrap(err, "cannot make a temporary folder");
    if (status == 0)
        status = write_files(self, plan, &store, receipt, err);
    arena_free(&held);
    return status;
}

int ops_bundle(const struct session *session, const struct bundle_order *order, struct bundle_result *result,
               struct error *err)
{
    struct bundler self = {
        .session = session,
        .order = order,
        .bundle = {.arena = session->arena,
                   .catalog = session->catalog,
                   .events = session->events,
                   .headers = order->headers},
    };
    struct wanted wanted;
    struct plan plan;
    if ((order->spec.locked && locked_check_spec(&order->spec, err) < 0) || check_output(&self, err) < 0 ||
        wanted_of(session, &order->spec, NULL, &wanted, err) < 0)
        return -1;
    *result = (struct bundle_result){.output = self.output};
    if (wanted.applications.count && !request_requirements(session->arena, &wanted.request).count)
        return 0;

    read_gpu_code(&self.bundle, &wanted.applications);
    events_phase(session->events, "choosing versions");
    if (read_prefix(&self, err) < 0 || make_plan(&self, &wanted, &plan, err) < 0)
        return -1;
    take_real_libraries(&self, &plan);
    if (bundle_choose(&self.bundle, &plan, err) < 0)
        return -1;
    result->running = self.bundle.running;
    result->receipt.plan = plan;
    events_phase(session->events, "writing the bundle");
    int status = order->dry_run ? 0 : write_bundle(&self, &plan, &result->receipt, err);
    events_phase(session->events, NULL);
    return status;
}

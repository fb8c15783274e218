/* Runs the solver's cases, which are the files in tests/solver. docs/dev/testing.md describes their lines.
 * The index is filled in memory and the network is switched off, so there is no server and no wheel. */
#include "unit.h"

#include "base/buf.h"
#include "plan/diff.h"
#include "resolve/resolve.h"

#define CASES "tests/solver"
#define STOCK "tests/support/releases.json"
#define USUAL_TAG "manylinux2014_x86_64"

static struct catalog catalog;

struct offer {
    struct wheel wheel;
    const char *metadata; /* of a release's wheel */
};

/* The state of one case. */
struct world {
    const char *where; /* the file and the line, for messages */
    VEC(struct offer) offers;
    struct plan plan;     /* the installed one; it has no platform before the first install */
    const cJSON *request; /* the remembered one, as a receipt stores it */

    /* The outcome of the last command. */
    bool failed, unchanged, checked;
    struct buf said;
};

/* ---- The source ---- */

static struct offer *offer(struct world *world, const char *project, const char *version, const char *tag)
{
    struct offer *added = vec_add(arena, &world->offers);
    const char *name =
        arena_printf(arena, "%s-%s-py3-none-%s.whl", text_replace(arena, project, "-", "_"), version, tag);
    added->wheel = (struct wheel){
        .file_name = name, .link = path_join(arena, "https://mirror.example/files", name), .sha256 = name};
    expect(wheel_parse_name(arena, &added->wheel), "%s: '%s' is not a wheel's name", world->where, name);
    return added;
}

static const char *project_of(const struct world *world, const char *cuda, const char *name)
{
    const struct cuda_major *major = catalog_major(&catalog, version_of(cuda).parts[0]);
    const struct component *component = major ? catalog_component(major, name) : NULL;
    expect(component, "%s: CUDA %s has no %s", world->where, cuda, name);
    return component->wheel;
}

/* `pins` are "NAME=VERSION". */
static void offer_release(struct world *world, const char *cuda, const struct strings *pins)
{
    const char *metadata = "Metadata-Version: 2.1\n";
    vec_each (pin, pins) {
        struct strings parts = text_split(arena, *pin, "=");
        expect(parts.count == 2, "%s: '%s' is not NAME=VERSION", world->where, *pin);
        const char *project = project_of(world, cuda, parts.items[0]);
        offer(world, project, parts.items[1], USUAL_TAG);
        metadata = arena_printf(arena, "%sRequires-Dist: %s==%s.*\n", metadata, project, parts.items[1]);
    }
    offer(world, catalog.release_wheel, cuda, "any")->metadata = metadata;
}

static void offer_stock(struct world *world)
{
    struct error err;
    size_t length;
    const char *text = file_read(arena, STOCK, MIB, &length, &err);
    const cJSON *stock = text ? json_parse(arena, text, length, &err) : NULL, *cuda, *component, *version;
    expect(stock, "%s", err.message);
    cJSON_ArrayForEach (cuda, json_get(stock, "releases")) {
        struct strings pins = {0};
        cJSON_ArrayForEach (component, cuda)
            strings_add(arena, &pins,
                        arena_printf(arena, "%s=%s", component->string, component->valuestring));
        offer_release(world, cuda->string, &pins);
    }
    cJSON_ArrayForEach (cuda, json_get(stock, "extras"))
        cJSON_ArrayForEach (component, cuda)
            cJSON_ArrayForEach (version, component)
                offer(world, project_of(world, cuda->string, component->string), version->valuestring,
                      USUAL_TAG);
}

/* "drop", "restore", "yank" or "tag", for the wheels whose file names match a pattern. */
static void change_offers(struct world *world, const char *verb, const struct strings *words)
{
    size_t count = 0;
    vec_each (each, &world->offers) {
        struct wheel *wheel = &each->wheel;
        if (!text_match(words->items[0], wheel->file_name))
            continue;
        count++;
        if (text_equal(verb, "yank"))
            wheel->yanked = "";
        else if (text_equal(verb, "tag"))
            wheel->platform_tags = words->items[words->count - 1];
        else
            wheel->link = text_equal(verb, "drop")
                              ? NULL
                              : path_join(arena, "https://mirror.example/files", wheel->file_name);
    }
    expect(count, "%s: no wheel matches", world->where);
}

static void list_project(const struct world *world, struct index *index, const char *project)
{
    struct wheels offered = {0};
    vec_each (each, &world->offers)
        if (each->wheel.link && text_equal(each->wheel.project, project))
            *vec_add(arena, &offered) = each->wheel;
    index_keep_project(index, project, &offered);
}

static struct sources *open_sources(const struct world *world, const struct events *events)
{
    struct source_settings settings = {.index_url = "https://mirror.example/simple",
                                       .archive_url = "https://mirror.example/compute",
                                       .offline = true};
    struct sources *sources = sources_open(arena, &catalog, events, &settings, NULL);
    list_project(world, &sources->index, catalog.release_wheel);
    vec_each (major, &catalog.majors)
        vec_each (component, &major->components)
            if (component->wheel)
                list_project(world, &sources->index, component->wheel);
    vec_each (each, &world->offers)
        if (each->metadata)
            index_keep_metadata(&sources->index, &each->wheel, each->metadata, NULL);
    return sources;
}

/* ---- Commands ---- */

/* Takes an option and its value out of the words. */
static const char *take_option(struct strings *words, const char *name)
{
    for (size_t i = 0; i + 1 < words->count; i++)
        if (text_equal(words->items[i], name)) {
            const char *value = words->items[i + 1];
            words->count -= 2;
            memmove(words->items + i, words->items + i + 2, (words->count - i) * sizeof(*words->items));
            return value;
        }
    return NULL;
}

static struct request parse_request(const struct world *world, struct strings words)
{
    struct request request = {0};
    struct error err;
    const char *cuda = take_option(&words, "--cuda"), *driver = take_option(&words, "--driver"),
               *gpu = take_option(&words, "--gpu"), *glibc = take_option(&words, "--glibc"),
               *source = take_option(&words, "--source");
    bool valid = (!cuda || request_set_cuda(&catalog, &request, cuda, &err) == 0) &&
                 (!source || source_choice_parse(source, &request.source, &err) == 0) &&
                 target_parse(arena, &catalog, driver, gpu, glibc, &request.machine, &err) == 0;
    request.source_given = source;
    vec_each (word, &words)
        if (valid && !text_equal(*word, "--upgrade"))
            valid = requirement_parse(arena, &catalog, *word, vec_add(arena, &request.components), &err) == 0;
    expect(valid, "%s: %s", world->where, err.message);
    return request;
}

static void record(void *context, const struct event *event)
{
    struct world *world = context;
    if (event->kind == EVENT_NOTE || event->kind == EVENT_WARNING)
        buf_printf(&world->said, "%s%s\n", event->kind == EVENT_WARNING ? "warning: " : "", event->text);
}

static void run_command(struct world *world, bool removing, const struct strings *words)
{
    struct events events = {.handle = record, .context = world};
    struct error err = {0};
    struct request remembered = {0}, request;
    struct plan plan;
    struct query query = {.request = &request,
                          .platform = platform_find("linux-x86_64", &err),
                          .installed = world->request ? &world->plan : NULL,
                          .upgrade = strings_has(words, "--upgrade")};
    struct request given = parse_request(world, *words);
    if (world->request)
        assert_int_equal(request_from_json(arena, &catalog, world->request, NULL, &remembered, &err), 0);
    buf_free(&world->said);
    if (removing) {
        request = request_without(arena, &remembered, &given.components);
        world->failed = resolve_removal(arena, &catalog, &world->plan, &given.components, &plan, &err) < 0;
    } else {
        request = request_merge(arena, &remembered, &given, query.upgrade);
        world->failed = resolve(open_sources(world, &events), &events, &query, &plan, &err) < 0;
    }
    world->checked = !world->failed;
    if (world->failed) {
        buf_printf(&world->said, "%s\nhint: %s\n", err.message, err.hint);
        return;
    }
    if (!removing)
        request_name_defaults(arena, &catalog, &plan, &request);
    world->unchanged = plan_diff(arena, query.installed, &plan).same;
    world->plan = plan;
    world->request = request_to_json(arena, &request, NULL);
}

/* ---- Expectations ---- */

static bool has_said(const struct world *world, const char *pattern)
{
    struct strings lines = text_split(arena, buf_text(&world->said), "\n");
    vec_each (line, &lines)
        if (text_match(arena_printf(arena, "*%s*", pattern), *line))
            return true;
    return false;
}

/* The words are the release, and then every component as "NAME" or "NAME=VERSION", or only some and "...". */
static bool has_plan(const struct world *world, const struct strings *words)
{
    bool partial = strings_has(words, "...");
    for (size_t i = 1; i < words->count - partial; i++) {
        struct strings parts = text_split(arena, words->items[i], "=");
        const struct package *package = plan_find(&world->plan, parts.items[0]);
        if (!package || (parts.count > 1 && !text_equal(package->version, parts.items[1])))
            return false;
    }
    return text_equal(world->plan.cuda, words->items[0]) &&
           (partial || world->plan.packages.count == words->count - 1);
}

static void require(const struct world *world, bool holds)
{
    const char *plan = world->plan.cuda ? world->plan.cuda : "none";
    vec_each (package, &world->plan.packages)
        plan = arena_printf(arena, "%s %s=%s", plan, package->name, package->version);
    expect(holds, "%s\nthe plan: %s\nwhat was said:\n%s", world->where, plan, buf_text(&world->said));
}

/* ---- Lines ---- */

static void run_line(struct world *world, const char *line)
{
    const char *verb = arena_slice(arena, line, strcspn(line, " "));
    const char *rest = text_trim(arena, line + strlen(verb));
    struct strings words = text_split(arena, rest, " ");
    world->checked |= text_equal(verb, "error");
    require(world, world->checked); /* a command has failed, and this line does not expect it */

    if (text_equal(verb, "install") || text_equal(verb, "remove")) {
        run_command(world, text_equal(verb, "remove"), &words);
    } else if (text_equal(verb, "unchanged")) {
        require(world, !world->failed && world->unchanged);
    } else if (!words.count) {
        fail_msg("%s: the line is incomplete", world->where);
    } else if (text_equal(verb, "plan")) {
        require(world, !world->failed && has_plan(world, &words));
    } else if (text_equal(verb, "error")) {
        require(world, world->failed && has_said(world, rest));
    } else if (text_equal(verb, "says") || text_equal(verb, "never")) {
        require(world, has_said(world, rest) == text_equal(verb, "says"));
    } else if (text_equal(verb, "release")) {
        offer_release(world, words.items[0],
                      &(struct strings){.items = words.items + 1, .count = words.count - 1});
    } else if (text_equal(verb, "wheel") && words.count == 3) {
        offer(world, project_of(world, words.items[0], words.items[1]), words.items[2], USUAL_TAG);
    } else {
        struct strings changes = text_split(arena, "drop restore yank tag", " ");
        expect(strings_has(&changes, verb), "%s: no such line", world->where);
        change_offers(world, verb, &words);
    }
}

/* A paragraph is a case. One that begins with "every case" is instead run at the start of each later one. */
static void run_file(const char *path)
{
    struct error err;
    const char *text = file_read(arena, path, MIB, NULL, &err);
    expect(text, "%s", err.message);
    text = text_replace(arena, text_replace(arena, text, "\r", ""), "\n\n", "\f");
    struct strings paragraphs = text_split(arena, text, "\f"), common = {0};
    vec_each (paragraph, &paragraphs) {
        struct strings lines = {0};
        struct strings own = text_split(arena, *paragraph, "\n");
        if (text_starts(*paragraph, "every case\n")) {
            common = (struct strings){.items = own.items + 1, .count = own.count - 1};
            continue;
        }
        vec_each (line, &common)
            strings_add(arena, &lines, text_trim(arena, *line));
        vec_each (line, &own)
            strings_add(arena, &lines, text_trim(arena, *line));

        struct world world = {.where = path, .checked = true};
        offer_stock(&world);
        vec_each (line, &lines)
            if (**line != '#') {
                world.where = arena_printf(arena, "%s, at '%s' of the case\n%s", path, *line, *paragraph);
                run_line(&world, *line);
            }
        require(&world, world.checked);
        buf_free(&world.said);
    }
}

TEST(each_case_holds)
{
    struct error err;
    struct strings names = folder_names(arena, CASES);
    json_init();
    expect(catalog_load(arena, NULL, &catalog, &err) == 0, "%s", err.message);
    expect(names.count, "there are no cases in " CASES);
    vec_each (name, &names)
        run_file(path_join(arena, CASES, *name));
}

RUN_TESTS(cmocka_unit_test(each_case_holds))

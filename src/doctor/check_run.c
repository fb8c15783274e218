/* The judge's findings on a watched run, and the searches that the run made. */
#include "doctor/checks.h"

#include "judge/run.h"

/* A file that no search of ours would meet was named by its path, or reached in a way that we cannot see. */
static struct lookup lookup_of(struct doctor *doctor, const struct sighting *sighting)
{
    struct lookup lookup = {
        .name = sighting->name, .asked_by = sighting->asked_by, .copies = sighting->copies, .cuda = true};
    if (!sighting->path)
        return lookup;
    vec_each (copy, &lookup.copies)
        if (os_same_file(copy->image->path, sighting->path)) {
            lookup.winner = copy;
            return lookup;
        }
    lookup.copies = (struct copies){0};
    *vec_add(doctor->arena, &lookup.copies) =
        (struct copy){.image = loader_image(&doctor->loader, sighting->path), .rule = RULE_NAMED};
    lookup.winner = lookup.copies.items;
    lookup.unexplained = true;
    return lookup;
}

static bool is_nvidias(const struct doctor *doctor, const char *name)
{
    return loader_is_driver(&doctor->loader, name) ||
           scan_matches(doctor->arena, doctor->loader.catalog, name).count;
}

/* A search that came to nothing is left out if the same name was loaded, as it is by a program that tries one
 * folder after another. */
static void list_searches(struct doctor *doctor, const struct recording *recording)
{
    struct arena *arena = doctor->arena;
    struct map listed = {0}, loaded = {0};
    vec_each (sighting, &recording->sightings)
        if (sighting->path)
            map_add(arena, &loaded, arena_printf(arena, "%zu %s", sighting->process, sighting->name),
                    sighting);
    vec_each (sighting, &recording->sightings) {
        const char *path = sighting->path ? sighting->path : "";
        if (!is_nvidias(doctor, sighting->name) ||
            (!*path && map_get(&loaded, arena_printf(arena, "%zu %s", sighting->process, sighting->name))) ||
            map_add(arena, &listed,
                    arena_printf(arena, "%s\n%s\n%s", sighting->name, sighting->asked_by, path), sighting))
            continue;
        struct lookup *lookup = vec_add(arena, &doctor->libraries);
        *lookup = lookup_of(doctor, sighting);
        if ((text_equal(lookup->name, DRIVER_SONAME) || text_equal(lookup->name, DRIVER_LINK_FILE)) &&
            !doctor->stated)
            check_driver_lookup(doctor, lookup);
    }
}

void check_run(struct doctor *doctor, const struct recording *recording, const char *prefix)
{
    doctor->recording = recording;
    doctor->judged = true;
    list_searches(doctor, recording);
    doctor->judgement = judge_run(&(struct run_order){.recording = recording,
                                                      .loader = &doctor->loader,
                                                      .target = &doctor->host.target,
                                                      .inventory = &doctor->inventory,
                                                      .prefix = prefix});
    vec_each (finding, &doctor->judgement.findings)
        if (!text_equal(finding->id, "broken-driver")) /* the doctor has told of that in more detail */
            *vec_add(doctor->arena, &doctor->findings) = *finding;
}

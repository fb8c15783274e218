/* What the readers of manifests share. */
#pragma once

#include "base/json.h"
#include "catalog/catalog.h"

/* Leaves `version` as it is if the object has no such key. */
int manifest_read_version(const cJSON *object, const char *key, struct version *version, struct error *err);

/* Fails if a component's entry has a field that is unknown, or of another type. */
int manifest_check_component(const cJSON *entry, struct error *err);
/* Reads an entry of the "components" of a major's manifest, `json`. A field that it lacks comes from its
 * namesake in common.json. */
int manifest_read_component(struct arena *arena, const cJSON *json, const cJSON *common, const cJSON *entry,
                            struct component *component, struct error *err);

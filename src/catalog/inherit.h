/* What a user's manifest takes from the built-in ones. */
#pragma once

#include "base/json.h"

/* A copy of an older common.json has no "variables" or "check", yet its cuDNN must still get CUDNN_PATH and
 * be tried on the GPU. This adds such fields to `own` wherever it leaves them out; docs/dev/manifests.md
 * lists them. `namesake` is the built-in manifest that it replaces, or NULL, and `common` is the built-in
 * common.json. */
void manifest_inherit(cJSON *own, const cJSON *namesake, const cJSON *common);

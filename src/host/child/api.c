#include "host/child/api.h"

#include "host/child/cuda_error.h"
#include "host/driver_files.h"
#include "os/os.h"

int api_open(struct api *api, struct child *child, const char *name, struct error *err)
{
    child_tell(child, "step", arena_printf(child->arena, "loading %s", name));
    *api = (struct api){.child = child, .library = os_library_open(name, err)};
    return api->library ? 0 : -1;
}

static const char *describe_driver_error(void *context, int status)
{
    struct api *driver = context;
    nv_cuGetErrorName *get_name = NV_OPTIONAL(driver, cuGetErrorName);
    const char *name = NULL;
    return get_name && get_name(status, &name) == 0 && name
               ? arena_printf(driver->child->arena, " (%s)", name)
               : "";
}

int api_open_driver(struct api *api, struct child *child, struct error *err)
{
    int status = api_open(api, child, os_platform()->windows ? DRIVER_DLL : DRIVER_SONAME, err);
    if (status < 0 && err->kind == ERROR_MISSING && !os_platform()->windows &&
        os_stat(NIXOS_DRIVER, NULL) == OS_FILE)
        status = api_open(api, child, NIXOS_DRIVER, err);
    api->cuda_errors = true;
    api->describe = describe_driver_error;
    api->context = api;
    return status;
}

void *api_find(struct api *api, const char *name)
{
    struct child *child = api->child;
    if (child->failed)
        return NULL;
    child_tell(child, "step", name);
    void *address = os_library_symbol(
        api->library, api->decoration ? arena_printf(child->arena, "__%s%s", name, api->decoration) : name);
    if (!address)
        child_fail(child, NULL, "'%s' lacks %s", os_library_path(child->arena, api->library), name);
    return address;
}

void api_check(struct api *api, const char *name, int status)
{
    struct child *child = api->child;
    if (!status || child->failed)
        return;
    const struct cuda_error *known = api->cuda_errors ? cuda_error_find(status) : NULL;
    child->code = api->cuda_errors ? status : 0;
    if (known)
        child_fail(child, known->fix, "%s (error %d from %s)", known->cause, status, name);
    else
        child_fail(child, NULL, "%s failed with %s %d%s", name, api->cuda_errors ? "error" : "status", status,
                   api->describe ? api->describe(api->context, status) : "");
}

int api_attribute(struct api *driver, int device, int attribute)
{
    int value = 0;
    NV_CALL(driver, cuDeviceGetAttribute, &value, attribute, device);
    return value;
}

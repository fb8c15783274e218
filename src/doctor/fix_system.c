/* Commands that install what cudastrap cannot: the driver, and the system's own libraries. */
#include "doctor/checks.h"
#include "os/shell.h"

#define DRIVER_PAGE "https://www.nvidia.com/drivers"

static const struct package_manager {
    const char *program, *driver, *install, *search;
} managers[] = {
    {.program = "/usr/bin/apt-get",
     .driver = "sudo apt-get install nvidia-driver",
     .install = "sudo apt-get install",
     .search = "apt-file search"},
    {.program = "/usr/bin/dnf",
     .driver = "sudo dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda",
     .install = "sudo dnf install",
     .search = "dnf provides"},
    {.program = "/usr/bin/zypper",
     .driver = "sudo zypper install-new-recommends",
     .install = "sudo zypper install",
     .search = "zypper search --provides"},
    {.program = "/usr/bin/pacman",
     .driver = "sudo pacman -S nvidia-open",
     .install = "sudo pacman -S",
     .search = "pacman -F"},
};

static bool exists(const char *path)
{
    return os_stat(path, NULL) != OS_MISSING;
}

/* NULL if the system has none that we know. */
static const struct package_manager *package_manager(void)
{
    for (size_t i = 0; i < COUNT_OF(managers); i++)
        if (exists(managers[i].program))
            return &managers[i];
    return NULL;
}

/* How this container is started with its host's GPUs, or NULL outside a container. */
static const char *container_command(struct arena *arena)
{
    if (exists("/.singularity.d"))
        return "apptainer run --nv IMAGE";
    if (exists("/run/.containerenv"))
        return "podman run --device nvidia.com/gpu=all IMAGE";
    if (os_getenv(arena, "KUBERNETES_SERVICE_HOST"))
        return "kubectl set resources deployment NAME --limits=nvidia.com/gpu=1";
    if (exists("/.dockerenv") || exists("/run/systemd/container") || os_getenv(arena, "container"))
        return "docker run --gpus all IMAGE";
    return NULL;
}

const char *fix_driver(const struct doctor *doctor)
{
    const struct package_manager *manager = package_manager();
    if (doctor->stated) /* another machine, whose system we cannot see */
        return "update that machine's driver: " DRIVER_PAGE;
    if (os_platform()->windows)
        return os_shell() == OS_CMD ? "start " DRIVER_PAGE : "Start-Process " DRIVER_PAGE;
    if (doctor->wsl)
        return "explorer.exe " DRIVER_PAGE;
    /* A container gets its driver from the host. */
    const char *start = container_command(doctor->arena);
    if (start && doctor->host.state == DRIVER_ABSENT)
        return start;
    if (start)
        return arena_printf(doctor->arena, "%s  # on the host, once its own driver is mended or updated",
                            start);
    if (exists("/usr/bin/ubuntu-drivers"))
        return "sudo ubuntu-drivers install && sudo reboot";
    return manager ? arena_printf(doctor->arena, "%s && sudo reboot", manager->driver)
                   : "xdg-open " DRIVER_PAGE;
}

static const char *fix_windows_library(const struct doctor *doctor, const char *name)
{
    const char *command = catalog_system_command(doctor->loader.catalog, text_lower(doctor->arena, name));
    if (command)
        return command;
    return arena_printf(doctor->arena, "where.exe /R %s\\ %s",
                        os_shell() == OS_CMD ? "%SystemDrive%" : "$env:SystemDrive", fix_word(doctor, name));
}

const char *fix_system_library(const struct doctor *doctor, const char *name)
{
    if (os_platform()->windows)
        return fix_windows_library(doctor, name);
    const struct package_manager *manager = doctor->loader.foreign ? NULL : package_manager();
    const char *package =
        manager ? catalog_system_package(doctor->loader.catalog, name, path_name(manager->program)) : NULL;
    if (package)
        return arena_printf(doctor->arena, "%s %s", manager->install, package);
    return arena_printf(doctor->arena, "%s %s", manager ? manager->search : "find / -xdev -iname",
                        fix_word(doctor, name));
}

#include "os/proxy.h"

struct os_proxy os_proxy(struct arena *arena)
{
    (void)arena;
    return (struct os_proxy){0};
}

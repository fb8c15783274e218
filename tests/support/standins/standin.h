/* What the stand-ins for NVIDIA's driver and libraries share. They do the real arithmetic, on the CPU.
 *
 * STANDIN_FAULTS holds words such as "cublasSgemm_v2:crash" or "cufft*:lazy". The faults are: a number, to
 * return; lazy, to return success and do nothing; wrong, to be off by one; crash; abort; exit; hang; chatter;
 * flood, to print 2 MB; and open=NAME, to load another library. */
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef _WIN32
__declspec(dllimport) void *LoadLibraryA(const char *name); /* windows.h is slow, and takes many names */
#define open_library(name) LoadLibraryA(name)
#else
#include <dlfcn.h>
#define open_library(name) dlopen(name, RTLD_NOW)
#endif

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A device address is a host address with this bit set. Using one for the other crashes, as on a real GPU. */
#define DEVICE_BIT ((uintptr_t)1 << 55)

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "misused: %s\n", #condition), abort()))

static inline void *on_cpu(const void *address)
{
    REQUIRE((uintptr_t)address & DEVICE_BIT);
    return (void *)((uintptr_t)address & ~DEVICE_BIT);
}

static inline void *device_memory(size_t size)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it lasts as long as the process */
    return (void *)((uintptr_t)memset(malloc(size), 0x7f, size) | DEVICE_BIT);
}

static inline void *keep(const void *object, size_t size)
{
    return memcpy(malloc(size), object, size);
}

#define KEEP(type, ...) keep(&(type){__VA_ARGS__}, sizeof(type))

static inline const char *setting(const char *name, const char *otherwise)
{
    return getenv(name) ? getenv(name) : otherwise;
}

static inline const char *fault_of(const char *function)
{
    static char fault[512];
    char pattern[128];
    int used = 0;
    const char *rest = setting("STANDIN_FAULTS", "");
    for (; sscanf(rest, " %127[^:]:%511s%n", pattern, fault, &used) == 2; rest += used)
        if (!strncmp(pattern, function, strcspn(pattern, "*") + !strchr(pattern, '*')))
            return fault;
    return "";
}

/* Acts out the function's fault. Returns whether it must return `status` at once. */
static inline bool misbehave(const char *function, int *status)
{
    const char *fault = fault_of(function);
    *status = (int)strtol(fault, NULL, 10);
    if (!strcmp(fault, "crash")) {
        signal(SIGSEGV, SIG_DFL); /* a sanitizer's handler would turn it into an exit */
        (void)*(volatile char *)DEVICE_BIT;
    }
    if (!strcmp(fault, "abort")) {
        puts("Invalid handle. Cannot load symbol");
        fflush(stdout);
        abort();
    }
    if (!strcmp(fault, "exit"))
        _exit(0);
    if (!strcmp(fault, "hang"))
        sleep(1000);
    if (!strcmp(fault, "chatter"))
        printf("a line of its own\nand half of another");
    for (int i = 0; !strcmp(fault, "flood") && i < 2000; i++)
        printf("%1000d\n", i);
    if (!strncmp(fault, "open=", 5))
        REQUIRE(open_library(fault + 5));
    return *status || !strcmp(fault, "lazy");
}

#define ENTER                                                                                                \
    int fault_status;                                                                                        \
    if (misbehave(__func__, &fault_status))                                                                  \
    return fault_status

/* What to add to a result. */
#define SKEW (!strcmp(fault_of(__func__), "wrong"))

#define HANDLE_MAKER(name)                                                                                   \
    int name(void **handle)                                                                                  \
    {                                                                                                        \
        ENTER;                                                                                               \
        *handle = calloc(1, 64);                                                                             \
        return 0;                                                                                            \
    }

/* Version 1.2.3, or 0.1.2 if it is to be wrong. */
#define PROPERTY_GETTER(name)                                                                                \
    int name(int property, int *value)                                                                       \
    {                                                                                                        \
        ENTER;                                                                                               \
        *value = property + 1 - SKEW;                                                                        \
        return 0;                                                                                            \
    }

static inline int number_after(const char *text, const char *start)
{
    const char *at = strstr(text, start);
    return at ? (int)strtol(at + strlen(start), NULL, 10) : 0;
}

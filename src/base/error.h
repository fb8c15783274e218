/* The one way to fail: return a negative value (or NULL) and fill an error. The lowest layer states the
 * cause, callers wrap it in what they were doing, and the command line prints it once. */
#pragma once

#include "base/arena.h"

enum error_kind {
    ERROR_FAILED,
    ERROR_USAGE,       /* the command line is wrong */
    ERROR_MISSING,     /* no such file, page or symbol */
    ERROR_EXISTS,      /* the name is taken */
    ERROR_UNSUPPORTED, /* the file system cannot do that: link, or lock */
    ERROR_BUSY,        /* another process holds it */
    ERROR_DAMAGED,     /* an archive is not what it should be */
    ERROR_UNFIT,       /* a release cannot meet the request; another might */
    ERROR_UNREACHABLE, /* no connection to the server could be made */
    ERROR_UNTRUSTED,   /* the server's certificate is refused */
    ERROR_FORBIDDEN,   /* the server will not say whether it has it */
    ERROR_STALE,       /* another process changed the prefix first */
    ERROR_CANCELLED,   /* stopped because other work failed */
    ERROR_UNVERIFIED,  /* a prefix failed verification */
};

/* What a program that runs cudastrap is told with --json, where the kind does not say enough. The kind steers
 * our own callers, so an old driver and a missing wheel share one: with both, another release might do. */
enum error_code {
    CODE_OF_KIND,
    CODE_NO_DRIVER,
    CODE_OLD_DRIVER,
    CODE_UNSUPPORTED_GPU,
    CODE_OLD_GLIBC,
    CODE_NETWORK,
    CODE_NO_SPACE,
};

struct error {
    enum error_kind kind;
    enum error_code code; /* error_format resets it, so set it afterwards */
    char message[2048];   /* one line for each level, outermost first */
    char hint[768];
};

void error_format(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3);
void error_prepend(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_advise(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Each of these yields -1, so that it can be returned. */
#define error_set(err, kind, ...) (error_format(err, kind, __VA_ARGS__), -1)
#define error_fail(err, ...) error_set(err, ERROR_FAILED, __VA_ARGS__)
#define error_wrap(err, ...) (error_prepend(err, __VA_ARGS__), -1)
#define error_hint(err, ...) (error_advise(err, __VA_ARGS__), -1)

/* The innermost line of the message. */
const char *error_cause(const struct error *err);

/* The stable name of the failure, such as "old-driver". docs/reference/formats.md lists them. */
const char *error_code_name(const struct error *err);

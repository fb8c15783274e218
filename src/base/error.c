#include "base/error.h"

#include <stdio.h>
#include <string.h>

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof(err->message), format, args);
    va_end(args);
    err->kind = kind;
    err->code = CODE_OF_KIND;
    err->hint[0] = '\0';
}

void error_prepend(struct error *err, const char *format, ...)
{
    char context[sizeof(err->message) / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof(context), format, args);
    va_end(args);

    size_t length = strlen(context);
    size_t kept = MIN_OF(strlen(err->message), sizeof(err->message) - length - 2);
    memmove(err->message + length + 1, err->message, kept);
    err->message[length + 1 + kept] = '\0';
    context[length] = '\n';
    memcpy(err->message, context, length + 1);
}

void error_advise(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->hint, sizeof(err->hint), format, args);
    va_end(args);
}

const char *error_cause(const struct error *err)
{
    const char *last = strrchr(err->message, '\n');
    return last ? last + 1 : err->message;
}

const char *error_code_name(const struct error *err)
{
    static const char *const of_code[] = {
        [CODE_NO_DRIVER] = "no-driver",
        [CODE_OLD_DRIVER] = "old-driver",
        [CODE_UNSUPPORTED_GPU] = "unsupported-gpu",
        [CODE_OLD_GLIBC] = "old-glibc",
        [CODE_NETWORK] = "network",
        [CODE_NO_SPACE] = "no-space",
    };
    static const char *const of_kind[] = {
        [ERROR_USAGE] = "usage",       [ERROR_MISSING] = "not-found", [ERROR_UNFIT] = "not-found",
        [ERROR_BUSY] = "busy",         [ERROR_DAMAGED] = "digest",    [ERROR_UNREACHABLE] = "network",
        [ERROR_UNTRUSTED] = "network", [ERROR_FORBIDDEN] = "network", [ERROR_UNVERIFIED] = "unverified",
    };
    if (err->code != CODE_OF_KIND)
        return of_code[err->code];
    return err->kind < COUNT_OF(of_kind) && of_kind[err->kind] ? of_kind[err->kind] : "failed";
}

/* Shared by the POSIX files alone. */
#pragma once

#include "os/os.h"

/* Fails with "cannot ACTION 'PATH': " and errno's text, as the kind that errno maps to. Returns -1. */
int posix_fail(struct error *err, const char *action, const char *path);
/* What to say after the text of an errno that a limit of ulimit's may have caused; or "". */
const char *posix_limit_note(int code);

/* What a status from waitpid says. */
struct os_result posix_ending(struct arena *arena, int status);

void posix_survive_broken_sockets(void);
/* Whether an interrupt has come and is being deferred. */
bool posix_interrupted(void);

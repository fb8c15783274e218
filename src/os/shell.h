/* The shell into which the user would paste a command that we offer. */
#pragma once

#include "base/text.h"

enum os_shell { OS_SH, OS_POWERSHELL, OS_CMD };

/* On Windows it is cmd if that is the nearest shell among this process's ancestors, and else PowerShell. */
enum os_shell os_shell(void);
/* Any text as one word for that shell. */
const char *os_shell_word(struct arena *arena, const char *text);

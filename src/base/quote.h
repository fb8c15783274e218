/* Any text as one word of a shell's language. */
#pragma once

#include "base/text.h"

typedef const char *quote_fn(struct arena *arena, const char *text);

/* Whether the text holds only characters that mean nothing to any of them. */
bool quote_is_plain(const char *text);

/* These leave plain text as it is. */
quote_fn quote_sh, quote_fish;
/* Expressions in ASCII alone: PowerShell reads a program's output in the console's code page, and Lmod may
 * read a modulefile as Latin-1. */
quote_fn quote_powershell, quote_tcl;
/* The text for between double quotes in a batch file. It must hold no double quote, as Windows
 * paths do not. */
quote_fn quote_batch;
/* An argument of a Windows program. It must hold no double quote either, and not end in a backslash. */
quote_fn quote_windows;
/* An argument of a program that is typed at cmd's prompt, where the rules for '%' are not a batch file's. */
quote_fn quote_cmd;
/* The text for between double quotes at that prompt. It must hold no double quote. */
quote_fn quote_cmd_text;

#include "os/shell.h"

#include "base/quote.h"

enum os_shell os_shell(void)
{
    return OS_SH;
}

const char *os_shell_word(struct arena *arena, const char *text)
{
    return quote_sh(arena, text);
}

#include "cli/cli.h"

#include "os/os.h"

void cli_report(const struct cli *cli, const char *format, ...)
{
    if (cli->options->quiet || cli->options->json)
        return;
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
    fflush(stdout); /* so that a log has both streams in order */
}

/* Opens each library that it is given, and prints where it came from or why it did not. Other words:
 * "close" closes every descriptor but the standard ones, "threads" opens the rest at once, "fork" goes on in
 * a child, and "wait:PATH" waits for a file. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *open_library(void *name)
{
    struct link_map *map = NULL;
    void *library = dlopen(name, RTLD_NOW);
    if (library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
        printf("%s\n", map->l_name);
    else
        printf("%s\n", dlerror());
    fflush(stdout);
    return NULL;
}

static int open_at_once(char **names)
{
    pthread_t threads[64];
    size_t count = 0;
    for (; names[count] && count < 64; count++)
        pthread_create(&threads[count], NULL, open_library, names[count]);
    while (count)
        pthread_join(threads[--count], NULL);
    return 0;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "threads") == 0)
            return open_at_once(argv + i + 1);
        if (strcmp(argv[i], "close") == 0) {
            for (int descriptor = 3; descriptor < 1024; descriptor++)
                close(descriptor);
        } else if (strcmp(argv[i], "fork") == 0) {
            if (fork())
                break;
        } else if (strncmp(argv[i], "wait:", 5) == 0) {
            while (access(argv[i] + 5, F_OK) != 0)
                usleep(10000);
        } else {
            open_library(argv[i]);
        }
    }
    while (wait(NULL) > 0) /* as a program does that waits for all its children */
        continue;
    return 0;
}

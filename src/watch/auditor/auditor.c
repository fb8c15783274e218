/* The auditor: a library that glibc's loader takes from LD_AUDIT into each watched process. It tells the
 * waiting cudastrap what the loader looks for, and does as it is answered.
 *
 * It links no C library, as a second one would cost each process time and static thread-local room. It has no
 * la_symbind or la_pltenter, so calls between libraries stay direct. The loader holds its lock around each
 * call, which guards the variables here. */
#include "watch/protocol.h"

#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>

#define PATH_SIZE 4096
#define MOST_OBJECTS 4096
/* The newest version of the interface that this was written for. */
#define INTERFACE 2

/* Copies, since a program may write over its arguments and its environment. */
static char setting[2 * PATH_SIZE], library_path[16 * PATH_SIZE], command[PATH_SIZE];
static const char *stems; /* in `setting`; NULL if nobody is watching */
static struct sockaddr_un address;
static long address_size, command_pid;

/* Who asked for each loaded library, since DT_RPATH is inherited. */
static struct origin {
    const struct link_map *object, *asker;
} origins[MOST_OBJECTS];
static size_t origin_count;

/* The search that is under way. */
static const struct link_map *searcher;
static char sought[PATH_SIZE], answer[PATH_SIZE];
static bool failing;

/* Returns the result, or minus the error's number. */
static long call(long number, long a, long b, long c, long d, long e)
{
#ifdef __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return x0;
#else
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
                     : "rcx", "r11", "memory");
    return number;
#endif
}

/* The same, for a call that waits: a signal that the program handles does not end it. */
static long wait_for(long number, long a, long b, long c)
{
    long result;
    while ((result = call(number, a, b, c, 0, 0)) == -EINTR)
        continue;
    return result;
}

/* ---- Text ---- */

static size_t span(const char *text, char end)
{
    size_t length = 0;
    while (text[length] && text[length] != end)
        length++;
    return length;
}

static bool starts(const char *text, const char *start, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] != start[i])
            return false;
    return true;
}

static void copy(char *to, size_t size, const char *from)
{
    while (*from && --size)
        *to++ = *from++;
    *to = '\0';
}

static const char *file_name(const char *path)
{
    for (const char *at = path; *at; at++)
        if (*at == '/')
            path = at + 1;
    return path;
}

static const char *next_part(const char *part)
{
    part += span(part, ':');
    return *part ? part + 1 : part;
}

/* ---- Starting ---- */

static void read_variable(char **environment, const char *start, char *value, size_t size)
{
    size_t length = span(start, '\0');
    for (; *environment; environment++)
        if (starts(*environment, start, length))
            copy(value, size, *environment + length);
}

/* glibc gives a constructor the arguments of main. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    read_variable(environment, WATCH_VARIABLE "=", setting, sizeof(setting));
    read_variable(environment, "LD_LIBRARY_PATH=", library_path, sizeof(library_path));
    copy(command, sizeof(command), argc > 0 ? argv[0] : "");
    size_t length = span(setting, ':');
    if (!length || length + 2 > sizeof(address.sun_path))
        return;
    address.sun_family = AF_UNIX;
    copy(address.sun_path + 1, length + 1, setting);
    address_size = (long)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    for (const char *digit = next_part(setting); *digit >= '0' && *digit <= '9'; digit++)
        command_pid = 10 * command_pid + (*digit - '0');
    stems = next_part(next_part(setting));
}

static bool tells_everything(void)
{
    return stems && *stems == *WATCH_EVERYTHING;
}

static bool is_of_interest(const char *name)
{
    for (const char *stem = stems; stem && *stem; stem = next_part(stem))
        if (starts(file_name(name), stem, span(stem, ':')))
            return true;
    return tells_everything();
}

/* ---- Asking ---- */

/* Once cudastrap has gone, any user may take its socket's name, and must not choose what we load. */
static bool is_own_user(long socket)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof(peer);
    call(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, (long)&peer, (long)&size);
    return peer.uid == (uid_t)call(SYS_geteuid, 0, 0, 0, 0, 0);
}

static const struct link_map *asker_of(const struct link_map *object)
{
    for (size_t i = 0; i < origin_count; i++)
        if (origins[i].object == object)
            return origins[i].asker;
    return NULL;
}

static struct iovec field(const char *text)
{
    return (struct iovec){.iov_base = (char *)text, .iov_len = span(text, '\0') + 1};
}

static bool send_message(long socket, const char *kind)
{
    static char folder[PATH_SIZE], program[PATH_SIZE];
    static struct iovec fields[FIELD_ASKERS + MOST_ASKERS];
    static struct msghdr message;
    long length = call(SYS_readlinkat, 0, (long)"/proc/self/exe", (long)program, sizeof(program) - 1, 0);
    program[length > 0 ? length : 0] = '\0';
    if (call(SYS_getcwd, (long)folder, sizeof(folder), 0, 0, 0) < 0)
        folder[0] = '\0';

    fields[FIELD_KIND] = field(kind);
    fields[FIELD_NAME] = field(searcher ? sought : "");
    fields[FIELD_FOLDER] = field(folder);
    fields[FIELD_COMMAND] = field(command);
    fields[FIELD_LIBRARY_PATH] = field(library_path);
    fields[FIELD_PROGRAM] = field(program);
    size_t count = FIELD_ASKERS;
    for (const struct link_map *at = searcher; at && *at->l_name && count < FIELD_ASKERS + MOST_ASKERS;
         at = asker_of(at))
        fields[count++] = field(at->l_name);
    message.msg_iov = fields;
    message.msg_iovlen = count;
    return wait_for(SYS_sendmsg, socket, (long)&message, MSG_NOSIGNAL) > 0;
}

/* Waits for `answer`, for ever if `seconds` is 0. It stays empty if there is none. */
static void ask(const char *kind, long seconds)
{
    long length = 0, socket = call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, 0, 0);
    if (socket >= 0) {
        struct timeval limit = {.tv_sec = seconds};
        call(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, (long)&limit, sizeof(limit));
        if (wait_for(SYS_connect, socket, (long)&address, address_size) == 0 && is_own_user(socket) &&
            send_message(socket, kind))
            length = wait_for(SYS_read, socket, (long)answer, sizeof(answer) - 1);
        call(SYS_close, socket, 0, 0, 0, 0);
    }
    answer[length > 0 ? length : 0] = '\0';
}

/* ---- The loader's calls. Each cookie is its object's link map, as the loader set it. ---- */

/* NOLINTBEGIN(readability-non-const-parameter): the loader fixes the signatures */

unsigned la_version(unsigned version)
{
    return version < INTERFACE ? version : INTERFACE;
}

/* Another file is named only before the search begins. Later, the loader would open it but remember the path
 * that it was trying, and $ORIGIN and dladdr would be wrong. */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    if (flag != LA_SER_ORIG) /* no file has an empty name, so the program gets the usual message */
        return (char *)(failing ? "" : name);
    searcher = (const struct link_map *)*cookie;
    failing = false;
    if (!is_of_interest(name))
        return (char *)name;
    copy(sought, sizeof(sought), name);
    ask(KIND_SEARCH, 0);
    failing = *answer == *ANSWER_NOT_FOUND;
    if (failing)
        return (char *)file_name(name);
    return *answer == '/' ? answer : (char *)name;
}

unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    (void)lmid, (void)cookie;
    if (searcher && origin_count < MOST_OBJECTS)
        origins[origin_count++] = (struct origin){.object = map, .asker = searcher};
    if (tells_everything() && (searcher || !*map->l_name)) {
        copy(sought, sizeof(sought), map->l_name);
        ask(KIND_LOAD, 0);
    }
    searcher = NULL;
    return 0;
}

/* As the command exits, cudastrap has its last word, which then comes before the shell's prompt. */
unsigned la_objclose(uintptr_t *cookie)
{
    const struct link_map *object = (const struct link_map *)*cookie;
    searcher = NULL;
    for (size_t i = origin_count; i-- > 0;)
        if (origins[i].object == object)
            origins[i] = origins[--origin_count];
        else if (origins[i].asker == object)
            origins[i].asker = NULL;
    if (stems && !*object->l_name && call(SYS_getpid, 0, 0, 0, 0, 0) == command_pid)
        ask(KIND_EXIT, 1);
    return 0;
}

/* NOLINTEND(readability-non-const-parameter) */

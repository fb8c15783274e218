#include "env/runtime.h"
#include "verify/internal.h"

#include <stdatomic.h>

/* A child may map a gigabyte of libraries, so more of them at once would gain little. */
#define MOST_WORKERS 4

struct pool {
    const struct jobs *jobs;
    struct os_command command;
    double seconds;
    atomic_size_t next;
};

struct worker {
    struct pool *pool;
    struct arena *arena;
    struct os_thread *thread;
};

static const struct os_variable extra_variables[] = {
    {.name = "CUDA_CACHE_DISABLE", .value = "1"},  /* a compile that was cached would prove nothing */
    {.name = "NCCL_SOCKET_IFNAME", .value = "lo"}, /* one rank needs no network */
    {.name = "NCCL_IB_DISABLE", .value = "1"},
    /* A cluster's own choices, such as NCCL_NET=IB, cannot be met on the loopback interface. */
    {.name = "NCCL_NET", .value = "Socket"},
    {.name = "NCCL_NET_PLUGIN", .value = "none"},
    {.name = "NCCL_SOCKET_FAMILY", .value = "AF_INET"},
    {.name = "NCCL_COMM_ID"},
};

static struct os_command command_of(const struct verifier *verifier)
{
    struct arena *arena = verifier->arena;
    struct environment environment =
        environment_of(arena, verifier->request->receipt, verifier->request->root);
    const struct host *host = verifier->request->host;
    if (environment.compat)
        environment.compat = host && host->own ? COMPAT_USED : COMPAT_UNUSED;
    struct os_command command = {0};
    environment_apply(arena, &environment, &command);

    VEC(struct os_variable) variables = {0};
    for (size_t i = 0; i < command.variable_count; i++)
        *vec_add(arena, &variables) = command.variables[i];
    for (size_t i = 0; i < COUNT_OF(extra_variables); i++)
        *vec_add(arena, &variables) = extra_variables[i];
    return (struct os_command){.variables = variables.items, .variable_count = variables.count};
}

static void run_job(struct worker *worker, struct job *job)
{
    job->answer = child_ask(worker->arena, &job->arguments, worker->pool->command, worker->pool->seconds);
}

static void run_cpu_jobs(void *argument)
{
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    for (size_t i = pool->next++; i < pool->jobs->count; i = pool->next++)
        if (!pool->jobs->items[i].on_gpu)
            run_job(worker, &pool->jobs->items[i]);
}

/* The GPU gets one child at a time: each context takes hundreds of megabytes of its memory, and a GPU in
 * exclusive mode refuses a second. */
void jobs_run(struct verifier *verifier, const struct jobs *jobs)
{
    struct pool pool = {.jobs = jobs, .command = command_of(verifier), .seconds = verifier->request->seconds};
    size_t count = MAX_OF(MIN_OF(MIN_OF(os_cpu_count(), MOST_WORKERS), jobs->count), 1);
    struct worker *workers = arena_array(verifier->arena, struct worker, count);
    for (size_t i = 0; i < count; i++) {
        struct error ignored; /* the other workers take the share of one that does not start */
        workers[i].pool = &pool;
        workers[i].arena = arena_child(verifier->arena);
        workers[i].thread = i ? os_thread_start(run_cpu_jobs, &workers[i], &ignored) : NULL;
    }
    vec_each (job, jobs)
        if (job->on_gpu)
            run_job(&workers[0], job);
    run_cpu_jobs(&workers[0]);
    for (size_t i = 0; i < count; i++)
        os_thread_join(workers[i].thread);
}

/* Applies and watches the limits. Runs in init. The kernel enforces these limits but keeps no count of its
 * refusals, so init looks at the use, more often as that nears a limit. A peak can pass between two looks, so
 * nine tenths count as reaching it. */
#include "inside/limit_watch.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum {
    SOONEST_MILLISECONDS = 3,
    LATEST_MILLISECONDS = 500,
    /* As fast as a command could use them up. */
    TASKS_PER_MILLISECOND = 10,
    BYTES_PER_MILLISECOND = 2 << 20,
    FILES_PER_MILLISECOND = 200,
};

enum status limits_apply(const struct limit_watch *watch, unsigned own_tasks, struct error *error)
{
    const struct run_limits *limits = watch->limits;
    for (size_t i = 0; i < RUN_CGROUPS; i++)
        if (limits->cgroups[i] >= 0 && write(limits->cgroups[i], "0", 1) < 0)
            return error_system(error, "cannot move the command into its cgroup");
    if (limits->processes == 0 || !watch->count_tasks)
        return STATUS_OK;
    /* The kernel counts a user's tasks in each user namespace, and so this sandbox's alone. Init keeps its
     * own higher limit, so that the guard can always start a thread. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NPROC, &limit) < 0)
        return error_system(error, "cannot limit the number of processes");
    limit.rlim_cur = MIN(limit.rlim_cur, limits->processes + own_tasks);
    limit.rlim_max = MIN(limit.rlim_max, limits->processes + own_tasks);
    return setrlimit(RLIMIT_NPROC, &limit) == 0 ? STATUS_OK
                                                : error_system(error, "cannot limit the number of processes");
}

/* Returns the milliseconds in which the rest could be used up. */
static uint64_t note_use(uint64_t used, uint64_t limit, uint64_t pace, bool *reached)
{
    *reached |= used >= limit - limit / 10;
    return *reached ? LATEST_MILLISECONDS : (limit - used) / pace;
}

static uint64_t look_at_tasks(struct limit_watch *watch)
{
    const struct run_limits *limits = watch->limits;
    if (limits->processes == 0 || !watch->count_tasks ||
        (watch->reached.processes && !limits->kernel_exempts))
        return LATEST_MILLISECONDS;
    size_t tasks = watch->count_tasks();
    uint64_t time = note_use(tasks, limits->processes, TASKS_PER_MILLISECOND, &watch->reached.processes);
    if (!limits->kernel_exempts)
        return time;
    watch->reached.ended_run |= tasks > limits->processes;
    return (limits->processes - MIN(tasks, limits->processes)) / TASKS_PER_MILLISECOND;
}

static uint64_t look_at_scratch(struct limit_watch *watch)
{
    struct statfs space;
    bool *reached = &watch->reached.scratch;
    if (watch->scratch < 0 || fstatfs(watch->scratch, &space) < 0)
        return LATEST_MILLISECONDS;
    uint64_t for_bytes = note_use(space.f_blocks - space.f_bfree, space.f_blocks,
                                  BYTES_PER_MILLISECOND / (uint64_t)space.f_bsize, reached);
    uint64_t for_files =
        note_use(space.f_files - space.f_ffree, space.f_files, FILES_PER_MILLISECOND, reached);
    return MIN(for_bytes, for_files);
}

int limits_look(struct limit_watch *watch)
{
    uint64_t for_tasks = look_at_tasks(watch);
    uint64_t for_scratch = look_at_scratch(watch);
    return (int)MAX(MIN(MIN(for_tasks, for_scratch), LATEST_MILLISECONDS), SOONEST_MILLISECONDS);
}

int limits_look_if_due(struct limit_watch *watch)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    int64_t now = clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
    if (now >= watch->next_look)
        watch->next_look = now + limits_look(watch);
    return (int)(watch->next_look - now);
}

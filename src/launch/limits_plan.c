/* Chooses how each limit is enforced. Runs in the launcher. Scratch space is one tmpfs of that size.
 * Processes are held by RLIMIT_NPROC, or for root by a cgroup. Memory needs a cgroup. */
#include "launch/limits_plan.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "policy/rule_text.h"

enum {
    UNMAPPED_USER = 65534
};

/* The kernel exempts the machine's root, whatever id that has in this user namespace. It owns /proc/sys. */
static bool is_exempt_from_process_limit(void)
{
    struct stat settings;
    if (stat("/proc/sys", &settings) < 0)
        return getuid() == 0;
    return settings.st_uid == getuid() && settings.st_uid != UNMAPPED_USER;
}

static void append_limit(struct text *text, const struct limit *limit)
{
    text_append(text, "`");
    rule_append_text(text, &limit->rule->source);
    text_append(text, "` (");
    rule_append_place(text, &limit->rule->source);
    text_append(text, ")");
}

static enum status refuse(const struct limit *limit, const char *whom, struct error *error)
{
    AUTO_TEXT struct text rule = {0};
    append_limit(&rule, limit);
    error_wrap(error, "the limit %s cannot be enforced%s", text_string(&rule), whom);
    return error->status;
}

static enum status limit_memory(struct limits_plan *plan, const char *controllers, struct arena *arena,
                                struct error *error)
{
    struct cgroup *group = &plan->main_group;
    TRY(cgroup_make(controllers, true, arena, group, error));
    /* Swap would stretch the limit. A kernel without swap lacks that file. */
    if (!cgroup_lower(group, "memory.max", plan->limits[LIMIT_MEMORY].amount) ||
        (!cgroup_lower(group, "memory.swap.max", 0) && errno != ENOENT))
        return error_system(error, "cannot set the limit in the cgroup %s", group->path);
    return STATUS_OK;
}

static enum status limit_processes(struct limits_plan *plan, struct cgroup *group, struct arena *arena,
                                   struct error *error)
{
    const struct limit *limit = &plan->limits[LIMIT_PROCESSES];
    if (!group->path)
        TRY(cgroup_make("pids", limit->rule != NULL, arena, group, error));
    if (!cgroup_lower(group, "pids.max", limit->amount))
        return error_system(error, "cannot set the limit in the cgroup %s", group->path);
    plan->for_init.processes = 0;
    return STATUS_OK;
}

enum status limits_prepare(const struct sandbox *sandbox, struct arena *arena, struct limits_plan *plan,
                           struct error *error)
{
    for (enum limit_kind kind = 0; kind < LIMIT_COUNT; kind++)
        plan->limits[kind] = sandbox_limit(sandbox, kind);
    const struct limit *processes = &plan->limits[LIMIT_PROCESSES];
    const struct limit *memory = &plan->limits[LIMIT_MEMORY];
    struct run_limits *told = &plan->for_init;
    told->processes = processes->amount;
    told->scratch = plan->limits[LIMIT_SCRATCH].amount;
    told->kernel_exempts = is_exempt_from_process_limit();

    bool shares_group = told->kernel_exempts && memory->rule && !cgroup_is_version_1("pids");
    if (memory->rule &&
        limit_memory(plan, shares_group ? "memory pids" : "memory", arena, error) != STATUS_OK)
        return refuse(memory, "", error);
    /* The default needs no cgroup: without one, init ends the run where a fork would have failed. */
    if (told->kernel_exempts &&
        limit_processes(plan, shares_group ? &plan->main_group : &plan->pids_group, arena, error) !=
            STATUS_OK &&
        processes->rule)
        return refuse(processes, " for root", error);
    told->cgroups[0] = plan->main_group.path ? plan->main_group.entrance : -1;
    told->cgroups[1] = plan->pids_group.path ? plan->pids_group.entrance : -1;
    return STATUS_OK;
}

/* NULL if the run stayed clear of the limit. */
static const char *what_happened(const struct limits_plan *plan, const struct limits_reached *reached,
                                 enum limit_kind kind)
{
    if (kind == LIMIT_MEMORY)
        return cgroup_has_counted(&plan->main_group, "memory.events", "oom") ? "ran out of memory at" : NULL;
    if (kind == LIMIT_SCRATCH)
        return reached->scratch ? "filled scratch space to or near" : NULL;
    if (reached->ended_run)
        return "was ended for having more processes and threads than";
    if (reached->processes)
        return "had processes and threads up to or near";
    bool was_refused =
        plan->for_init.processes == 0 && (cgroup_has_counted(&plan->main_group, "pids.events", "max") ||
                                          cgroup_has_counted(&plan->pids_group, "pids.events", "max"));
    return was_refused ? "was refused more processes and threads at" : NULL;
}

bool limits_describe(const struct limits_plan *plan, const struct limits_reached *reached,
                     enum limit_kind kind, struct error *notice)
{
    const char *event = what_happened(plan, reached, kind);
    if (!event)
        return false;
    const struct limit *limit = &plan->limits[kind];
    AUTO_TEXT struct text which = {0};
    char amount[LIMIT_TEXT_SIZE];
    limit_format_amount(kind, limit->amount, amount);
    if (limit->rule)
        append_limit(&which, limit);
    else
        text_format(&which, "of %s, the default; `limits { %s ... }` in a fragment can raise it", amount,
                    limit_name(kind));
    error_format(notice, STATUS_LIMIT, "the command %s the limit %s", event, text_string(&which));
    return true;
}

void limits_release(struct limits_plan *plan)
{
    cgroup_remove(&plan->pids_group);
    cgroup_remove(&plan->main_group);
}

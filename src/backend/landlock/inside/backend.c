/* The Landlock backend in wardcell-init, which shares the host's files, processes and network. Each step of
 * the view becomes a Landlock grant on its source, and the guard does the rest. */
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#include "backend/backend_inside.h"
#include "backend/landlock/inside/loopback.h"
#include "kernel/capabilities.h"
#include "kernel/descendants.h"
#include "kernel/open.h"

/* No path is resolved through a link, since other sandboxes may be changing the host's writable trees. */
static bool grant(const struct landlock *landlock, const char *path, bool is_directory,
                  enum landlock_access access)
{
    AUTO_CLOSE int file = open_without_links(AT_FDCWD, path, O_PATH, 0);
    return file >= 0 && landlock_grant(landlock, file, is_directory, access);
}

static bool grant_step(const struct landlock *landlock, const struct step *step)
{
    switch (step->kind) {
    case STEP_PROC:
        /* Root owns the kernel's settings there, and may change them with no capability. */
        return grant(landlock, step->path, true, geteuid() == 0 ? LANDLOCK_READ : LANDLOCK_WRITE);
    case STEP_DEV:
        return grant(landlock, step->path, true, LANDLOCK_LIST);
    case STEP_PTS:
        /* In a container /dev/ptmx is a link into that directory. */
        return (grant(landlock, step->path, true, LANDLOCK_DEVICE) &&
                grant(landlock, "/dev/ptmx", false, LANDLOCK_DEVICE)) ||
               errno == ELOOP || errno == ENOENT;
    case STEP_DEVICE:
        return grant(landlock, step->source, false, LANDLOCK_DEVICE);
    case STEP_FILE:
    case STEP_HOST:
    case STEP_CACHE:
    case STEP_SCRATCH:
        return grant(landlock, step->source, step->is_directory,
                     step->writable ? LANDLOCK_WRITE : LANDLOCK_READ);
    case STEP_EMPTY:
    case STEP_DIRECTORY:
        return !step->source || grant(landlock, step->source, true, LANDLOCK_LIST);
    default:
        return true;
    }
}

/* /proc and /dev hold what is the sandbox's beside what is not. Only the guard can tell which is which, so
 * the command itself gets no grant there. */
static bool is_only_for_guard(const struct step *step)
{
    return step->kind == STEP_PROC || step->kind == STEP_DEV || step->kind == STEP_PTS;
}

/* The guard adds a link there for what is created in the real directory. */
static bool is_writable_stand_in(const struct step *step)
{
    return step->kind == STEP_EMPTY && step->source && step->writable;
}

static enum status grant_view(const struct init_plan *plan, bool for_guard, struct landlock *landlock,
                              struct error *error)
{
    TRY(landlock_begin(plan->landlock_abi, false, landlock, error));
    TRY(landlock_grant_streams(landlock, error));
    FOR_EACH(step, &plan->view)
        if (((for_guard || !is_only_for_guard(step)) && !grant_step(landlock, step)) ||
            (for_guard && is_writable_stand_in(step) &&
             !grant(landlock, step->source, true, LANDLOCK_MAKE_LINKS)))
            return error_system(error, "cannot grant %s", step->path);
    return STATUS_OK;
}

/* Only the guard's rules have the whole directory of each granted name. */
static enum status hold_directories(const struct init_plan *plan, const struct landlock *landlock,
                                    struct confinement *confinement, struct error *error)
{
    const struct strings *directories = &plan->names.directories;
    struct held_directory *held = calloc(directories->count, sizeof *held);
    if (!(confinement->held = held))
        return error_no_memory(error);
    FOR_EACH(directory, directories) {
        int real = open_without_links(AT_FDCWD, *directory, O_PATH | O_DIRECTORY, 0);
        if (real < 0 || !landlock_grant(landlock, real, true, LANDLOCK_WRITE))
            return error_system(error, "cannot grant the names in %s", *directory);
        *held++ = (struct held_directory){real, .listings = -1, .shown_listings = -1};
    }
    return STATUS_OK;
}

static enum status confine(const struct init_plan *plan, struct confinement *confinement, struct error *error)
{
    /* If init's parent is killed, init must live on to end the rest. */
    if (prctl(PR_SET_PDEATHSIG, 0, 0, 0, 0) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
        return error_system(error, "cannot adopt the sandbox's processes");
    TRY(loopback_open(plan->connect_requests, &confinement->network, error));
    struct landlock own;
    TRY(grant_view(plan, true, &own, error));
    TRY(grant_view(plan, false, &confinement->landlock, error));
    if (plan->names.directories.count > 0)
        TRY(hold_directories(plan, &own, confinement, error));
    FOR_EACH(step, &plan->view) {
        if (step->kind == STEP_FILE && strcmp(step->path, JOURNAL_DENIALS_PATH) == 0 &&
            (confinement->journal = open_without_links(AT_FDCWD, step->source, O_WRONLY, 0)) < 0)
            return error_system(error, "cannot open %s", step->source);
    }
    /* With no new privileges, root does not get its capabilities back by executing a program. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || !capabilities_set(0, 0) ||
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_system(error, "cannot drop privileges");
    if (chdir(plan->directory) < 0)
        return error_system(error, "cannot enter the working directory %s", plan->directory);
    return landlock_enforce(&own) ? STATUS_OK : error_system(error, "cannot enforce the Landlock rules");
}

static pid_t inner_group(pid_t process)
{
    pid_t group = getpgid(process);
    return is_descendant(group) ? group : 0;
}

const struct backend_inside landlock_inside = {
    .confine = confine,
    .kill_all = descendants_end,
    .missed_network = loopback_missed_network,
    .walls = {.is_inside = is_descendant, .inner_group = inner_group},
};

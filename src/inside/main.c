/* wardcell-init: the sandbox's first process, and the only one of Wardcell's programs that the command's
 * system calls reach. Its one argument is the number of a descriptor that holds the launcher's plan. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "backend/backend_inside.h"
#include "inside/init.h"
#include "kernel/standard_streams.h"
#include "protocol/init_messages.h"

static const struct backend_inside *const backends[BACKEND_COUNT] = {
    [BACKEND_NAMESPACES] = &namespaces_inside,
    [BACKEND_LANDLOCK] = &landlock_inside,
};

/* The plan borrows from a mapping that lasts as long as the process. */
static bool read_plan(const char *number, struct init_plan *plan)
{
    static struct arena arena;
    int given = (int)strtol(number, NULL, 10);
    AUTO_CLOSE int file = given > STDERR_FILENO ? given : -1;
    struct stat status;
    if (fstat(file, &status) < 0)
        return false;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return false;
    struct transfer transfer = {.input = cursor_over(bytes, (size_t)status.st_size), .arena = &arena};
    transfer_init_plan(&transfer, plan);
    return transfer_succeeded(&transfer);
}

int main(int count, char **arguments)
{
    static struct init_plan plan;
    if (count != 2 || !read_plan(arguments[1], &plan)) {
        fputs(INIT_PROGRAM ": cannot read a plan. Only a wardcell of version " WARDCELL_VERSION
                           " starts this program: to run a command, use `wardcell run`.\n",
              stderr);
        return EXIT_NOTHING_RAN;
    }
    /* Otherwise one of init's own files could get the number of a closed stream, and be taken for that
     * stream. */
    if (!standard_streams_reserve()) {
        perror(INIT_PROGRAM ": a standard stream is closed, and /dev/null cannot stand in for it");
        return EXIT_NOTHING_RAN;
    }
    init_main(backends[plan.backend], &plan);
}

/* wardcell-init: the sandbox's first process, and the only one of Wardcell's programs that the command's
 * system calls reach. Its one argument is the number of the channel on which the launcher sends the plan. */
#include <stdio.h>
#include <sys/mman.h>

#include "backend/backend_inside.h"
#include "inside/init.h"
#include "kernel/standard_streams.h"
#include "protocol/init_messages.h"

static const struct backend_inside *const backends[BACKEND_COUNT] = {
    [BACKEND_NAMESPACES] = &namespaces_inside,
    [BACKEND_LANDLOCK] = &landlock_inside,
};

/* The message is the part's size. With it come a file that holds the part, and the part's descriptors. The
 * plan borrows from a mapping that lasts as long as the process. */
static bool receive(plan_part *transfer_part, struct init_plan *plan)
{
    static struct arena arena;
    struct transfer transfer = {.arena = &arena, .descriptor_count = 1};
    size_t size;
    ssize_t length = channel_receive_many(plan->control, &size, sizeof size, transfer.descriptors,
                                          COUNT_OF(transfer.descriptors), 0);
    /* The launcher has refused the policy, or has been interrupted. */
    if (length == 0)
        _exit(EXIT_NOTHING_RAN);
    if (length != sizeof size)
        return false;
    AUTO_CLOSE int file = transfer.descriptors[0];
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return false;
    transfer.input = cursor_over(bytes, size);
    transfer_part(&transfer, plan);
    return transfer_succeeded(&transfer);
}

int main(int count, char **arguments)
{
    static struct init_plan plan;
    /* Otherwise one of init's own files could get the number of a closed stream, and be taken for that
     * stream. */
    if (!standard_streams_reserve()) {
        perror(INIT_PROGRAM ": a standard stream is closed, and /dev/null cannot stand in for it");
        return EXIT_NOTHING_RAN;
    }
    plan.control = count == 2 ? (int)strtol(arguments[1], NULL, 10) : -1;
    if (plan.control <= STDERR_FILENO || !receive(transfer_init_rules, &plan) ||
        !receive(transfer_init_plan, &plan)) {
        fputs(INIT_PROGRAM ": cannot read a plan. Only a wardcell of version " WARDCELL_VERSION
                           " starts this program: to run a command, use `wardcell run`.\n",
              stderr);
        return EXIT_NOTHING_RAN;
    }
    init_main(backends[plan.backend], &plan);
}

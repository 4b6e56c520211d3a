/* Compiles the command's seccomp filter. The program is a binary search over runs of call numbers that share
 * an answer. It is emitted here, not by libseccomp, since it depends on the policy and libseccomp takes a
 * millisecond to compile one. */
#include "launch/syscall_filter.h"

#include <linux/ioprio.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "policy/syscalls.h"

const struct syscall_entry syscall_table[] = {
#include "syscall_numbers.h"
};
const size_t syscall_table_size = COUNT_OF(syscall_table);

enum {
    LONGEST_JUMP = 255,
};

#define ONE_OF(...)                                                                                          \
    .kind = TRAP_IF_ONE_OF, .values = (const uint32_t[]){__VA_ARGS__},                                       \
    .value_count = sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

/* Arguments with which an allowed call is refused all the same. */
static const struct refusal {
    int number;
    bool unless; /* refuse when the condition does not hold */
    struct trap condition;
} refusals[] = {
    {SYS_clone, false, {.kind = TRAP_IF_ANY_BIT, .mask = NAMESPACE_FLAGS, .error = EPERM}},
    {SYS_unshare, false, {.kind = TRAP_IF_ANY_BIT, .mask = NAMESPACE_FLAGS, .error = EPERM}},
    /* Typing into the user's terminal, or changing its line discipline. */
    {SYS_ioctl, false, {ONE_OF(TIOCSTI, TIOCLINUX, TIOCSETD), .argument = 1, .error = EPERM}},
    /* Other families, such as AF_VSOCK, are not held in by a network namespace. */
    {SYS_socket, true, {ONE_OF(AF_UNIX, AF_INET, AF_INET6, AF_NETLINK), .error = EAFNOSUPPORT}},
    {SYS_socketpair, true, {ONE_OF(AF_UNIX, AF_INET, AF_INET6), .error = EAFNOSUPPORT}},
    /* The command's process group may have members outside. */
    {SYS_setpriority, false, {ONE_OF(PRIO_PGRP), .error = EPERM}},
    {SYS_ioprio_set, false, {ONE_OF(IOPRIO_WHO_PGRP), .error = EPERM}},
};

/* The answer for the numbers from `first` up to the next run. */
struct run {
    uint32_t first;
    uint32_t action;
    const struct refusal *refusal;
    uint32_t refusal_action;
    struct trap trap; /* a condition on which the guard is asked */
};

/* Written from the end backwards, so that every jump's target is known. A label counts from the end. */
struct emitter {
    struct sock_filter *end;
    size_t length;
    struct {
        uint32_t action;
        size_t label;
    } returns[8]; /* recent return instructions, to be shared */
};

/* Past the limit it only counts, and filter_compile() refuses the result. */
static size_t emit(struct emitter *emitter, uint16_t code, uint32_t value, size_t if_true, size_t if_false)
{
    if (emitter->length < BPF_MAXINSNS)
        emitter->end[-1 - (ptrdiff_t)emitter->length] =
            (struct sock_filter){code, (uint8_t)if_true, (uint8_t)if_false, value};
    return ++emitter->length;
}

static size_t emit_return(struct emitter *emitter, uint32_t action)
{
    size_t slot = 0;
    while (slot + 1 < COUNT_OF(emitter->returns) && emitter->returns[slot].label &&
           emitter->returns[slot].action != action)
        slot++;
    size_t label = emitter->returns[slot].label;
    if (!label || emitter->returns[slot].action != action || emitter->length - label > LONGEST_JUMP / 2) {
        emitter->returns[slot].action = action;
        emitter->returns[slot].label = emit(emitter, BPF_RET | BPF_K, action, 0, 0);
    }
    return emitter->returns[slot].label;
}

/* A conditional jump has only eight bits, so a far target is reached through an unconditional one. */
static size_t bring_near(struct emitter *emitter, size_t label)
{
    size_t distance = emitter->length - label;
    return distance < LONGEST_JUMP ? label : emit(emitter, BPF_JMP | BPF_JA, (uint32_t)distance, 0, 0);
}

static size_t emit_test(struct emitter *emitter, uint16_t test, uint32_t value, size_t if_true,
                        size_t if_false)
{
    if_true = bring_near(emitter, if_true);
    if_false = bring_near(emitter, if_false);
    return emit(emitter, BPF_JMP | test | BPF_K, value, emitter->length - if_true,
                emitter->length - if_false);
}

static size_t emit_load(struct emitter *emitter, size_t offset)
{
    return emit(emitter, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset, 0, 0);
}

/* The kernel reads only the low half of an integer argument, so junk in the high half changes nothing. */
static size_t emit_condition(struct emitter *emitter, const struct trap *trap, size_t holds, size_t fails)
{
    size_t offset = offsetof(struct seccomp_data, args) + trap->argument * sizeof(uint64_t);
    switch (trap->kind) {
    case TRAP_IF_ANY_BIT:
        emit_test(emitter, BPF_JSET, trap->mask, holds, fails);
        break;
    case TRAP_IF_NO_BIT:
        emit_test(emitter, BPF_JSET, trap->mask, fails, holds);
        break;
    case TRAP_IF_ZERO:
        emit_test(emitter, BPF_JEQ, 0, holds, fails);
        break;
    /* A pointer is the exception: it is NULL only if both halves are zero. */
    case TRAP_IF_POINTER:
        emit_test(emitter, BPF_JEQ, 0, fails, holds);
        emit_test(emitter, BPF_JEQ, 0, emit_load(emitter, offset + sizeof(uint32_t)), holds);
        break;
    case TRAP_IF_ONE_OF:
        for (size_t i = 0; i < trap->value_count; i++)
            fails = emit_test(emitter, BPF_JEQ, trap->values[i], holds, fails);
        break;
    default:
        return holds;
    }
    return emit_load(emitter, offset);
}

/* The refusal is emitted last and so tested first: no trap can let a refused argument through. */
static size_t emit_run(struct emitter *emitter, const struct run *run)
{
    size_t next = emit_return(emitter, run->action);
    if (run->trap.kind != TRAP_NEVER)
        next = emit_condition(emitter, &run->trap, emit_return(emitter, SECCOMP_RET_USER_NOTIF), next);
    if (!run->refusal)
        return next;
    const struct trap *condition = &run->refusal->condition;
    size_t refuse = emit_return(emitter, run->refusal_action);
    return run->refusal->unless ? emit_condition(emitter, condition, next, refuse)
                                : emit_condition(emitter, condition, refuse, next);
}

static size_t emit_search(struct emitter *emitter, const struct run *runs, size_t count)
{
    if (count == 1)
        return emit_run(emitter, runs);
    size_t half = count / 2;
    size_t upper = emit_search(emitter, runs + half, count - half);
    size_t lower = emit_search(emitter, runs, half);
    return emit_test(emitter, BPF_JGE, runs[half].first, upper, lower);
}

static struct run run_for(const struct sandbox *sandbox, const struct guard_scope *scope,
                          const struct syscall_entry *call)
{
    struct run run = {.first = (uint32_t)call->number, .action = SECCOMP_RET_ALLOW};
    struct decision decision = decide_syscall(sandbox, call->name);
    if (decision.verdict != VERDICT_ALLOW) {
        /* On ENOSYS the C library falls back from clone3 to clone, whose flags a filter can read. */
        bool absent = call->number == SYS_clone3 || syscall_class(call->name) == SYSCALL_UNKNOWN;
        run.action = SECCOMP_RET_ERRNO | (absent ? ENOSYS : EPERM);
        return run;
    }
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (refusals[i].number == call->number)
            run.refusal = &refusals[i];
    if (run.refusal) {
        bool is_reported = run.refusal->condition.mask == NAMESPACE_FLAGS && guard_takes_refusals(scope);
        run.refusal_action =
            is_reported ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | (uint32_t)run.refusal->condition.error;
    }
    struct trap trap = guard_trap(scope, call->number);
    if (trap.kind == TRAP_ALWAYS)
        run.action = SECCOMP_RET_USER_NOTIF;
    else if (trap.kind == TRAP_REFUSE)
        run.action = SECCOMP_RET_ERRNO | (uint32_t)trap.error;
    else
        run.trap = trap;
    return run;
}

static bool is_plain(const struct run *run)
{
    return !run->refusal && run->trap.kind == TRAP_NEVER;
}

struct runs {
    LIST_OF(struct run);
};

static bool add_run(struct arena *arena, struct runs *runs, struct run run)
{
    const struct run *last = runs->count > 0 ? &runs->items[runs->count - 1] : NULL;
    return (last && is_plain(last) && is_plain(&run) && last->action == run.action) ||
           LIST_APPEND(arena, runs, run);
}

enum status filter_compile(const struct sandbox *sandbox, const struct guard_scope *scope,
                           struct arena *arena, struct sock_fprog *program, struct error *error)
{
    struct runs runs = {0};
    /* A number that the table lacks is refused, so a call that a later kernel adds cannot get round the
     * guard. */
    struct run unknown = {.action = SECCOMP_RET_ERRNO | ENOSYS};
    for (const struct syscall_entry *call = syscall_table; call < syscall_table + syscall_table_size;
         call++) {
        if ((unknown.first < (uint32_t)call->number && !add_run(arena, &runs, unknown)) ||
            !add_run(arena, &runs, run_for(sandbox, scope, call)))
            return error_no_memory(error);
        unknown.first = (uint32_t)call->number + 1;
    }
    /* The last run also takes in the x32 calls, whose numbers have a high bit set. */
    struct sock_filter buffer[BPF_MAXINSNS];
    struct emitter emitter = {.end = buffer + BPF_MAXINSNS};
    if (!add_run(arena, &runs, unknown))
        return error_no_memory(error);
    emit_search(&emitter, runs.items, runs.count);
    /* Another architecture numbers its calls differently, so none of those may reach the search. */
    size_t native = emit_load(&emitter, offsetof(struct seccomp_data, nr));
    emit_test(&emitter, BPF_JEQ, NATIVE_ARCHITECTURE, native,
              emit_return(&emitter,
                          guard_takes_refusals(scope) ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_KILL_PROCESS));
    emit_load(&emitter, offsetof(struct seccomp_data, arch));
    if (emitter.length > BPF_MAXINSNS)
        return error_set(error, STATUS_LIMIT, "the system call rules do not fit in one seccomp filter");

    program->len = (unsigned short)emitter.length;
    program->filter = arena_allocate(arena, emitter.length, sizeof *buffer);
    if (!program->filter)
        return error_no_memory(error);
    memcpy(program->filter, emitter.end - emitter.length, emitter.length * sizeof *buffer);
    return STATUS_OK;
}

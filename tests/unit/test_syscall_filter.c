/* Interprets the emitted filter, and compares it with the decisions and the guard's table. */
#include "support/unit.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/syscall.h>

#include "launch/init_filter.h"
#include "launch/syscall_filter.h"
#include "policy/syscalls.h"

static uint32_t interpret(const struct sock_fprog *program, const struct seccomp_data *data)
{
    uint32_t loaded = 0;
    for (size_t next = 0;;) {
        assert_in_range(next, 0, program->len - 1);
        const struct sock_filter *step = &program->filter[next++];
        if (BPF_CLASS(step->code) == BPF_RET)
            return step->k;
        if (BPF_CLASS(step->code) == BPF_LD) {
            memcpy(&loaded, (const char *)data + step->k, sizeof loaded);
            continue;
        }
        if (step->code == (BPF_ALU | BPF_AND | BPF_K)) {
            loaded &= step->k;
            continue;
        }
        int test = BPF_OP(step->code);
        bool holds = test == BPF_JEQ   ? loaded == step->k
                     : test == BPF_JGT ? loaded > step->k
                     : test == BPF_JGE ? loaded >= step->k
                                       : loaded & step->k;
        next += test == BPF_JA ? step->k : holds ? step->jt : step->jf;
    }
}

static struct sandbox *deny_at_random(uint64_t *seed, size_t one_in)
{
    struct error error;
    CLEANUP(policy_free_pointer) struct policy *policy = NULL;
    assert_ok(policy_new_request(&policy, &error), &error);
    for (size_t i = 0; i < syscall_table_size; i++) {
        struct rule_source rule = {.kind = RULE_DENY_SYSCALL, .value = syscall_table[i].name};
        if (random_below(seed, one_in) == 0 && syscall_class(rule.value) == SYSCALL_ORDINARY)
            assert_ok(policy_add(policy, &rule, &error), &error);
    }
    struct sandbox *sandbox = NULL;
    assert_ok(sandbox_compose(&(struct composition){.request = policy}, &sandbox, &error), &error);
    return sandbox;
}

static uint32_t expected_for_allowed(struct trap trap, uint64_t argument)
{
    bool trapped = trap.kind == TRAP_ALWAYS || (trap.kind == TRAP_IF_ANY_BIT && (argument & trap.mask)) ||
                   (trap.kind == TRAP_IF_NO_BIT && !(argument & trap.mask)) ||
                   (trap.kind == TRAP_IF_ZERO && (uint32_t)argument == 0) ||
                   (trap.kind == TRAP_IF_POINTER && argument);
    for (size_t i = 0; i < trap.value_count; i++)
        trapped |= trap.values[i] == (uint32_t)argument;
    if (trap.kind == TRAP_REFUSE)
        return SECCOMP_RET_ERRNO | (uint32_t)trap.error;
    return trapped ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ALLOW;
}

static void check_every_call(const struct sock_fprog *program, const struct sandbox *sandbox,
                             const struct guard_scope *scope, uint64_t argument)
{
    struct seccomp_data data = {.arch = program->filter[1].k};
    for (size_t i = 0; i < COUNT_OF(data.args); i++)
        data.args[i] = argument;
    const struct syscall_entry *call = syscall_table;
    for (data.nr = 0; data.nr < 1024; data.nr++) {
        uint32_t action = interpret(program, &data);
        if (call == syscall_table + syscall_table_size || call->number != data.nr) {
            assert_int_equal(action, SECCOMP_RET_ERRNO | ENOSYS);
            continue;
        }
        if (decide_syscall(sandbox, call++->name).verdict != VERDICT_ALLOW)
            assert_int_equal(action & SECCOMP_RET_ACTION_FULL, SECCOMP_RET_ERRNO);
        else if (data.nr != SYS_socket && data.nr != SYS_socketpair)
            assert_int_equal(action, expected_for_allowed(guard_trap(scope, data.nr), argument));
    }
    data.nr = 0x40000000 | SYS_getpid;
    assert_int_equal(interpret(program, &data), SECCOMP_RET_ERRNO | ENOSYS);
    data.arch = AUDIT_ARCH_I386;
    assert_int_equal(interpret(program, &data),
                     guard_takes_refusals(scope) ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_KILL_PROCESS);
}

static void the_filter_agrees_with_the_decisions(void **state)
{
    (void)state;
    static const size_t densities[] = {1000, 20, 2};
    static const uint64_t arguments[] = {0, 3, 0x40, 0x200000, 1ULL << 32};
    uint64_t seed = 1;
    for (unsigned round = 0; round < 96; round++) {
        struct guard_scope scope = {.changes = round & 1,
                                    .reads = round & 2,
                                    .unix_sockets = round & 4,
                                    .connections = round & 8,
                                    .group_signals = round & 16};
        CLEANUP(sandbox_free_pointer) struct sandbox *sandbox = deny_at_random(&seed, densities[round / 32]);
        AUTO_ARENA struct arena arena = {0};
        struct sock_fprog program;
        struct error error;
        assert_ok(filter_compile(sandbox, &scope, &arena, &program, &error), &error);
        for (size_t i = 0; i < COUNT_OF(arguments); i++)
            check_every_call(&program, sandbox, &scope, arguments[i]);
    }
}

static void names_have_their_class(void **state)
{
    (void)state;
    assert_int_equal(syscall_class("accept"), SYSCALL_ORDINARY);
    assert_int_equal(syscall_class("writev"), SYSCALL_ORDINARY);
    assert_int_equal(syscall_class("perf_event_open"), SYSCALL_BLOCKED);
    assert_int_equal(syscall_class("io_uring_setup"), SYSCALL_FORBIDDEN);
    assert_int_equal(syscall_class("ptrase"), SYSCALL_UNKNOWN);
    assert_string_equal(syscall_suggestion("ptrase"), "ptrace");
}

/* A jump that goes astray would refuse a listed call, or allow its neighbours. */
static void init_may_make_exactly_the_calls_that_its_filter_names(void **state)
{
    (void)state;
    AUTO_ARENA struct arena arena = {0};
    struct sock_fprog program;
    struct error error;
    assert_ok(init_filter_compile(false, &arena, &program, &error), &error);
    const struct sock_filter *allow = &program.filter[program.len - 1];
    size_t allowed = 0;
    for (struct seccomp_data data = {.arch = program.filter[1].k}; data.nr < 1024; data.nr++) {
        bool is_named = data.nr == SYS_mmap || data.nr == SYS_mprotect || data.nr == SYS_ioctl;
        for (const struct sock_filter *step = program.filter; step < allow; step++)
            is_named |= step->code == (BPF_JMP | BPF_JEQ | BPF_K) && step->k == (uint32_t)data.nr &&
                        step + 1 + step->jt == allow;
        assert_int_equal(interpret(&program, &data),
                         is_named ? SECCOMP_RET_ALLOW : SECCOMP_RET_ERRNO | ENOSYS);
        allowed += is_named;
    }
    assert_in_range(allowed, 80, 130);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(init_may_make_exactly_the_calls_that_its_filter_names),
        cmocka_unit_test(the_filter_agrees_with_the_decisions),
        cmocka_unit_test(names_have_their_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Spawning: what a caller can rely on, and then many threads that share one sandbox. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "checks.h"

enum {
    THREADS = 8,
#ifdef __SANITIZE_THREAD__
    SPAWNS = 1000,
#else
    /* A leak or an overrun shows at the first. */
    SPAWNS = 80,
#endif
};

static _Thread_local wardcell_error error;
static const char *helper;
static char directory[4096];
static wardcell_sandbox *sandbox;
static wardcell_context *context;

static void ok(wardcell_status status)
{
    if (status != WARDCELL_OK)
        fprintf(stderr, "%s\n", error.message);
    CHECK(status == WARDCELL_OK);
}

static void compose(const char *text, const wardcell_owner *network_owner)
{
    wardcell_policy *policy;
    wardcell_sandbox_free(sandbox);
    wardcell_context_free(context);
    ok(wardcell_policy_new(&policy, &error));
    ok(wardcell_policy_add_preset(policy, WARDCELL_PRESET_WORKSPACE, &error));
    ok(wardcell_policy_add_text(policy, "test.sbx", text, strlen(text), &error));
    if (network_owner)
        ok(wardcell_policy_set_owner(policy, WARDCELL_BOUNDARY_NETWORK, network_owner, &error));
    wardcell_composition composition = {
        .size = sizeof composition, .request = policy, .workspaces = LIST(directory)};
    ok(wardcell_compose(&composition, &sandbox, &error));
    wardcell_policy_free(policy);
    ok(wardcell_context_discover(sandbox, directory, LIST("PATH=/usr/bin:/bin", "TOKEN=dummy"), &context,
                                 &error));
}

static wardcell_status try_spawn(wardcell_spawn_options options, wardcell_process **process)
{
    options.size = sizeof options;
    options.helper = options.helper ? options.helper : helper;
    return wardcell_spawn(sandbox, context, &options, process, &error);
}

static wardcell_process *start(const char *script, wardcell_spawn_options options)
{
    wardcell_process *process;
    const char *arguments[] = {"sh", "-c", script, NULL};
    options.arguments = arguments;
    ok(try_spawn(options, &process));
    return process;
}

static wardcell_outcome finish(wardcell_process *process)
{
    wardcell_outcome outcome = {.size = sizeof outcome};
    ok(wardcell_process_wait(process, true, &outcome, &error));
    CHECK(outcome.ended);
    ok(wardcell_process_kill(process, SIGTERM, &error));
    wardcell_process_free(process);
    return outcome;
}

static void expect_refusal(wardcell_spawn_options options, wardcell_status status, const char *words)
{
    static const char *const harmless[] = {"true", NULL};
    wardcell_process *process;
    options.arguments = options.arguments ? options.arguments : harmless;
    CHECK(try_spawn(options, &process) == status && !process && strstr(error.message, words));
}

/* Starts a script whose output and errors go to a pipe, and returns the end to read. */
static int start_piped(const char *script, wardcell_spawn_options options, wardcell_process **process)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    options.streams = (const int[]){-1, ends[1], ends[1]};
    *process = start(script, options);
    close(ends[1]);
    return ends[0];
}

static void expect_output(int output, const char *expected)
{
    char text[256] = {0};
    size_t length = 0;
    for (ssize_t got; (got = read(output, text + length, sizeof text - 1 - length)) > 0;)
        length += (size_t)got;
    close(output);
    CHECK(strcmp(text, expected) == 0);
}

static void only_what_was_chosen_is_inherited(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    signal(SIGPIPE, SIG_IGN);
    wardcell_process *process;
    int output = start_piped("pwd; echo $WARDCELL$TOKEN; ls /proc/$$/fd; cat; exec grep -cE "
                             "'^Sig(Blk|Ign):.*0{7}$' /proc/self/status",
                             (wardcell_spawn_options){.directory = "/usr/bin"}, &process);
    expect_output(output, "/usr/bin\n1\n0\n1\n2\n2\n");
    CHECK(finish(process).exit_status == 0);
    sigset_t kept;
    pthread_sigmask(SIG_UNBLOCK, &mask, &kept);
    CHECK(sigismember(&kept, SIGUSR1) && !sigismember(&kept, SIGTERM) && signal(SIGPIPE, SIG_DFL) == SIG_IGN);
}

static void commands_end_on_request(void)
{
    const int signals[] = {SIGTERM, SIGKILL, 0};
    for (size_t i = 0; i < 3; i++) {
        wardcell_process *process;
        wardcell_outcome outcome = {.size = sizeof outcome};
        int output = start_piped("sleep 600 & exec sleep 600", (wardcell_spawn_options){0}, &process);
        ok(wardcell_process_wait(process, false, &outcome, &error));
        CHECK(!outcome.ended && wardcell_process_kill(process, SIGSTOP, &error) == WARDCELL_INVALID);
        if (signals[i]) {
            ok(wardcell_process_kill(process, signals[i], &error));
            CHECK(poll(&(struct pollfd){.fd = wardcell_process_descriptor(process), .events = POLLIN}, 1,
                       -1) == 1);
            CHECK(finish(process).exit_status == 128 + signals[i]);
        } else {
            wardcell_process_free(process);
        }
        CHECK(poll(&(struct pollfd){.fd = output}, 1, 0) == 1);
        close(output);
    }
    wardcell_outcome late = finish(start("sleep 600", (wardcell_spawn_options){.timeout_seconds = 0.05}));
    CHECK(late.exit_status == 124 && late.timed_out);
    wardcell_outcome prompt = finish(start("exit 124", (wardcell_spawn_options){.timeout_seconds = 600}));
    CHECK(prompt.exit_status == 124 && !prompt.timed_out);
}

static void a_command_ends_with_its_caller(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t caller = fork();
    if (caller == 0) {
        start("sleep 600", (wardcell_spawn_options){.streams = (const int[]){-1, ends[1], ends[1]}});
        raise(SIGKILL);
    }
    close(ends[1]);
    expect_output(ends[0], "");
    int status;
    CHECK(waitpid(caller, &status, 0) == caller && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void the_caller_may_ignore_its_children(void)
{
    signal(SIGCHLD, SIG_IGN);
    CHECK(finish(start("exit 7", (wardcell_spawn_options){0})).exit_status == 7);
    signal(SIGCHLD, SIG_DFL);
}

static void count_denial(void *count, const wardcell_denial *denial)
{
    CHECK(strcmp(denial->kind, "write") == 0 && strstr(denial->target, "/locked\x1b"));
    CHECK(strstr(denial->message, "/locked\\x1b") && strstr(denial->message, "test.sbx:1"));
    CHECK(denial->rule->field == WARDCELL_DENY_WRITE);
    ++*(size_t *)count;
}

static void unread_denials_never_hold_a_command_up(void)
{
    size_t count = 0;
    wardcell_process *process;
    int output = start_piped("exec 2> /dev/null; for n in $(seq 2000); do true > locked\x1b$n; done; "
                             "echo done > open; cat open",
                             (wardcell_spawn_options){.on_denial = count_denial, .state = &count}, &process);
    expect_output(output, "done\n");
    size_t missed = finish(process).missed_denials;
    CHECK(count > 0 && count + missed == 2000);
}

/* The test's network namespace has only its loopback, and nothing answers the allowed request. */
static void network_rules_hold(void)
{
    int server = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(8080), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK(bind(server, (struct sockaddr *)&address, sizeof address) == 0 && listen(server, 1) == 0);
    compose("fragment \"a\" { net { allow_http \"localhost:8080\" { allow_requests \"GET /a\" } } }", NULL);
    wardcell_process *process;
    expect_output(start_piped("curl -so /dev/null -w %{http_code} localhost:8080/b",
                              (wardcell_spawn_options){0}, &process),
                  "403");
    finish(process);
    CHECK(poll(&(struct pollfd){.fd = server, .events = POLLIN}, 1, 0) == 0);
    process = start("curl localhost:8080/a", (wardcell_spawn_options){0});
    CHECK(poll(&(struct pollfd){.fd = server, .events = POLLIN}, 1, 60000) == 1);
    close(server);
    finish(process);
}

static void a_cache_needs_a_state_directory(void)
{
    compose("fragment \"a\" { fs { cache \"/var/kept\" } }", NULL);
    wardcell_spawn_options options = {.state_directory = getenv("HOME")};
    CHECK(finish(start("echo exit 9 > /var/kept/script", options)).exit_status == 0);
    CHECK(finish(start(". /var/kept/script", options)).exit_status == 9);
    CHECK(finish(start("test ! -e /var/kept/script", (wardcell_spawn_options){0})).exit_status == 0);
    wardcell_context_free(context);
    wardcell_runtime runtime = {.size = sizeof runtime, .home = "", .git_dirs = LIST(NULL)};
    ok(wardcell_context_new(sandbox, &runtime, &context, &error));
    expect_refusal((wardcell_spawn_options){0}, WARDCELL_INVALID, "`state_directory`");
}

static void expect_file(const char *name, wardcell_verdict verdict)
{
    char text[sizeof directory + 32];
    wardcell_decision decision;
    snprintf(text, sizeof text, "%s/%s", directory, name);
    ok(wardcell_decide_file(sandbox, context, text, &decision, &error));
    CHECK(decision.verdict == verdict);
    snprintf(text, sizeof text, "true >> %s", name);
    CHECK((finish(start(text, (wardcell_spawn_options){0})).exit_status == 0) == (verdict == WARDCELL_WRITE));
}

static void a_discovered_context_decides_as_a_launch_does(void)
{
    CHECK(symlink("target", "link") == 0);
    compose("fragment \"a\" { fs { deny_read \"$WORKSPACE/link\" } }", NULL);
    expect_file("target", WARDCELL_DENY);
    expect_file("beside", WARDCELL_WRITE);
    wardcell_decision decision;
    ok(wardcell_decide_root(sandbox, context, WARDCELL_ROOT_SYSTEM, &decision, &error));
    CHECK(decision.verdict == WARDCELL_READ);
}

static void a_loaded_policy_cannot_shed_what_it_found(void)
{
    wardcell_policy *policy;
    wardcell_ceiling *ceiling;
    wardcell_sandbox *other;
    wardcell_load_options options = {sizeof options, directory, .environment = (const char *const *)environ};
    ok(wardcell_policy_load(&options, &policy, &error));
    CHECK(wardcell_ceiling_new(policy, "a", NULL, &ceiling, &error) == WARDCELL_INVALID);
    wardcell_composition composition = {sizeof composition, policy, .workspaces = LIST("/")};
    CHECK(wardcell_compose(&composition, &other, &error) == WARDCELL_INVALID);
    composition.workspaces = NULL;
    ok(wardcell_compose(&composition, &other, &error));
    wardcell_policy_free(policy);
    bool protects = false;
    const wardcell_rule *rule;
    for (size_t i = 0; (rule = wardcell_sandbox_rule(other, i)); i++)
        protects |= rule->is_protected && strstr(rule->value, "/.wardcell.sbx");
    CHECK(protects);
    wardcell_sandbox_free(other);

    FILE *file = fopen(".wardcell.sbx", "w");
    CHECK(file && fputs("workspace { fs { allow_read \"/\" } }", file) >= 0 && fclose(file) == 0);
    CHECK(wardcell_policy_load(&options, &policy, &error) == WARDCELL_UNTRUSTED && !policy);
    CHECK(unlink(".wardcell.sbx") == 0);
}

static void failures_name_their_cause(void)
{
    expect_refusal((wardcell_spawn_options){.arguments = LIST("no-such-program")}, WARDCELL_NOT_FOUND,
                   "no-such-program");
    expect_refusal((wardcell_spawn_options){.arguments = LIST("/etc/passwd")}, WARDCELL_NOT_EXECUTABLE,
                   "/etc/passwd");
    expect_refusal((wardcell_spawn_options){.directory = "/no/such"}, WARDCELL_SYSTEM, "/no/such");
    expect_refusal((wardcell_spawn_options){.helper = "/no/such"}, WARDCELL_SYSTEM, "/no/such");
    expect_refusal((wardcell_spawn_options){.helper = "/bin/true"}, WARDCELL_SYSTEM, "helper");
    expect_refusal((wardcell_spawn_options){.streams = (const int[]){-1, 999, -1}}, WARDCELL_SYSTEM, "999");
    expect_refusal((wardcell_spawn_options){.timeout_seconds = -1}, WARDCELL_INVALID, "timeout");
    expect_refusal((wardcell_spawn_options){.state_directory = directory}, WARDCELL_INVALID,
                   "state directory");
    wardcell_owner *owner;
    ok(wardcell_owner_new(&owner, &error));
    compose("fragment \"a\" {}", owner);
    wardcell_owner_free(owner);
    expect_refusal((wardcell_spawn_options){0}, WARDCELL_UNSUPPORTED, "external network");
}

/* Each command's status is its own, so a result that reached the wrong thread would show. */
static void *spawn_many(void *number)
{
    for (int i = 0; i < SPAWNS / THREADS; i++) {
        char script[32];
        int status = *(int *)number * 10 + i % 10;
        snprintf(script, sizeof script, "exit %d", status);
        CHECK(finish(start(script, (wardcell_spawn_options){0})).exit_status == status);
        wardcell_decision decision;
        ok(wardcell_decide_file(sandbox, context, directory, &decision, &error));
        CHECK(decision.verdict == WARDCELL_WRITE);
    }
    return NULL;
}

static void threads_share_a_sandbox(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        CHECK(pthread_create(&threads[i], NULL, spawn_many, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static wardcell_status try_start(wardcell_start_options options, wardcell_process **process)
{
    options.size = sizeof options;
    options.helper = helper;
    options.environment = LIST("PATH=/usr/bin:/bin", "HOME=/nonexistent");
    return wardcell_start(&options, process, &error);
}

static void one_call_takes_every_kind_of_rule(void)
{
    const wardcell_entry entries[] = {
        {sizeof *entries, WARDCELL_ENV_SET, "~/$HOME\n${env.A}", .literal = true, .name = "DATA"},
        {sizeof *entries, WARDCELL_ALLOW_TCP, "[::1]:80", .literal = true},
        {sizeof *entries, WARDCELL_ALLOW_TCP, "*.a.test:80", .literal = true},
        {sizeof *entries, WARDCELL_ALLOW_REQUEST, .value = "GET /"},
    };
    int ends[2];
    CHECK(pipe(ends) == 0);
    wardcell_process *process;
    wardcell_start_options options = {
        .arguments = LIST("sh", "-c", "echo \"$DATA\" $TEXT $CUT; test -w . || echo read-only"),
        .workspace = ".",
        .profile = "read-only",
        .fragments = LIST("no-dotenv"),
        .policy_text = "fragment \"own\" { env { set { TEXT \"~/a\" CUT \"b\" } } }",
        .ceiling_text = "ceiling \"c\" { fs { allow_write \"/\" } env { inherit \"all\" deny \"CUT\" } }",
        .entries = entries,
        .entry_count = 2,
        .streams = (const int[]){-1, ends[1], ends[1]},
    };
    ok(try_start(options, &process));
    close(ends[1]);
    expect_output(ends[0], "~/$HOME\n${env.A} /nonexistent/a\nread-only\n");
    CHECK(finish(process).exit_status == 0);

    options.streams = NULL;
    options.entry_count = 1;
    options.entries = entries + 2;
    CHECK(try_start(options, &process) == WARDCELL_INVALID && strstr(error.message, "one exact host"));
    options.entries = entries + 3;
    CHECK(try_start(options, &process) == WARDCELL_INVALID && strstr(error.message, "needs a host"));
    options.entries = entries;
    options.ceilings = LIST("absent.sbx");
    CHECK(try_start(options, &process) != WARDCELL_OK && !process && strstr(error.message, "absent.sbx"));
    options.ceilings = NULL;
    options.policy_text = "\nfragment {";
    CHECK(try_start(options, &process) == WARDCELL_INVALID && error.line == 2);
}

int main(int count, char **arguments)
{
    static void (*const tests[])(void) = {
        only_what_was_chosen_is_inherited,
        commands_end_on_request,
        a_command_ends_with_its_caller,
        the_caller_may_ignore_its_children,
        failures_name_their_cause,
        unread_denials_never_hold_a_command_up,
        network_rules_hold,
        a_cache_needs_a_state_directory,
        a_discovered_context_decides_as_a_launch_does,
        a_loaded_policy_cannot_shed_what_it_found,
        one_call_takes_every_kind_of_rule,
        threads_share_a_sandbox,
    };
    CHECK(count == 2 && getcwd(directory, sizeof directory));
    helper = arguments[1];
    size_t descriptors = count_descriptors();
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        compose("fragment \"a\" { fs { deny_write \"$WORKSPACE/locked*\" } }", NULL);
        tests[i]();
        CHECK(count_descriptors() == descriptors && !has_children());
    }
    wardcell_sandbox_free(sandbox);
    wardcell_context_free(context);
    return 0;
}

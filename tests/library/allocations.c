/* Fails each allocation of a whole session in turn. Linked with --wrap for each function below. */
#include <string.h>
#include <unistd.h>

#include "checks.h"

static size_t allocations;
static size_t doomed;

#define WRAP(type, name, parameters, arguments)                                                              \
    type __real_##name parameters;                                                                           \
    type __wrap_##name parameters;                                                                           \
    type __wrap_##name parameters                                                                            \
    {                                                                                                        \
        if (++allocations != doomed)                                                                         \
            return __real_##name arguments;                                                                  \
        errno = ENOMEM;                                                                                      \
        return NULL;                                                                                         \
    }

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, (void *old, size_t size), (old, size))
WRAP(char *, strdup, (const char *string), (string))
WRAP(char *, strndup, (const char *string, size_t length), (string, length))

#define STEP(call)                                                                                           \
    do {                                                                                                     \
        if ((call) != WARDCELL_OK)                                                                           \
            return false;                                                                                    \
    } while (0)

#define NETWORK                                                                                              \
    "net { allow_tcp [\"*.a.test:1-9\", \"10.0.0.0/8:1\"] deny_tcp \"x.a.test\" allow_local "                \
    "\"10.0.0.0/8\"\n"                                                                                       \
    "allow_http \"a.test\" { allow_requests \"GET /{a,b%20}/**\" inject_headers { Key \"${env.TOKEN}\" } "   \
    "}\n"                                                                                                    \
    "deny_http \"*\" { deny_requests \"* /a/*.key\" } }\n"

static const char request_text[] = "fragment \"a\" { use \"workspace-write\"\n"
                                   "fs { deny_read [\"**/.env\", \"${env.UNSET:-~}/{a,b}\"] }\n"
                                   "env { inherit \"all\" deny \"*KEN\" set { A \"1\" } }\n" NETWORK "}";
static const char ceiling_text[] =
    "ceiling \"b\" { workspace_roots \"/work\" fs { allow_write \"/\" } env { inherit \"all\" }\n" NETWORK
    "}";

struct session {
    wardcell_error error;
    wardcell_owner *owner;
    wardcell_policy *request;
    wardcell_policy *limit;
    wardcell_ceiling *ceilings[2];
    wardcell_sandbox *sandbox;
    wardcell_context *context;
    wardcell_environment *input;
    wardcell_environment *result;
    wardcell_authorised *authorised;
    wardcell_process *process;
    size_t denials;
};

static const char *helper;

static bool compose(struct session *session)
{
    wardcell_error *error = &session->error;
    wardcell_entry deny = {
        .size = sizeof deny, .field = WARDCELL_DENY_WRITE, .value = "/work/*", .literal = true};
    STEP(wardcell_owner_new(&session->owner, error));
    STEP(wardcell_policy_new(&session->request, error));
    STEP(wardcell_policy_add_text(session->request, "a.sbx", request_text, strlen(request_text), error));
    STEP(wardcell_policy_new(&session->limit, error));
    STEP(wardcell_policy_add_preset(session->limit, WARDCELL_PRESET_FULL_ACCESS, error));
    STEP(wardcell_policy_add(session->limit, &deny, error));
    STEP(wardcell_ceiling_new(session->limit, "c", LIST("/work"), &session->ceilings[0], error));
    STEP(wardcell_ceiling_parse("b.sbx", ceiling_text, strlen(ceiling_text), &session->ceilings[1], error));
    wardcell_composition composition = {sizeof composition,
                                        session->request,
                                        (const wardcell_ceiling *const *)session->ceilings,
                                        2,
                                        LIST("/work"),
                                        NULL};
    STEP(wardcell_compose(&composition, &session->sandbox, error));
    wardcell_runtime runtime = {.size = sizeof runtime, .home = "/work", .environment = LIST("B=2")};
    STEP(wardcell_context_new(session->sandbox, &runtime, &session->context, error));
    return true;
}

static bool compose_and_ask(struct session *session)
{
    wardcell_error *error = &session->error;
    if (!compose(session))
        return false;
    wardcell_decision decision;
    const char *paths[] = {"/work/b", "/work/*", "/work/c"};
    for (wardcell_verdict expected = WARDCELL_DENY; expected <= WARDCELL_WRITE; expected++) {
        STEP(wardcell_decide_file(session->sandbox, session->context, paths[expected], &decision, error));
        CHECK(decision.verdict == expected);
    }
    wardcell_address address = {{[10] = 0xff, 0xff, 10, 0, 0, 1}};
    wardcell_destination destination = {sizeof destination, "a.test", 443, &address, 1};
    wardcell_request request = {.size = sizeof request, .method = "GET", .target = "/a/x.key"};
    STEP(wardcell_decide_request(session->sandbox, &destination, &request, &decision, error));
    CHECK(decision.reason == WARDCELL_REASON_DENY_RULE);
    wardcell_status status = wardcell_authorise(session->sandbox, &destination, &address, 443, &decision,
                                                &session->authorised, error);
    CHECK(decision.verdict == (status == WARDCELL_OK ? WARDCELL_HTTP_ONLY : WARDCELL_DENY));
    STEP(status);
    STEP(wardcell_environment_new(WARDCELL_BASE_ALL, LIST("TOKEN=dummy", "B=2"), &session->input, error));
    STEP(wardcell_environment_apply(session->sandbox, session->input, &session->result, error));
    status = wardcell_context_check(session->context, 0, error);
    CHECK(status != WARDCELL_OK);
    return status == WARDCELL_UNSUPPORTED;
}

static void count_denial(void *count, const wardcell_denial *denial)
{
    CHECK(strstr(denial->message, "**/secret"));
    ++*(size_t *)count;
}

/* The user's ceiling denies reading `secret`. */
static bool load_and_spawn(struct session *session)
{
    wardcell_error *error = &session->error;
    char directory[4096];
    CHECK(getcwd(directory, sizeof directory));
    const char *const *environment = (const char *const *)environ;
    wardcell_load_options load = {.size = sizeof load, .directory = directory, .environment = environment};
    STEP(wardcell_policy_load(&load, &session->request, error));
    wardcell_composition composition = {.size = sizeof composition, .request = session->request};
    STEP(wardcell_compose(&composition, &session->sandbox, error));
    STEP(wardcell_context_discover(session->sandbox, directory, environment, &session->context, error));
    wardcell_spawn_options options = {.size = sizeof options,
                                      .arguments = LIST("sh", "-c", "cat plain && ! cat secret"),
                                      .helper = helper,
                                      .on_denial = count_denial,
                                      .state = &session->denials};
    wardcell_outcome outcome = {.size = sizeof outcome};
    STEP(wardcell_spawn(session->sandbox, session->context, &options, &session->process, error));
    STEP(wardcell_process_wait(session->process, true, &outcome, error));
    CHECK(outcome.exit_status == 0 && session->denials == 1);
    return true;
}

static void release(struct session *session)
{
    wardcell_owner_free(session->owner);
    wardcell_policy_free(session->request);
    wardcell_policy_free(session->limit);
    wardcell_ceiling_free(session->ceilings[0]);
    wardcell_ceiling_free(session->ceilings[1]);
    wardcell_sandbox_free(session->sandbox);
    wardcell_context_free(session->context);
    wardcell_environment_free(session->input);
    wardcell_environment_free(session->result);
    wardcell_authorised_free(session->authorised);
    wardcell_process_free(session->process);
}

static void fail_each_allocation(bool (*run)(struct session *))
{
    size_t descriptors = count_descriptors();
    for (doomed = 1;; doomed++) {
        struct session session = {0};
        allocations = 0;
        bool succeeded = run(&session);
        release(&session);
        CHECK(count_descriptors() == descriptors && !has_children());
        if (succeeded && allocations < doomed)
            break;
        if (succeeded || session.error.status != WARDCELL_NO_MEMORY) {
            fprintf(stderr, "allocation %zu: %s\n", doomed,
                    succeeded ? "went unnoticed" : session.error.message);
            exit(1);
        }
    }
    printf("%zu\n", allocations);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    helper = arguments[1];
    fail_each_allocation(compose_and_ask);
    fail_each_allocation(load_and_spawn);
    return 0;
}

/* Times file and request decisions through the public header, and loading, as the number of rules grows.
 *
 * Nine tenths of the rules are in the request and the rest in a ceiling; three tenths are denies with
 * wildcards. The large policy gets the same 1,000 queries as the small one. Then it gets 1,000 that are
 * spread over all of it, which also measures the processor's caches. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../include/wardcell.h"

enum {
    QUERIES = 1000,
    PASSES = 20,
    SAMPLES = 31,
    TEXT_SIZE = 128,
    RULES_A_HOST = 50,
    SMALL = 10000,
    LARGE = 100000,
    VARIANTS = 3, /* of each kind of decision */
};

struct subject {
    bool asks_requests;
    size_t rule_count;
    size_t asked_count; /* the queries are drawn from this many rules */
    wardcell_sandbox *sandbox;
    wardcell_context *context;
    char hosts[QUERIES][TEXT_SIZE];
    char targets[QUERIES][TEXT_SIZE];
    double load_seconds;
    double samples[SAMPLES];
    size_t denied;
};

static wardcell_error error;

static void check(wardcell_status status)
{
    if (status == WARDCELL_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Each format takes the number of a group of rules, and of the rule. A query matches the rule in its row. */
static const struct row {
    wardcell_field field;
    const char *rule;
    const char *query;
} rows[2][10] = {
    {
        {WARDCELL_ALLOW_READ, "/srv/team%zu/data%zu", "/srv/team%zu/data%zu/2024/report.csv"},
        {WARDCELL_ALLOW_READ, "/opt/tool%zu/v%zu", "/opt/tool%zu/v%zu/lib/python/site/module.py"},
        {WARDCELL_ALLOW_READ, "/srv/team%zu/logs%zu-*", "/srv/team%zu/logs%zu-old/app.log"},
        {WARDCELL_ALLOW_READ, "/home/user/docs%zu/{a,b}%zu", "/home/user/docs%zu/b%zu/notes.txt"},
        {WARDCELL_ALLOW_WRITE, "/srv/team%zu/project%zu", "/srv/team%zu/project%zu/src/net/socket.c"},
        {WARDCELL_ALLOW_WRITE, "/srv/team%zu/out%zu", "/srv/team%zu/out%zu/main.o"},
        {WARDCELL_ALLOW_WRITE, "/home/user/work%zu/app%zu", "/home/user/work%zu/app%zu/src/index.js"},
        {WARDCELL_DENY_READ, "**/*.key%zu-%zu", "/srv/team0/project4/deploy/server.key%zu-%zu"},
        {WARDCELL_DENY_READ, "/srv/team%zu/**/secret%zu", "/srv/team%zu/data/old/secret%zu/file"},
        {WARDCELL_DENY_WRITE, "/srv/team%zu/*/locked%zu", "/srv/team%zu/project/locked%zu"},
    },
    {
        {WARDCELL_ALLOW_REQUEST, "GET /v%zu/items%zu/**", "/v%zu/items%zu/42/comments?page=2"},
        {WARDCELL_ALLOW_REQUEST, "GET /v%zu/users%zu/*", "/v%zu/users%zu/alice"},
        {WARDCELL_ALLOW_REQUEST, "GET /v%zu/files%zu/*.tgz", "/v%zu/files%zu/left-pad-1.3.0.tgz"},
        {WARDCELL_ALLOW_REQUEST, "* /v%zu/repos%zu/*/issues/**", "/v%zu/repos%zu/shop/issues/7"},
        {WARDCELL_ALLOW_REQUEST, "GET /v%zu/status%zu", "/v%zu/status%zu"},
        {WARDCELL_ALLOW_REQUEST, "GET /v%zu/{a,b}%zu/**", "/v%zu/a%zu/index.html"},
        {WARDCELL_ALLOW_REQUEST, "GET /v%zu/search%zu/**", "/v%zu/search%zu/code?q=main"},
        {WARDCELL_DENY_REQUEST, "* /v%zu/admin%zu/**", "/v%zu/Admin%zu/users"},
        {WARDCELL_DENY_REQUEST, "GET /**/*.key%zu-%zu", "/files/server.key%zu-%zu"},
        {WARDCELL_DENY_REQUEST, "DELETE /v%zu/items%zu/*", "/v%zu/items%zu/1"},
    },
};

static void name_host(size_t number, char host[TEXT_SIZE])
{
    snprintf(host, TEXT_SIZE, "api%zu.example.com", number / RULES_A_HOST);
}

static void load(struct subject *subject)
{
    double start = cpu_seconds();
    wardcell_policy *policies[2];
    check(wardcell_policy_new(&policies[0], &error));
    check(wardcell_policy_new(&policies[1], &error));
    check(wardcell_policy_add_preset(policies[1], WARDCELL_PRESET_FULL_ACCESS, &error));
    for (size_t number = 0; number < subject->rule_count; number++) {
        const struct row *row = &rows[subject->asks_requests][number % 10];
        char value[TEXT_SIZE];
        char host[TEXT_SIZE];
        snprintf(value, sizeof value, row->rule, number / RULES_A_HOST, number);
        name_host(number, host);
        wardcell_entry entry = {sizeof entry, row->field, value,
                                .host = subject->asks_requests ? host : NULL};
        check(wardcell_policy_add(policies[number % 10 == 9], &entry, &error));
    }
    wardcell_ceiling *ceiling;
    check(wardcell_ceiling_new(policies[1], "outer", NULL, &ceiling, &error));
    wardcell_composition composition = {sizeof composition, policies[0],
                                        (const wardcell_ceiling *[]){ceiling}, .ceiling_count = 1};
    check(wardcell_compose(&composition, &subject->sandbox, &error));
    check(wardcell_context_new(subject->sandbox, &(wardcell_runtime){.size = sizeof(wardcell_runtime)},
                               &subject->context, &error));
    wardcell_ceiling_free(ceiling);
    wardcell_policy_free(policies[0]);
    wardcell_policy_free(policies[1]);
    subject->load_seconds = cpu_seconds() - start;

    for (size_t i = 0; i < QUERIES; i++) {
        size_t number = (i * 7919) % subject->asked_count;
        name_host(number, subject->hosts[i]);
        snprintf(subject->targets[i], TEXT_SIZE, rows[subject->asks_requests][number % 10].query,
                 number / RULES_A_HOST, number);
    }
}

static double nanoseconds_a_decision(struct subject *subject)
{
    subject->denied = 0;
    double start = cpu_seconds();
    for (size_t n = 0; n < PASSES * QUERIES; n++) {
        const char *target = subject->targets[n % QUERIES];
        wardcell_destination destination = {sizeof destination, subject->hosts[n % QUERIES], .port = 443};
        wardcell_request request = {sizeof request, "GET", .target = target};
        wardcell_decision decision;
        check(subject->asks_requests
                  ? wardcell_decide_request(subject->sandbox, &destination, &request, &decision, &error)
                  : wardcell_decide_file(subject->sandbox, subject->context, target, &decision, &error));
        subject->denied += decision.verdict == WARDCELL_DENY;
    }
    return (cpu_seconds() - start) * 1e9 / (PASSES * QUERIES);
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(void)
{
    static struct subject subjects[2 * VARIANTS];
    for (size_t i = 0; i < 2 * VARIANTS; i++) {
        subjects[i].asks_requests = i >= VARIANTS;
        subjects[i].rule_count = i % VARIANTS == 0 ? SMALL : LARGE;
        subjects[i].asked_count = i % VARIANTS == 2 ? LARGE : SMALL;
        load(&subjects[i]);
    }
    /* In turns, so that a noisy moment hits all alike. */
    for (size_t sample = 0; sample < SAMPLES; sample++)
        for (size_t i = 0; i < 2 * VARIANTS; i++)
            subjects[i].samples[sample] = nanoseconds_a_decision(&subjects[i]);

    printf("decision   rules  queries  median ns  ratio  denied  load ms\n");
    for (size_t i = 0; i < 2 * VARIANTS; i++) {
        struct subject *subject = &subjects[i];
        qsort(subject->samples, SAMPLES, sizeof *subject->samples, compare);
        double median = subject->samples[SAMPLES / 2];
        printf("%-8s %7zu %8s %10.0f %6.2f %6zu%% %8.1f\n", subject->asks_requests ? "request" : "file",
               subject->rule_count, subject->asked_count == SMALL ? "same" : "spread", median,
               median / subjects[i - i % VARIANTS].samples[SAMPLES / 2],
               subject->denied * 100 / (PASSES * QUERIES), subject->load_seconds * 1e3);
        wardcell_context_free(subject->context);
        wardcell_sandbox_free(subject->sandbox);
    }
    return 0;
}

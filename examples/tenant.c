/* Runs a tenant's job under the policy that the tenant wrote, narrowed by a ceiling of that tenant's own.
 *
 *     tenant TENANT-DIRECTORY JOB-DIRECTORY POLICY-TEXT COMMAND...
 *
 * Whatever the policy asks for, the job writes only in its directory, which must lie in the tenant's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wardcell.h>

static wardcell_error error;

static void check(wardcell_status status)
{
    if (status == WARDCELL_OK)
        return;
    fprintf(stderr, "tenant: %s\n", error.message);
    exit(125);
}

static wardcell_ceiling *ceiling_for(const char *tenant)
{
    /* A directory's name is no pattern, whatever characters it has. */
    wardcell_entry own_files = {
        .size = sizeof own_files, .field = WARDCELL_ALLOW_READ, .value = tenant, .literal = true};
    wardcell_entry job_files = {
        .size = sizeof job_files, .field = WARDCELL_ALLOW_WRITE, .value = "$WORKSPACE"};
    wardcell_entry programs = {.size = sizeof programs, .field = WARDCELL_ALLOW_READ, .value = "$SYSTEM"};
    wardcell_entry variables = {.size = sizeof variables, .field = WARDCELL_ENV_INHERIT, .value = "core"};

    wardcell_policy *limit;
    wardcell_ceiling *ceiling;
    check(wardcell_policy_new(&limit, &error));
    check(wardcell_policy_add(limit, &own_files, &error));
    check(wardcell_policy_add(limit, &job_files, &error));
    check(wardcell_policy_add(limit, &programs, &error));
    check(wardcell_policy_add(limit, &variables, &error));
    check(wardcell_ceiling_new(limit, "tenant", (const char *[]){tenant, NULL}, &ceiling, &error));
    wardcell_policy_free(limit);
    return ceiling;
}

static wardcell_sandbox *sandbox_for(const char *tenant, const char *job, const char *text)
{
    wardcell_policy *request;
    check(wardcell_policy_new(&request, &error));
    check(wardcell_policy_add_preset(request, WARDCELL_PRESET_WORKSPACE, &error));
    check(wardcell_policy_add_text(request, "job.sbx", text, strlen(text), &error));

    wardcell_ceiling *ceiling = ceiling_for(tenant);
    wardcell_sandbox *sandbox;
    wardcell_composition composition = {
        .size = sizeof composition,
        .request = request,
        .ceilings = (const wardcell_ceiling *[]){ceiling},
        .ceiling_count = 1,
        .workspaces = (const char *[]){job, NULL},
    };
    check(wardcell_compose(&composition, &sandbox, &error));
    wardcell_policy_free(request);
    wardcell_ceiling_free(ceiling);
    return sandbox;
}

static void log_denial(void *tenant, const wardcell_denial *denial)
{
    fprintf(stderr, "%s: %s\n", (const char *)tenant, denial->message);
}

int main(int count, char **arguments)
{
    if (count < 5) {
        fprintf(stderr, "usage: tenant TENANT-DIRECTORY JOB-DIRECTORY POLICY-TEXT COMMAND...\n");
        return 125;
    }
    wardcell_sandbox *sandbox = sandbox_for(arguments[1], arguments[2], arguments[3]);
    wardcell_context *context;
    const char *environment[] = {"PATH=/usr/bin:/bin", "LANG=C.UTF-8", NULL};
    check(wardcell_context_discover(sandbox, arguments[2], environment, &context, &error));

    wardcell_spawn_options options = {
        .size = sizeof options,
        .arguments = (const char *const *)arguments + 4,
        .streams = (const int[]){-1, 1, 2},
        .timeout_seconds = 600,
        .on_denial = log_denial,
        .state = arguments[1],
        .report_ungranted = true,
    };
    wardcell_process *process;
    wardcell_outcome outcome = {.size = sizeof outcome};
    check(wardcell_spawn(sandbox, context, &options, &process, &error));
    check(wardcell_process_wait(process, true, &outcome, &error));

    wardcell_process_free(process);
    wardcell_context_free(context);
    wardcell_sandbox_free(sandbox);
    return outcome.exit_status;
}

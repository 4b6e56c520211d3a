/* Composes a request with a ceiling, and asks what the result allows. Nothing here touches a file or the
 * network. Build it with: cc ask.c $(pkg-config --cflags --libs wardcell) */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wardcell.h>

static const char request_text[] = "fragment \"agent\" {\n"
                                   "  fs { allow_write [\"$WORKSPACE\", \"~\"] }\n"
                                   "  net { allow_tcp \"api.example.com:443\" }\n"
                                   "}\n";

static const char ceiling_text[] = "ceiling \"company\" {\n"
                                   "  workspace_roots \"/srv/projects\"\n"
                                   "  fs { allow_write \"$WORKSPACE\" deny_write \"$WORKSPACE/deploy\" }\n"
                                   "  net { allow_http \"*.example.com\" { allow_requests \"GET /**\" } }\n"
                                   "}\n";

static wardcell_error error;

static void check(wardcell_status status)
{
    if (status == WARDCELL_OK)
        return;
    fprintf(stderr, "ask: %s\n", error.message);
    exit(1);
}

static wardcell_sandbox *compose(void)
{
    wardcell_policy *request;
    wardcell_ceiling *ceiling;
    check(wardcell_policy_new(&request, &error));
    check(wardcell_policy_add_text(request, "agent.sbx", request_text, strlen(request_text), &error));
    check(wardcell_ceiling_parse("company.sbx", ceiling_text, strlen(ceiling_text), &ceiling, &error));

    wardcell_sandbox *sandbox;
    wardcell_composition composition = {
        .size = sizeof composition,
        .request = request,
        .ceilings = (const wardcell_ceiling *[]){ceiling},
        .ceiling_count = 1,
        .workspaces = (const char *[]){"/srv/projects/shop", NULL},
    };
    check(wardcell_compose(&composition, &sandbox, &error));
    wardcell_policy_free(request);
    wardcell_ceiling_free(ceiling);
    return sandbox;
}

static void print(const char *question, const wardcell_decision *decision)
{
    static const char *const verdicts[] = {"deny", "read", "write", "HTTP only", "allow", "external"};
    printf("%s: %s", question, verdicts[decision->verdict]);
    for (size_t i = 0; i < decision->rule_count; i++)
        printf(" %s:%u", decision->rules[i]->file, decision->rules[i]->line);
    printf("\n");
}

int main(void)
{
    wardcell_sandbox *sandbox = compose();
    wardcell_context *context;
    wardcell_runtime runtime = {.size = sizeof runtime, .home = "/home/agent"};
    check(wardcell_context_new(sandbox, &runtime, &context, &error));

    wardcell_decision decision;
    const char *paths[] = {"/srv/projects/shop/src", "/srv/projects/shop/deploy", "/home/agent"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        check(wardcell_decide_file(sandbox, context, paths[i], &decision, &error));
        print(paths[i], &decision);
    }

    wardcell_destination api = {.size = sizeof api, .host = "api.example.com", .port = 443};
    check(wardcell_decide_connection(sandbox, &api, &decision, &error));
    print(api.host, &decision);
    const char *methods[] = {"GET", "DELETE"};
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        wardcell_request request = {.size = sizeof request, .method = methods[i], .target = "/v1/orders"};
        check(wardcell_decide_request(sandbox, &api, &request, &decision, &error));
        print(methods[i], &decision);
    }

    wardcell_context_free(context);
    wardcell_sandbox_free(sandbox);
    return 0;
}

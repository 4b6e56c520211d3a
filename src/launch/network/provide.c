/* Makes the sandbox's resolver files, and the variables that name its trust stores. */
#include "launch/network/provide.h"

#include <limits.h>
#include <string.h>

#include "base/path.h"
#include "policy/environment.h"
#include "policy/path_context.h"
#include "protocol/company_proxy.h"
#include "protocol/gateway_startup.h"

#define SYSTEM_JAVA_STORE "/etc/ssl/certs/java/cacerts"
/* For a file that has no counterpart on the host to be mounted over. */
#define OWN_DIRECTORY "/dev/wardcell/"

static const char *const bundle_variables[] = {
    "SSL_CERT_FILE", /* OpenSSL, Python, Ruby, Go, uv */
    "AWS_CA_BUNDLE",      "CARGO_HTTP_CAINFO",   "CURL_CA_BUNDLE",
    "DENO_CERT",          "GIT_SSL_CAINFO",      "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "NIX_SSL_CERT_FILE",  "NODE_EXTRA_CA_CERTS", "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
};

static bool add_content(struct arena *arena, struct provided_files *files, const char *path,
                        const char *content)
{
    return content &&
           LIST_APPEND(arena, files,
                       (struct provided_file){.path = path, .content = content, .length = strlen(content)});
}

static bool add_trust_file(struct arena *arena, struct provided_files *files, const char *path,
                           const struct trust *trust, const char *name)
{
    const char *source = path_join(arena, trust->directory, name);
    return source && LIST_APPEND(arena, files, (struct provided_file){.path = path, .host_path = source});
}

static bool add_variable(struct arena *arena, struct strings *variables, const char *name, const char *value)
{
    const char *entry = value ? arena_format(arena, "%s=%s", name, value) : NULL;
    return entry && LIST_APPEND(arena, variables, entry);
}

/* The host's own settings would send lookups to daemons and servers that the sandbox cannot reach, and its
 * hosts file would give addresses that stand for no name at the gateway. */
static bool provide_resolver(struct arena *arena, struct provided_files *files)
{
    char own_name[HOST_NAME_MAX + 1] = {0};
    gethostname(own_name, sizeof own_name - 1);
    own_name[strcspn(own_name, " \t\n#")] = '\0';
    /* Without `search .`, a resolver tries each refused name again below the machine's own domain. */
    return add_content(arena, files, "/etc/resolv.conf", "nameserver " SANDBOX_ADDRESS_TEXT "\nsearch .\n") &&
           add_content(arena, files, "/etc/nsswitch.conf",
                       "passwd: files\ngroup: files\nhosts: files dns\n") &&
           add_content(arena, files, "/etc/host.conf", "multi on\n") && /* both of localhost's addresses */
           add_content(
               arena, files, "/etc/hosts",
               arena_format(arena, "127.0.0.1 localhost %s\n::1 localhost ip6-localhost\n", own_name));
}

/* The value that the policy gives a variable inside, or "". */
static enum status value_inside(const struct network_setup *setup, const char *name, struct arena *arena,
                                const char **value, struct error *error)
{
    const struct sandbox *sandbox = path_context_sandbox(setup->paths);
    struct strings inside = {0};
    if (decide_variable(sandbox, name).verdict == VERDICT_ALLOW)
        TRY(environment_build(sandbox, setup->environment, &(struct strings){0}, arena, &inside, error));
    if (!LIST_APPEND(arena, &inside, NULL))
        return error_no_memory(error);
    const char *found = environment_value((char *const *)inside.items, name);
    *value = found ? found : "";
    return STATUS_OK;
}

/* Only a distribution's own Java reads the store at that path unasked. The user's options come last, and win.
 */
static enum status provide_trust(const struct network_setup *setup, const struct trust *trust,
                                 struct arena *arena, struct provided_files *files, struct strings *variables,
                                 struct error *error)
{
    const char *options;
    TRY(value_inside(setup, "JAVA_TOOL_OPTIONS", arena, &options, error));
    const char *bundle = trust->system_bundle ? trust->system_bundle : OWN_DIRECTORY TRUST_BUNDLE;
    const char *store = access(SYSTEM_JAVA_STORE, F_OK) == 0 ? SYSTEM_JAVA_STORE : OWN_DIRECTORY TRUST_JAVA;
    options = arena_format(arena, "-Djavax.net.ssl.trustStore=%s%s%s", store, *options ? " " : "", options);
    bool added = add_trust_file(arena, files, bundle, trust, TRUST_BUNDLE) &&
                 add_trust_file(arena, files, store, trust, TRUST_JAVA) &&
                 add_variable(arena, variables, "JAVA_TOOL_OPTIONS", options);
    for (size_t i = 0; added && i < COUNT_OF(bundle_variables); i++) {
        /* The policy's own choice of roots may be what its tunnels are verified by. */
        const char *chosen = "";
        if (trust->only_for_grants)
            TRY(value_inside(setup, bundle_variables[i], arena, &chosen, error));
        added = *chosen || add_variable(arena, variables, bundle_variables[i], bundle);
    }
    return added ? STATUS_OK : error_no_memory(error);
}

/* The company proxy is the gateway's to use. A program that inherited its address would dial it in vain. */
static enum status bypass_inherited_proxy(const struct network_setup *setup, struct arena *arena,
                                          struct strings *variables, struct error *error)
{
    for (const char *const *name = proxy_variables; strcasecmp(*name, "no_proxy") != 0; name++) {
        const char *outside = environment_value(setup->environment, *name), *inside = "";
        if (outside)
            TRY(value_inside(setup, *name, arena, &inside, error));
        if (*inside && strcmp(inside, outside) == 0)
            return add_variable(arena, variables, "no_proxy", "*") &&
                           add_variable(arena, variables, "NO_PROXY", "*")
                       ? STATUS_OK
                       : error_no_memory(error);
    }
    return STATUS_OK;
}

enum status provide_network(const struct network_setup *setup, const struct trust *trust, struct arena *arena,
                            struct provided_files *files, struct strings *variables, struct error *error)
{
    if (!provide_resolver(arena, files))
        return error_no_memory(error);
    if (trust)
        TRY(provide_trust(setup, trust, arena, files, variables, error));
    if (!sandbox_has_network(path_context_sandbox(setup->paths)))
        return STATUS_OK;
    return bypass_inherited_proxy(setup, arena, variables, error);
}

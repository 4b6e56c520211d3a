/* Provides the public keys for signing. Runs in the launcher. A command can choose a repository's
 * user.signingkey for the next run, so nothing is passed on from the file that it names but a key's type and
 * its public bytes. */
#include "launch/signing/signing.h"

#include <fcntl.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>

#include "launch/signing/host_tool.h"
#include "launch/view.h"
#include "policy/path_context.h"

#define GPG_HOME OWN_DIRECTORY "/gnupg"

enum {
    MAX_PUBLIC_KEY = 8192
};

static bool policy_sets(const struct located *located, const char *name, const char *value)
{
    FOR_EACH(rule, &sandbox_constraint(path_context_sandbox(located->context), 0)->by_kind[RULE_ENV_SET])
        if (strcmp((*rule)->source.name, name) == 0 && strcmp((*rule)->text, value) == 0)
            return true;
    return false;
}

static bool wants_ssh(const struct located *located)
{
    return policy_sets(located, "WARDCELL_SIGN", "ssh");
}

static bool wants_gpg(const struct located *located)
{
    return policy_sets(located, "GNUPGHOME", GPG_HOME);
}

/* A socket that exists, that the policy allows, and whose path ends so. */
static const char *find_socket(const struct located *located, const char *ending)
{
    FOR_EACH(place, &located->places)
        if (ending && place->type == S_IFSOCK && string_ends_with(place->written, ending) &&
            decide_path(located->context, QUERY_UNIX, place->real).verdict == VERDICT_ALLOW)
            return place->real;
    return NULL;
}

static const char *find_ssh_agent(const struct located *located, char *const *environment)
{
    const char *path = environment_value(environment, "SSH_AUTH_SOCK");
    return find_socket(located, path ? strrchr(path, '/') : NULL);
}

static const char *find_gpg_agent(const struct located *located)
{
    return find_socket(located, "S.gpg-agent.extra");
}

static bool signs_with_ssh(const char *directory, char *const *environment)
{
    AUTO_TEXT struct text format = {0};
    return host_git_setting("--no-type", "gpg.format", directory, environment, &format) &&
           strcmp(format.data, "ssh") == 0;
}

/* Leaves a key's type and bytes in `line`. Every key's bytes start with the length of its type. */
static bool read_public_key(const char *path, char line[MAX_PUBLIC_KEY])
{
    struct stat info;
    AUTO_CLOSE int file = stat(path, &info) == 0 && S_ISREG(info.st_mode)
                              ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
                              : -1;
    ssize_t length = file < 0 ? -1 : read(file, line, MAX_PUBLIC_KEY - 1);
    regex_t form;
    if (length <= 0 || regcomp(&form, "^(ssh|ecdsa|sk)-[a-z0-9@.-]+ AAAA[A-Za-z0-9+/=]+", REG_EXTENDED) != 0)
        return false;
    line[length] = '\0';
    regmatch_t match;
    bool found = regexec(&form, line, 1, &match, 0) == 0;
    regfree(&form);
    line[found ? match.rm_eo : 0] = '\0';
    return found;
}

/* A key that is given literally, or that cannot be found, is left to git. */
static enum status provide_ssh_key(const char *directory, char *const *environment, struct arena *arena,
                                   struct strings *variables, struct error *error)
{
    AUTO_TEXT struct text named = {0};
    if (!signs_with_ssh(directory, environment) ||
        !host_git_setting("--type=path", "user.signingkey", directory, environment, &named) ||
        named.data[0] != '/')
        return STATUS_OK;
    /* The setting may name the private half, which is never opened. */
    const char *path =
        arena_format(arena, "%s%s", named.data, string_ends_with(named.data, ".pub") ? "" : ".pub");
    char key[MAX_PUBLIC_KEY];
    if (!path || !read_public_key(path, key))
        return path ? STATUS_OK : error_no_memory(error);
    /* The form that read_public_key() accepts has no quote, so the key cannot add a setting of its own. */
    const char *variable = arena_format(arena, "GIT_CONFIG_PARAMETERS='user.signingkey=key::%s'", key);
    return variable && LIST_APPEND(arena, variables, variable) ? STATUS_OK : error_no_memory(error);
}

/* Not the whole key ring, which would tell whom the user writes to. Only hexadecimal digits of a fingerprint
 * become an argument, so none can pass for an option. */
static enum status export_own_keys(char *const *environment, struct arena *arena, struct text *keys,
                                   struct error *error)
{
    AUTO_TEXT struct text listing = {0};
    if (!host_tool_ask((const char *const[]){"gpg", "--batch", "--no-autostart", "--with-colons",
                                             "--list-secret-keys", NULL},
                       NULL, environment, &listing))
        return error_set(error, STATUS_SYSTEM,
                         "cannot prepare signing: `gpg --list-secret-keys` shows no key");
    struct strings command = {0};
    bool listed = LIST_APPEND(arena, &command, "gpg") && LIST_APPEND(arena, &command, "--batch") &&
                  LIST_APPEND(arena, &command, "--no-armor") &&
                  LIST_APPEND(arena, &command, "--export-options=export-minimal") &&
                  LIST_APPEND(arena, &command, "--export");
    static const char fingerprint[] = "\nfpr:::::::::";
    size_t options = command.count;
    for (const char *found = listing.data; listed && (found = strstr(found, fingerprint));) {
        found += strlen(fingerprint);
        const char *name = arena_copy_bytes(arena, found, strspn(found, "0123456789ABCDEF"));
        listed = name && LIST_APPEND(arena, &command, name);
    }
    bool has_names = command.count > options;
    if (!listed || !LIST_APPEND(arena, &command, NULL))
        return error_no_memory(error);
    return has_names && host_tool_ask(command.items, NULL, environment, keys)
               ? STATUS_OK
               : error_set(error, STATUS_SYSTEM, "cannot prepare signing: `gpg --export` failed");
}

static enum status provide_gpg_home(const char *socket, char *const *environment, struct arena *arena,
                                    struct provided_files *files, struct error *error)
{
    /* The directory is read-only, and holds only the user's own keys. */
    static const char settings[] = "no-autostart\nlock-never\nno-random-seed-file\nno-permission-warning\n"
                                   "trust-model always\n";
    AUTO_TEXT struct text keys = {0};
    TRY(export_own_keys(environment, arena, &keys, error));
    const char *redirection = arena_format(arena, "%%Assuan%%\nsocket=%s\n", socket);
    const char *ring = arena_copy_bytes(arena, keys.data, keys.length);
    if (!redirection || !ring)
        return error_no_memory(error);
    const struct provided_file home[] = {
        {.path = GPG_HOME "/gpg.conf", .content = settings, .length = strlen(settings)},
        {.path = GPG_HOME "/pubring.gpg", .content = ring, .length = keys.length},
        {.path = GPG_HOME "/S.gpg-agent", .content = redirection, .length = strlen(redirection)},
    };
    for (size_t i = 0; i < COUNT_OF(home); i++)
        if (!LIST_APPEND(arena, files, home[i]))
            return error_no_memory(error);
    return STATUS_OK;
}

enum status signing_provide(const struct located *located, char *const *environment, struct arena *arena,
                            struct provided_files *files, struct strings *variables, struct error *error)
{
    if (wants_ssh(located) && find_ssh_agent(located, environment))
        TRY(provide_ssh_key(path_context_runtime(located->context)->current, environment, arena, variables,
                            error));
    const char *socket = wants_gpg(located) ? find_gpg_agent(located) : NULL;
    return socket ? provide_gpg_home(socket, environment, arena, files, error) : STATUS_OK;
}

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* 0 if there is no such file. */
static int64_t last_written(const char *directory, const char *name)
{
    AUTO_TEXT struct text path = {0};
    struct stat info;
    text_format(&path, "%s/%s", directory, name);
    return stat(text_string(&path), &info) == 0 ? nanoseconds(info.st_mtim) : 0;
}

/* Whether a word of the command line, or of a script in it, starts so. */
static bool has_word(char *const *arguments, const char *start)
{
    for (char *const *argument = arguments; *argument; argument++)
        for (const char *found = *argument; (found = strstr(found, start)); found++)
            if (found == *argument || found[-1] == ' ')
                return true;
    return false;
}

static bool is_set(const char *key, const char *directory, char *const *environment)
{
    AUTO_TEXT struct text value = {0};
    return host_git_setting("--type=bool", key, directory, environment, &value) &&
           strcmp(value.data, "true") == 0;
}

/* Git writes the message before it signs. Afterwards it logs a commit, and removes a tag's message. */
static bool gave_up(const struct path_runtime *runtime, char *const *environment, char *const *arguments,
                    int64_t start)
{
    FOR_EACH(directory, &runtime->git_dirs) {
        int64_t message = last_written(*directory, "COMMIT_EDITMSG");
        AUTO_TEXT struct text key = {0};
        if (message >= start && message > last_written(*directory, "logs/HEAD") &&
            (has_word(arguments, "-S") || has_word(arguments, "--gpg-sign") ||
             is_set("commit.gpgsign", runtime->current, environment)))
            return true;
        /* Some versions of git make the tag without its SSH signature, and report success. */
        if (has_word(arguments, "tag") && last_written(*directory, "refs/tags") >= start &&
            (has_word(arguments, "-s") || has_word(arguments, "--sign") ||
             is_set("tag.gpgsign", runtime->current, environment)))
            return true;
        if (last_written(*directory, "TAG_EDITMSG") >= start &&
            host_git_setting("--no-type", "user.signingkey", runtime->current, environment, &key))
            return true;
    }
    return false;
}

const char *signing_advice(const struct located *located, char *const *environment, char *const *arguments,
                           struct timespec start)
{
    const struct path_runtime *runtime = path_context_runtime(located->context);
    if (!gave_up(runtime, environment, arguments, nanoseconds(start)))
        return NULL;
    if (signs_with_ssh(runtime->current, environment))
        return !wants_ssh(located) ? "add `-f sign-ssh`, which signs through your ssh agent"
               : find_ssh_agent(located, environment)
                   ? NULL
                   : "`sign-ssh` found no agent that it may use: start one, and add your key with `ssh-add`";
    return !wants_gpg(located) ? "add `-f sign-gpg`, which signs through your gpg-agent"
           : find_gpg_agent(located)
               ? NULL
               : "`sign-gpg` found no agent that it may use: run `gpgconf --launch gpg-agent`, and see "
                 "`wardcell list sign-gpg`";
}

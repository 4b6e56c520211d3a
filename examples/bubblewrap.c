/* A second backend: lowers a sandbox to bubblewrap's arguments, and refuses what mounts cannot enforce.
 *
 *     bubblewrap POLICY-TEXT CEILING-TEXT COMMAND...
 *
 * To stay short it filters no system calls or Unix sockets, lets other users see the variables in its
 * arguments, and trusts that no path is swapped for a link while it starts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wardcell.h>

enum {
    MOST_WORDS = 4096
};

extern char **environ; // NOLINT(readability-redundant-declaration): only some modes declare it
static wardcell_error error;
static const char *words[MOST_WORDS + 1] = {"bwrap", "--unshare-all", "--new-session", "--die-with-parent"};
static size_t word_count = 4;

static void check(wardcell_status status)
{
    if (status == WARDCELL_OK)
        return;
    fprintf(stderr, "bubblewrap: %s\n", error.message);
    exit(125);
}

static void append(const char *const *more)
{
    for (; *more; more++) {
        if (word_count == MOST_WORDS)
            abort();
        words[word_count++] = *more;
    }
}

static int compare(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Anchors are real paths, but programs come through links such as /bin. */
static void lower_system_links(const wardcell_context *context)
{
    const char *path;
    for (size_t i = 0; (path = wardcell_context_root(context, WARDCELL_ROOT_SYSTEM, i)); i++) {
        char *real = realpath(path, NULL);
        if (real && strcmp(real, path) != 0)
            append((const char *[]){"--symlink", real, path, NULL});
        else
            free(real);
    }
}

/* Access changes only at some constraint's anchor, so asking at each of them covers every path. Sorting puts
 * a directory before what is mounted in it. */
static void lower_paths(const wardcell_sandbox *sandbox, const wardcell_context *context)
{
    static const char *anchors[MOST_WORDS];
    size_t count = 0;
    for (const wardcell_path *path; (path = wardcell_context_path(context, count));
         anchors[count++] = path->anchor)
        if (count == MOST_WORDS)
            abort();
    qsort(anchors, count, sizeof *anchors, compare);
    for (size_t i = 0; i < count; i++) {
        wardcell_decision decision;
        check(wardcell_decide_file(sandbox, context, anchors[i], &decision, &error));
        const char *bind = decision.verdict == WARDCELL_WRITE ? "--bind-try" : "--ro-bind-try";
        if (decision.verdict != WARDCELL_DENY)
            append((const char *[]){bind, anchors[i], anchors[i], NULL});
        else if (decision.private_verdict == WARDCELL_WRITE)
            append((const char *[]){"--tmpfs", anchors[i], NULL});
    }
    append((const char *[]){"--proc", "/proc", "--dev", "/dev", "--remount-ro", "/", NULL});
}

/* They must not be bubblewrap's own: it starts outside the sandbox, and would obey a request's LD_PRELOAD. */
static void lower_environment(const wardcell_sandbox *sandbox)
{
    wardcell_environment *input;
    wardcell_environment *result;
    check(wardcell_environment_new(wardcell_sandbox_base(sandbox), (const char *const *)environ, &input,
                                   &error));
    check(wardcell_environment_apply(sandbox, input, &result, &error));
    wardcell_environment_free(input);
    for (char **variable = wardcell_environment_take(result); *variable; variable++) {
        char *equals = strchr(*variable, '=');
        *equals = '\0';
        append((const char *[]){"--setenv", *variable, equals + 1, NULL});
    }
}

int main(int count, char **arguments)
{
    char directory[4096];
    if (count < 4 || !getcwd(directory, sizeof directory)) {
        fprintf(stderr, "usage: bubblewrap POLICY-TEXT CEILING-TEXT COMMAND...\n");
        return 125;
    }
    wardcell_policy *request;
    wardcell_ceiling *ceiling;
    check(wardcell_policy_new(&request, &error));
    check(wardcell_policy_add_text(request, "policy", arguments[1], strlen(arguments[1]), &error));
    check(wardcell_ceiling_parse("ceiling", arguments[2], strlen(arguments[2]), &ceiling, &error));

    wardcell_sandbox *sandbox;
    wardcell_context *context;
    wardcell_composition composition = {
        .size = sizeof composition,
        .request = request,
        .ceilings = (const wardcell_ceiling *[]){ceiling},
        .ceiling_count = 1,
        .workspaces = (const char *[]){directory, NULL},
    };
    check(wardcell_compose(&composition, &sandbox, &error));
    check(wardcell_context_discover(sandbox, directory, (const char *const *)environ, &context, &error));
    check(wardcell_context_check(context, WARDCELL_CAN_SCRATCH, &error));

    lower_system_links(context);
    lower_paths(sandbox, context);
    lower_environment(sandbox);
    append((const char *[]){"--", NULL});
    append((const char *const *)arguments + 3);
    execve("/usr/bin/bwrap", (char *const *)words, (char *[]){NULL});
    perror("bubblewrap: cannot run bwrap");
    return 125;
}

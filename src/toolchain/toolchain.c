/* Finds which toolchains a project uses, has each surveyed, and looks up the addresses of their registries.
 */
#include "toolchain/toolchain.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "host/files.h"
#include "protocol/answers.h"

enum {
    MAX_DIRECTORIES = 256
};

static const struct toolchain {
    const char *fragment;
    surveyor *survey;
    const char *markers; /* an extended shell pattern for the names of files that call for it */
} toolchains[] = {
    {"node", survey_node, "package.json"},
    {"python", survey_python, "@(pyproject.toml|setup.py|setup.cfg|requirements*.@(txt|in)|Pipfile)"},
    {"rust", survey_rust, "Cargo.toml"},
    {"go", survey_go, "go.@(mod|work)"},
    {"java", survey_java, "@(pom.xml|@(build|settings).gradle?(.kts)|build.xml|*.java)"},
};

static const char not_projects[] = "@(node_modules|vendor|third_party|target|build|dist|venv)";

/* Returns the directory's entries, having added it to `projects` for each toolchain that it uses. */
static struct directory_entries find_markers(struct survey *survey, const char *directory,
                                             struct strings *projects, const char **evidence)
{
    struct directory_entries entries = survey_list_project(survey, directory);
    FOR_EACH(entry, &entries) {
        for (size_t i = 0; i < COUNT_OF(toolchains); i++) {
            if (fnmatch(toolchains[i].markers, entry->name, FNM_EXTMATCH) != 0)
                continue;
            survey_add_once(survey, &projects[i], directory);
            if (!evidence[i])
                evidence[i] = survey_format(survey, "%s%s", directory, entry->name);
        }
    }
    return entries;
}

/* Looks in the root, and in the directories right below it. */
static void find_projects(struct survey *survey, struct strings *projects, const char **evidence)
{
    struct directory_entries top = find_markers(survey, "", projects, evidence);
    size_t seen = 0;
    FOR_EACH(entry, &top) {
        struct stat info;
        const char *path =
            survey_format(survey, "%s/%s", survey->runtime->paths.workspaces.items[0], entry->name);
        /* A link is not followed: it could make any directory pass for part of the project. */
        if (lstat(path, &info) < 0 || !S_ISDIR(info.st_mode) ||
            fnmatch(not_projects, entry->name, FNM_EXTMATCH) == 0)
            continue;
        if (++seen > MAX_DIRECTORIES) {
            survey_note(survey, "Only the first %d directories were searched for projects.", MAX_DIRECTORIES);
            return;
        }
        find_markers(survey, survey_format(survey, "%s/", entry->name), projects, evidence);
    }
}

static const char *single_address_range(struct survey *survey, const struct address *address)
{
    char text[ADDRESS_TEXT_SIZE];
    address_format(address, text);
    return survey_format(survey, "%s/%d", text, address_is_ipv4(address) ? 32 : 128);
}

/* A company may answer for a tool's default registry with a private address too. The project's author
 * controls what the project's names resolve to, so their addresses are reported, and never granted. */
static void look_up(struct survey *survey, struct registry *registry)
{
    const char *name = registry->url.destination.name;
    struct answers answers;
    if (!answers_ask_host(name, &answers) && registry->source == FROM_USER)
        survey_note(survey, "%s has no address now. If it is on a private network, add `allow_local` for it.",
                    name);
    FOR_EACH(address, &answers) {
        if (registry->source != FROM_PROJECT && !address_is_public(address))
            survey_add_once(survey, &survey->local_addresses, single_address_range(survey, address));
        else if (!registry->lan_range && address_is_private_lan(address))
            registry->lan_range = single_address_range(survey, address);
    }
}

static void look_up_registries(struct survey *survey)
{
    struct strings asked = {0};
    FOR_EACH(registry, &survey->registries) {
        const char *name = registry->url.destination.name;
        /* The answer is used according to who named the host, so it is asked once for each source. */
        const char *question = survey_format(survey, "%d %s", registry->source, name);
        if (*name && strcmp(name, "localhost") != 0 && !strings_contain(&asked, question))
            look_up(survey, registry);
        survey_add_once(survey, &asked, question);
    }
}

enum status toolchain_survey(struct survey *survey, struct error *error)
{
    const struct path_runtime *paths = &survey->runtime->paths;
    const char *root = paths->workspaces.items[0], *home;
    if (!paths->home)
        return error_set(error, STATUS_INVALID, "there is no home directory: set HOME");
    if (host_real_path(paths->home, survey->arena, &home, error) != STATUS_OK)
        home = paths->home;
    /* The user's own settings would count as the project's, and the sandbox could write all of them. */
    if (path_covers(root, home))
        return error_set(error, STATUS_INVALID,
                         "%s holds your whole home directory: change to a project's directory", root);

    struct strings projects[COUNT_OF(toolchains)] = {0};
    const char *evidence[COUNT_OF(toolchains)] = {0};
    find_projects(survey, projects, evidence);
    for (size_t i = 0; i < COUNT_OF(toolchains); i++) {
        if (!evidence[i])
            continue;
        SURVEY_APPEND(survey, &survey->fragments, toolchains[i].fragment);
        SURVEY_APPEND(survey, &survey->evidence, evidence[i]);
        toolchains[i].survey(survey, &projects[i]);
    }
    look_up_registries(survey);
    if (survey->status != STATUS_OK)
        *error = survey->error;
    return survey->status;
}

#include "toolchain/toolchain.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "config/host.h"
#include "network/answers.h"

enum {
    MAX_DIRECTORIES = 256
};

static const struct toolchain {
    const char *fragment;
    surveyor *survey;
    const char *markers; /* an extended shell pattern for the names of files that call for it */
} toolchains[] = {
    {"node", survey_node, "package.json"},
    {"python", survey_python, "@(pyproject.toml|setup.py|setup.cfg|requirements*.txt|Pipfile)"},
    {"rust", survey_rust, "Cargo.toml"},
    {"go", survey_go, "go.@(mod|work)"},
    {"java", survey_java, "@(pom.xml|@(build|settings).gradle?(.kts)|build.xml|*.java)"},
};

static const char not_projects[] = "@(node_modules|vendor|third_party|target|build|dist|venv)";

static int compare_entries(const void *left, const void *right)
{
    return strcmp(((const struct directory_entry *)left)->name,
                  ((const struct directory_entry *)right)->name);
}

/* Returns the directory's entries, having added it to `projects` for each toolchain that it uses. */
static struct directory_entries inspect(struct survey *survey, const char *directory,
                                        struct strings *projects, const char **evidence)
{
    struct directory_entries entries = {0};
    struct error error;
    const char *path = survey_format(survey, "%s/%s", survey->runtime->paths.workspaces.items[0], directory);
    if (host_list(path, survey->arena, &entries, &error) != STATUS_OK)
        survey_note(survey, "%s", error.message);
    if (entries.count > 0)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_entries);
    FOR_EACH(entry, &entries) {
        for (size_t i = 0; i < COUNT_OF(toolchains); i++) {
            if (fnmatch(toolchains[i].markers, entry->name, FNM_EXTMATCH) != 0)
                continue;
            survey_add(survey, &projects[i], directory);
            if (!evidence[i])
                evidence[i] = survey_format(survey, "%s%s", directory, entry->name);
        }
    }
    return entries;
}

/* Looks in the root, and in the directories right below it. */
static void detect(struct survey *survey, struct strings *projects, const char **evidence)
{
    struct directory_entries top = inspect(survey, "", projects, evidence);
    size_t seen = 0;
    FOR_EACH(entry, &top) {
        struct stat info;
        const char *path =
            survey_format(survey, "%s/%s", survey->runtime->paths.workspaces.items[0], entry->name);
        if (lstat(path, &info) < 0 || !S_ISDIR(info.st_mode) ||
            fnmatch(not_projects, entry->name, FNM_EXTMATCH) == 0)
            continue;
        if (++seen > MAX_DIRECTORIES) {
            survey_note(survey, "Only the first %d directories were searched for projects.", MAX_DIRECTORIES);
            return;
        }
        inspect(survey, survey_format(survey, "%s/", entry->name), projects, evidence);
    }
}

static void add_local_addresses(struct survey *survey, const char *name)
{
    struct answers answers;
    if (!answers_ask_host(name, &answers))
        survey_note(survey, "%s has no address now. If it is on a private network, add `allow_local` for it.",
                    name);
    FOR_EACH(address, &answers) {
        if (address_is_public(address))
            continue;
        char text[ADDRESS_TEXT_SIZE];
        address_format(address, text);
        survey_add(survey, &survey->local_addresses,
                   survey_format(survey, "%s/%d", text, address_is_ipv4(address) ? 32 : 128));
    }
}

static void locate_mirrors(struct survey *survey)
{
    struct strings names = {0};
    FOR_EACH(registry, &survey->registries) {
        const char *name = registry->url.destination.name;
        if (registry->source == FROM_USER && *name && strcmp(name, "localhost") != 0)
            survey_add(survey, &names, name);
    }
    FOR_EACH(name, &names)
        add_local_addresses(survey, *name);
}

enum status toolchain_survey(struct survey *survey, struct error *error)
{
    const struct path_runtime *paths = &survey->runtime->paths;
    const char *root = paths->workspaces.items[0], *home;
    if (!paths->home)
        return error_set(error, STATUS_INVALID, "there is no home directory: set HOME");
    if (host_real_path(paths->home, survey->arena, &home, error) != STATUS_OK)
        home = paths->home;
    if (path_covers(root, home))
        return error_set(error, STATUS_INVALID,
                         "%s holds your whole home directory: change to a project's directory", root);

    struct strings projects[COUNT_OF(toolchains)] = {0};
    const char *evidence[COUNT_OF(toolchains)] = {0};
    detect(survey, projects, evidence);
    for (size_t i = 0; i < COUNT_OF(toolchains); i++) {
        if (!evidence[i])
            continue;
        SURVEY_APPEND(survey, &survey->fragments, toolchains[i].fragment);
        SURVEY_APPEND(survey, &survey->evidence, evidence[i]);
        toolchains[i].survey(survey, &projects[i]);
    }
    locate_mirrors(survey);
    if (survey->status != STATUS_OK)
        *error = survey->error;
    return survey->status;
}

/* The registries of npm, which pnpm and Yarn follow. */
#include <string.h>

#include "toolchain/survey.h"

#define NPM "npm --logs-max=0 --no-update-notifier --cache=/dev/shm/cache"

static const char ask_settings[] = NPM " config list --json";
static const char ask_default[] = "env -i PATH=\"$PATH\" HOME=\"$HOME\" " NPM
                                  " --userconfig=none --globalconfig=neither config get registry";

/* Returns whether the project chooses its main registry itself. */
static bool survey_project(struct survey *survey, const char *directory)
{
    const char *file = survey_format(survey, "%s.npmrc", directory);
    struct settings npmrc = {0}, lock = {0};
    survey_read_project(survey, file, settings_read_lines, &npmrc);
    const char *purpose = survey_format(survey, "a registry in %s", file);
    FOR_EACH(setting, &npmrc)
        if (strcmp(setting->key, "registry") == 0 || string_ends_with(setting->key, ":registry"))
            survey_registry(survey, setting->value,
                            (struct registry){purpose, FROM_PROJECT, .login = LOGIN_BEARER});

    /* Yarn 1 fetches from wherever its lock file says. */
    file = survey_format(survey, "%syarn.lock", directory);
    survey_read_project(survey, file, settings_read_lines, &lock);
    FOR_EACH(setting, &lock)
        if (strcmp(setting->key, "resolved") == 0)
            survey_project_registry(survey, setting->value, file);
    return settings_value(&npmrc, "registry");
}

static void append_scopes(struct survey *survey, const struct settings *settings, struct text *npmrc)
{
    FOR_EACH(setting, settings) {
        const char *scope = survey_name_in(survey, setting->key, "@", ":registry");
        if (!scope)
            continue;
        const char *purpose = survey_format(survey, "npm's registry for @%s", scope);
        const char *url = survey_registry(survey, setting->value,
                                          (struct registry){purpose, FROM_USER, .login = LOGIN_BEARER});
        /* Without a line, npm would ask the main registry, where anyone may own the scope. */
        text_format(npmrc, "@%s:registry=%s\n", scope, url ? url : "https://left-out.invalid/");
    }
}

/* Returns the user's mirror, if there is one. */
static const char *survey_main_registry(struct survey *survey, const struct settings *settings)
{
    const char *url = settings_value(settings, "registry");
    if (!url) {
        survey_add(survey, &survey->unknown, "npm's registry (`npm config get registry`)");
        return NULL;
    }
    struct strings usual = survey_split(survey, survey_ask(survey, ask_default), "\n");
    enum registry_source source = strings_contain(&usual, url) ? FROM_DEFAULT : FROM_USER;
    url = survey_registry(survey, url, (struct registry){"npm's registry", source, .login = LOGIN_BEARER});
    return source == FROM_USER ? url : NULL;
}

void survey_node(struct survey *survey, const struct strings *directories)
{
    struct settings settings = {0};
    AUTO_TEXT struct text npmrc = {0};
    survey_ask_settings(survey, ask_settings, settings_read_json, &settings);
    const char *mirror = survey_main_registry(survey, &settings);
    append_scopes(survey, &settings, &npmrc);

    bool project_chooses = false, has_yarn = false;
    FOR_EACH(directory, directories) {
        project_chooses |= survey_project(survey, *directory);
        has_yarn |= survey_has(survey, *directory, "yarn.lock");
    }
    /* The variable would overrule the project's .npmrc, which the user's file does not. */
    if (mirror && project_chooses && !survey_variable(survey, "npm_config_registry") &&
        !survey_variable(survey, "NPM_CONFIG_REGISTRY")) {
        text_format(&npmrc, "registry=%s\n", mirror);
    } else {
        survey_set(survey, "npm_config_registry", mirror, NULL);
        survey_set(survey, "YARN_REGISTRY", has_yarn ? mirror : NULL, NULL);
        survey_set(survey, "YARN_NPM_REGISTRY_SERVER", has_yarn ? mirror : NULL, NULL);
    }
    if (npmrc.length > 0 || npmrc.failed)
        survey_set(survey, "npm_config_userconfig",
                   survey_format(survey, "%s/npmrc", survey_side_file(survey, "npmrc", &npmrc)), NULL);
    /* An audit is a POST, which the policy refuses. */
    survey_set(survey, "npm_config_audit", "false", NULL);
}

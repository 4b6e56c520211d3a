/* The indexes of pip and uv, and those that a project names for them, Poetry or PDM. */
#include <string.h>

#include "toolchain/survey.h"

enum {
    INDEX_FIELDS = 32
};

/* No command of pip's prints its merged options or its file host. Without pip, venv's copy answers. */
static const char ask_pip[] =
    "python3 -c '\n"
    "import glob, sys, sysconfig\n"
    "sys.path += glob.glob((sysconfig.get_config_var(\"WHEEL_PKG_DIR\") or \"/none\") + \"/pip-*.whl\")\n"
    "sys.path += glob.glob(sysconfig.get_path(\"stdlib\") + \"/ensurepip/_bundled/pip-*.whl\")\n"
    "from pip._internal.commands import create_command\n"
    "from pip._internal.models.index import PyPI\n"
    "options = create_command(\"install\").parse_args([])[0]\n"
    "print(\"default-index\", PyPI.simple_url)\n"
    "print(\"default-files\", \"https://\" + PyPI.file_storage_domain)\n"
    "print(\"index\", options.index_url)\n"
    "for name in \"extra_index_urls\", \"find_links\", \"trusted_hosts\":\n"
    "    for value in getattr(options, name):\n"
    "        print(name, value)\n"
    "'";

static const char *const requirement_files[] = {"requirements.txt", "requirements-dev.txt",
                                                "requirements.in"};
static const char *const requirement_options[] = {"-i", "--index-url", "--extra-index-url"};
/* The tools of these lock files do not read pip's configuration. */
static const char *const lock_files[] = {"uv.lock", "uv.toml", "poetry.lock", "pdm.lock"};

static const char *const uv_main_keys[] = {"index-url", "pip.index-url"};
static const char *const uv_extra_keys[] = {"extra-index-url", "pip.extra-index-url", "index.url"};
static const char *const other_keys[] = {"tool.poetry.source.url", "tool.pdm.source.url"};

#define IS_AMONG(string, array)                                                                              \
    strings_contain(&(struct strings){.items = (const char **)(array), .count = COUNT_OF(array)}, string)

static const char *add_index(struct survey *survey, const char *url, const char *purpose)
{
    return survey_registry(survey, url, (struct registry){purpose, .source = FROM_USER});
}

static bool is_default(const struct settings *pip, const char *url)
{
    const char *usual = settings_value(pip, "default-index");
    return usual && string_starts_with(url, usual);
}

/* pip ignores a plain-text index unless its host is listed. */
static void keep_trusted_host(struct survey *survey, const char *host)
{
    struct url url;
    enum status status = url_parse(survey_format(survey, "http://%s", host), survey->arena, &url);
    if (survey_check(survey, status != STATUS_NO_MEMORY) && status == STATUS_OK)
        survey_set(survey, "PIP_TRUSTED_HOST", url.text + strlen("http://"), " ");
}

/* Returns whether pip uses the public index. */
static bool survey_pip(struct survey *survey, const struct settings *pip)
{
    bool uses_default = !settings_value(pip, "index");
    FOR_EACH(setting, pip) {
        bool is_main = strcmp(setting->key, "index") == 0;
        const char *url = setting->value;
        if (is_main || strcmp(setting->key, "extra_index_urls") == 0) {
            uses_default |= is_default(pip, url);
            if (!is_main || !is_default(pip, url))
                survey_set(survey, is_main ? "PIP_INDEX_URL" : "PIP_EXTRA_INDEX_URL",
                           add_index(survey, url, "pip's index"), " ");
        } else if (strcmp(setting->key, "find_links") == 0 && string_starts_with(url, "http")) {
            survey_set(survey, "PIP_FIND_LINKS", add_index(survey, url, "pip's page of links"), " ");
        } else if (strcmp(setting->key, "trusted_hosts") == 0) {
            keep_trusted_host(survey, url);
        }
    }
    return uses_default;
}

/* Whether an index's table, whose few settings are neighbours, sets a flag. */
static bool index_has(const struct settings *uv, const struct setting *index, const char *flag)
{
    size_t place = index - uv->items;
    for (size_t i = place > INDEX_FIELDS ? place - INDEX_FIELDS : 0;
         i < uv->count && i <= place + INDEX_FIELDS; i++)
        if (uv->items[i].table == index->table && string_ends_with(uv->items[i].key, flag))
            return strcmp(uv->items[i].value, "true") == 0;
    return false;
}

static bool is_main_uv_index(const struct settings *uv, const struct setting *index, const char *key)
{
    return strcmp(key, "index.url") == 0 ? index_has(uv, index, "index.default")
                                         : IS_AMONG(key, uv_main_keys);
}

/* Returns whether the file chooses uv's main index. */
static bool survey_project_toml(struct survey *survey, const char *file, const char *prefix)
{
    struct settings settings = {0};
    bool chooses = false;
    survey_read_project(survey, file, settings_read_toml, &settings);
    FOR_EACH(setting, &settings) {
        const char *key = string_starts_with(setting->key, prefix) ? setting->key + strlen(prefix) : "";
        chooses |= is_main_uv_index(&settings, setting, key);
        if (IS_AMONG(key, uv_main_keys) || IS_AMONG(key, uv_extra_keys) || IS_AMONG(setting->key, other_keys))
            survey_project_registry(survey, setting->value, file);
    }
    return chooses;
}

static void survey_requirements(struct survey *survey, const char *file)
{
    struct settings settings = {0};
    survey_read_project(survey, file, settings_read_lines, &settings);
    FOR_EACH(setting, &settings)
        if (IS_AMONG(setting->key, requirement_options))
            survey_project_registry(survey, setting->value, file);
}

/* An index in a variable may be `name=URL`. */
static void add_uv_variable(struct survey *survey, const char *from, const char *to)
{
    struct strings indexes = survey_split(survey, survey_variable(survey, from), " ");
    FOR_EACH(index, &indexes) {
        size_t name = strcspn(*index, "=:");
        const char *url = (*index)[name] == '=' ? *index + name + 1 : *index;
        survey_set(survey, to, add_index(survey, url, "uv's index"),
                   strcmp(to, "UV_INDEX") == 0 ? " " : NULL);
    }
}

/* In uv's order of precedence: the first main index counts. */
static void survey_uv(struct survey *survey, bool project_chooses)
{
    add_uv_variable(survey, "UV_DEFAULT_INDEX", "UV_DEFAULT_INDEX");
    add_uv_variable(survey, "UV_INDEX_URL", "UV_DEFAULT_INDEX");
    add_uv_variable(survey, "UV_INDEX", "UV_INDEX");
    add_uv_variable(survey, "UV_EXTRA_INDEX_URL", "UV_INDEX");

    struct settings uv = {0};
    const char *file = survey_variable(survey, "UV_CONFIG_FILE");
    const char *usual =
        survey_format(survey, "%s/uv/uv.toml", survey_directory(survey, "XDG_CONFIG_HOME", ".config"));
    survey_read_user(survey, file ? file : usual, settings_read_toml, &uv);
    if (!file)
        survey_read_user(survey, "/etc/uv/uv.toml", settings_read_toml, &uv);
    FOR_EACH(setting, &uv) {
        bool is_main = is_main_uv_index(&uv, setting, setting->key);
        /* A variable would offer an explicit index for every package. */
        if (index_has(&uv, setting, "index.explicit"))
            continue;
        if (is_main ? !project_chooses : IS_AMONG(setting->key, uv_extra_keys))
            survey_set(survey, is_main ? "UV_DEFAULT_INDEX" : "UV_INDEX",
                       add_index(survey, setting->value, "uv's index"), is_main ? NULL : " ");
    }
}

static void add_default(struct survey *survey, const struct settings *pip)
{
    const char *index = settings_value(pip, "default-index"), *files = settings_value(pip, "default-files");
    if (!index || !files) {
        survey_add(survey, &survey->unknown,
                   "Python's package index (`pip install --help`), and its file host");
        return;
    }
    survey_registry(survey, index, (struct registry){"Python's package index", .source = FROM_DEFAULT});
    survey_registry(survey, files, (struct registry){"Python's package files", .source = FROM_DEFAULT});
}

void survey_python(struct survey *survey, const struct strings *directories)
{
    struct settings pip = {0};
    survey_ask_settings(survey, ask_pip, settings_read_lines, &pip);
    bool pip_uses_default = survey_pip(survey, &pip), project_chooses = false, has_other_tool = false;
    FOR_EACH(directory, directories) {
        project_chooses |=
            survey_project_toml(survey, survey_format(survey, "%spyproject.toml", *directory), "tool.uv.");
        project_chooses |= survey_project_toml(survey, survey_format(survey, "%suv.toml", *directory), "");
        for (size_t i = 0; i < COUNT_OF(requirement_files); i++)
            survey_requirements(survey, survey_format(survey, "%s%s", *directory, requirement_files[i]));
        for (size_t i = 0; i < COUNT_OF(lock_files); i++)
            has_other_tool |= survey_has(survey, *directory, lock_files[i]);
    }
    survey_uv(survey, project_chooses);
    bool uv_has_mirror = project_chooses || settings_value(&survey->variables, "UV_DEFAULT_INDEX");
    if (has_other_tool ? !uv_has_mirror : pip_uses_default)
        add_default(survey, &pip);
}

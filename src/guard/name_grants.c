/* Runs in the guard, on hostile paths. It only compares text, and looks at no file. */
#include "guard/name_grants.h"

#include <string.h>

#include "base/path.h"
#include "repository/roles.h"

/* Fixed before the first call. */
static struct {
    const struct path_context *paths;
    struct strings mounted;
    struct arena arena;
    LIST_OF(struct name_grant);
} grants;

enum status name_grants_start(const struct guard_setup *setup, struct error *error)
{
    const struct strings *directories = &setup->names.directories;
    if (directories->count > 0 && !setup->held)
        return error_set(error, STATUS_UNSUPPORTED, "this backend cannot grant names in %s by a pattern",
                         directories->items[0]);
    grants.paths = setup->paths;
    grants.mounted = setup->names.mounted;
    for (size_t i = 0; i < directories->count; i++) {
        FOR_EACH(path, path_context_paths(setup->paths)) {
            struct name_grant grant = {path->anchor, path->rest.components, &setup->held[i]};
            if (grants_names(path) && strcmp(path->anchor, directories->items[i]) == 0 &&
                !LIST_APPEND(&grants.arena, &grants, grant))
                return error_no_memory(error);
        }
    }
    return STATUS_OK;
}

/* `protect_git` looks for repositories in the view, and so could not guard one here. */
static bool could_make_repository(const char *name)
{
    return git_marker_named(name) || strcasecmp(name, ".git") == 0;
}

const struct name_grant *name_grant_find(const char *path)
{
    FOR_EACH(grant, &grants) {
        size_t start = strlen(grant->directory) + 1;
        if (!path_covers(grant->directory, path) || !path[start - 1])
            continue;
        size_t length = strcspn(path + start, "/");
        const char *inner = path[start + length] ? path + start + length + 1 : "";
        char entry[PATH_MAX];
        if (!component_matches(grant->glob, path + start, length) || strchr(inner, '/') ||
            start + length >= sizeof entry)
            continue;
        *(char *)mempcpy(entry, path, start + length) = '\0';
        /* Every ceiling has agreed then, and only a deny, which the handlers enforce, can differ below. */
        if (decide_path(grants.paths, QUERY_WRITE, entry).reason == REASON_GRANTED &&
            !strings_contain(&grants.mounted, entry) && !could_make_repository(entry + start) &&
            !could_make_repository(inner))
            return grant;
    }
    return NULL;
}

bool is_granted_name(const char *path)
{
    return name_grant_find(path) != NULL;
}

bool mentions_granted_name(const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        FOR_EACH(grant, &grants)
            if (length > 0 && component_matches(grant->glob, path, length))
                return true;
    }
    return false;
}

bool name_grants_exist(void)
{
    return grants.count > 0;
}

/* Spells the grant for a file that does not exist yet. A plain grant of an absent file is refused, but one
 * that ends in a wildcard holds for names to come. This runs in the launcher on a path that the command
 * chose, and only lists its directory. */
#include "cli/new_file.h"

#include <dirent.h>
#include <string.h>

#include "host/shared_directory.h"
#include "policy/pattern_text.h"
#include "policy/rule_text.h"

/* The star must grant nothing that exists, so no entry may begin with the new file's name. */
bool new_file_needs_own_grant(const struct loaded *loaded, const char *path)
{
    const char *name = strrchr(path, '/');
    AUTO_FREE char *parent = name && name > path ? strndup(path, (size_t)(name - path)) : NULL;
    if (!parent || !directory_is_shared(path_context_runtime(loaded->located.context), environ, parent))
        return false;
    CLEANUP(closedir_pointer) DIR *directory = opendir(parent);
    if (!directory)
        return false;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (string_starts_with(entry->d_name, name + 1))
            return false;
    return true;
}

void new_file_append_hint(struct text *text, const char *path)
{
    AUTO_TEXT struct text pattern = {0};
    pattern_append_literal(&pattern, path);
    text_append(&pattern, "*");
    text->failed |= pattern.failed;
    text_append(text, "add `fs { ");
    rule_append_text(text, &(struct rule_source){RULE_ALLOW_WRITE, .value = text_string(&pattern)});
    text_append(text, " }`, whose star lets the file be created");
}

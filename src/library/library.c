/* What the library's entry points share: public errors, the sizes of option structs, and lists of strings. */
#include "library/library.h"

#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "policy/requirements.h"

/* Public numbers are frozen, and inner ones are converted by arithmetic. */
#define SAME(outer, inner) _Static_assert((int)(outer) == (int)(inner), #outer)
SAME(WARDCELL_LIMIT, STATUS_LIMIT);
SAME(WARDCELL_OWNER_MISMATCH, STATUS_OWNER_MISMATCH);
SAME(WARDCELL_ALLOW_REQUEST, RULE_ALLOW_REQUEST + 1);
SAME(WARDCELL_ENV_INHERIT, RULE_ENV_INHERIT + 1);
SAME(WARDCELL_BLANK, RULE_BLANK + 1);
SAME(WARDCELL_LOGIN, RULE_KIND_COUNT);
SAME(WARDCELL_CAN_LIMITS, CAPABILITY_LIMITS);
SAME(WARDCELL_CAN_PROTECT_GIT, CAPABILITY_GIT_PROTECTION);
SAME(WARDCELL_BOUNDARY_NETWORK, BOUNDARY_NETWORK + 1);
SAME(WARDCELL_ROOT_HOME, ROOT_HOME);
SAME(WARDCELL_ROOT_TEMP, ROOT_TMP);
SAME(WARDCELL_BASE_ALL, INHERIT_ALL);
SAME(WARDCELL_CAN_TCP, CAPABILITY_TCP);
SAME(WARDCELL_CAN_EXTERNAL_NETWORK, CAPABILITY_EXTERNAL_NETWORK);

/* As text_append_escaped(), but it works when memory has run out. */
static void copy_escaped(char *to, size_t room, const char *from)
{
    const char *end = to + room - sizeof "\\xff"; /* room for one more character or escape, and the NUL */
    for (size_t left = strlen(from), size; left > 0 && to < end; from += size, left -= size) {
        uint32_t character;
        size = utf8_decode(from, left, &character);
        if (text_is_printable(character)) {
            to = mempcpy(to, from, size);
        } else {
            size = 1;
            to += snprintf(to, sizeof "\\xff", "\\x%02x", (unsigned char)*from);
        }
    }
    *to = '\0';
}

wardcell_status library_result(enum status status, const struct error *error, wardcell_error *out)
{
    if (status != STATUS_OK && out) {
        out->status = (wardcell_status)status;
        out->line = error->line;
        out->column = error->column;
        copy_escaped(out->file, sizeof out->file, error->file);
        copy_escaped(out->message, sizeof out->message, error->message);
    }
    return (wardcell_status)status;
}

/* A program built against a newer header may pass a larger struct. A member that this version does not know
 * might be a restriction, so one that is set is refused, and never ignored. */
enum status library_check_size(const void *options, size_t size, size_t known, const char *name,
                               struct error *error)
{
    enum {
        LARGEST_STRUCT = 4096
    };
    if (size < known || size > LARGEST_STRUCT)
        return error_set(error, STATUS_INVALID, "set `size` in `%s` to the size of its struct", name);
    for (size_t i = known; i < size; i++)
        if (((const unsigned char *)options)[i] != 0)
            return error_set(error, STATUS_UNSUPPORTED,
                             "`%s` sets a member that libwardcell " WARDCELL_VERSION " does not know", name);
    return STATUS_OK;
}

enum status library_check_context(const wardcell_sandbox *sandbox, const wardcell_context *context,
                                  struct error *error)
{
    REQUIRE(sandbox, error);
    REQUIRE(context, error);
    if (context->sandbox != sandbox)
        return error_set(error, STATUS_CONTEXT_MISMATCH, "the context was made from another sandbox");
    return STATUS_OK;
}

struct strings library_strings(const char *const *list)
{
    struct strings strings = {.items = (const char **)list};
    while (list && list[strings.count])
        strings.count++;
    return strings;
}

struct path_runtime library_runtime(const wardcell_runtime *runtime)
{
    return (struct path_runtime){
        .home = runtime->home,
        .current = runtime->current,
        .workspaces = library_strings(runtime->workspaces),
        .git_dirs = library_strings(runtime->git_dirs),
        .system = library_strings(runtime->system),
        .temp = library_strings(runtime->temp),
        .environment = (char *const *)runtime->environment,
    };
}

const char **library_copy_list(struct arena *arena, const char *const *items, size_t count)
{
    const char **copy = arena_allocate(arena, count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        if (!(copy[i] = arena_copy(arena, items[i])))
            return NULL;
    return copy;
}

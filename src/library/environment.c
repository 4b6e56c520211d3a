/* Selects and filters variables for a caller. Each list is tagged with how widely it was selected, so that a
 * sandbox can refuse one that is wider than it takes. */
#include "policy/environment.h"

#include <string.h>

#include "library/library.h"

struct wardcell_environment {
    wardcell_base base;
    char **variables; /* one block: the pointers, then the strings */
};

static const char *const base_names[] = {"none", "core", "all"};

static enum status pack(wardcell_base base, const struct strings *variables,
                        wardcell_environment **environment, struct error *error)
{
    size_t size = (variables->count + 1) * sizeof(char *);
    FOR_EACH(variable, variables)
        size += strlen(*variable) + 1;
    AUTO_FREE char **block = calloc(1, size);
    if (!block || !(*environment = malloc(sizeof **environment)))
        return error_no_memory(error);
    char *next = (char *)(block + variables->count + 1);
    for (size_t i = 0; i < variables->count; i++) {
        block[i] = next;
        next = stpcpy(next, variables->items[i]) + 1;
    }
    **environment = (wardcell_environment){base, TAKE(block)};
    return STATUS_OK;
}

static enum status create(wardcell_base base, const char *const *variables,
                          wardcell_environment **environment, struct error *error)
{
    REQUIRE_RESULT(environment, error);
    if ((unsigned)base > WARDCELL_BASE_ALL)
        return error_set(error, STATUS_INVALID, "unknown base %d", base);
    AUTO_ARENA struct arena arena = {0};
    struct strings selected = {0};
    for (; base != WARDCELL_BASE_NONE && variables && *variables; variables++)
        if ((base == WARDCELL_BASE_ALL || variable_is_core(*variables, strcspn(*variables, "="))) &&
            !LIST_APPEND(&arena, &selected, *variables))
            return error_no_memory(error);
    return pack(base, &selected, environment, error);
}

wardcell_status wardcell_environment_new(wardcell_base base, const char *const *variables,
                                         wardcell_environment **environment, wardcell_error *out)
{
    struct error error;
    return library_result(create(base, variables, environment, &error), &error, out);
}

wardcell_base wardcell_sandbox_base(const wardcell_sandbox *sandbox)
{
    return sandbox ? (wardcell_base)environment_base(sandbox->core) : WARDCELL_BASE_NONE;
}

static enum status apply(const wardcell_sandbox *sandbox, const wardcell_environment *input,
                         wardcell_environment **result, struct error *error)
{
    REQUIRE_RESULT(result, error);
    REQUIRE(sandbox, error);
    REQUIRE(input, error);
    wardcell_base base = wardcell_sandbox_base(sandbox);
    if (input->base > base)
        return error_set(error, STATUS_INVALID, "the input is tagged `%s`, but the sandbox's base is `%s`",
                         base_names[input->base], base_names[base]);
    AUTO_ARENA struct arena arena = {0};
    struct strings variables = {0};
    TRY(environment_filter(sandbox->core, input->variables, NULL, &arena, &variables, error));
    return pack(input->base, &variables, result, error);
}

wardcell_status wardcell_environment_apply(const wardcell_sandbox *sandbox, const wardcell_environment *input,
                                           wardcell_environment **result, wardcell_error *out)
{
    struct error error;
    return library_result(apply(sandbox, input, result, &error), &error, out);
}

wardcell_base wardcell_environment_base(const wardcell_environment *environment)
{
    return environment ? environment->base : WARDCELL_BASE_NONE;
}

char **wardcell_environment_take(wardcell_environment *environment)
{
    char **variables = environment ? environment->variables : NULL;
    free(environment);
    return variables;
}

void wardcell_environment_free(wardcell_environment *environment)
{
    free(wardcell_environment_take(environment));
}

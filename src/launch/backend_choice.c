/* Chooses the backend. Runs in the launcher. Namespaces are used wherever they work.
 *
 * A backend that is asked for by name is never swapped for the other. Falling back is safe, since the
 * Landlock backend refuses each rule that it cannot enforce. */
#include "launch/backend_choice.h"

#include <string.h>

static const struct backend *const backends[] = {&namespaces_backend, &landlock_backend};

enum status backend_choose(const char *name, char *const *environment, struct backend_choice *choice,
                           struct error *error)
{
    const char *reason = name ? "`--backend` asks for it" : "WARDCELL_BACKEND asks for it";
    const char *wanted = name ? name : environment_value(environment, "WARDCELL_BACKEND");
    if (!wanted || !wanted[0] || strcmp(wanted, "auto") == 0) {
        *choice = (struct backend_choice){.backend = &namespaces_backend, "namespaces are available"};
        if (namespaces_backend.probe(&choice->obstacle) != STATUS_OK) {
            choice->backend = &landlock_backend;
            choice->reason = "namespaces are not available";
        }
        return STATUS_OK;
    }
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        *choice = (struct backend_choice){.backend = backends[i], reason};
        if (strcmp(backends[i]->name, wanted) == 0)
            return STATUS_OK;
    }
    return error_set(error, STATUS_INVALID, "%s takes `auto`, `namespaces` or `landlock`, not `%.100s`",
                     name ? "--backend" : "WARDCELL_BACKEND", wanted);
}

/* Lists the host names that a policy spells out. Runs in the launcher and in the gateway, on the policy as it
 * was at launch. */
#include "protocol/stated_names.h"

#include <string.h>

enum {
    MAX_STATED_NAMES = 256 /* every lookup reads the whole file */
};

bool stated_names_find(const struct sandbox *sandbox, struct arena *arena, struct strings *names)
{
    FOR_EACH(rule, &sandbox_constraint(sandbox, 0)->rules) {
        enum rule_kind kind = (*rule)->source.kind;
        const struct host_pattern *host = &(*rule)->network.host;
        if ((kind != RULE_ALLOW_TCP && kind != RULE_ALLOW_REQUEST) || host->kind != HOST_NAME ||
            names->count == MAX_STATED_NAMES || strcmp(host->name, "localhost") == 0 ||
            strings_contain(names, host->name) || decide_lookup(sandbox, host->name).verdict != VERDICT_ALLOW)
            continue;
        if (!LIST_APPEND(arena, names, host->name))
            return false;
    }
    return true;
}

void stated_names_format(const struct strings *names, struct text *hosts)
{
    uint32_t number = FIRST_NAME_NUMBER;
    FOR_EACH(name, names) {
        text_format(hosts, "%u.%u.%u.%u %s\n", number >> 24, number >> 16 & 0xff, number >> 8 & 0xff,
                    number & 0xff, *name);
        number++;
    }
}

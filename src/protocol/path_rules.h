/* The compiled path rules, as they travel to the guard. */
#pragma once

#include "policy/paths.h"
#include "protocol/transfer.h"

/* The reader's context decides on paths exactly as the writer's does, and lasts as long as the transfer's
 * arena. Of each rule it knows the kind, id, constraint and root, and none of the text. Of the runtime it
 * knows the workspaces. */
void transfer_path_rules(struct transfer *transfer, const struct path_context **context);

/* The plan's fields, in the order in which they travel from the launcher to init. */
#include "protocol/init_plan.h"

#include <string.h>

#include "protocol/path_rules.h"

/* An upgrade may replace init while a launcher is starting. */
static void transfer_version(struct transfer *transfer)
{
    const char *version = WARDCELL_VERSION;
    size_t size = sizeof(struct init_plan);
    transfer_string(transfer, &version);
    TRANSFER_VALUE(transfer, size);
    if (version && strcmp(version, WARDCELL_VERSION) == 0 && size == sizeof(struct init_plan))
        return;
    transfer->failed = true;
}

static void transfer_step(struct transfer *transfer, struct step *step)
{
    TRANSFER_VALUE(transfer, step->kind);
    transfer_string(transfer, &step->path);
    transfer_string(transfer, &step->source);
    transfer_block(transfer, &step->content, &step->length);
    TRANSFER_VALUE(transfer, step->is_directory);
    TRANSFER_VALUE(transfer, step->writable);
    TRANSFER_VALUE(transfer, step->replaces);
    TRANSFER_VALUE(transfer, step->covers);
}

static void transfer_filter(struct transfer *transfer, struct sock_fprog *filter)
{
    size_t length = filter->len;
    TRANSFER_ARRAY(transfer, filter->filter, length);
    transfer_bytes(transfer, filter->filter, length * sizeof *filter->filter);
    filter->len = (unsigned short)length;
}

void transfer_init_plan(struct transfer *transfer, struct init_plan *plan)
{
    transfer_version(transfer);
    if (transfer->failed)
        return;
    TRANSFER_VALUE(transfer, plan->backend);
    transfer_descriptor(transfer, &plan->control);
    transfer_descriptor(transfer, &plan->records);
    transfer_descriptor(transfer, &plan->connect_requests);
    transfer_descriptor(transfer, &plan->listens);
    transfer_descriptor(transfer, &plan->git);
    transfer_descriptor(transfer, &plan->touches);

    transfer_strings(transfer, &plan->arguments);
    transfer_strings(transfer, &plan->variables);
    transfer_strings(transfer, &plan->made_directories);
    transfer_string(transfer, &plan->directory);
    TRANSFER_VALUE(transfer, plan->signal_mask);
    transfer_descriptor(transfer, &plan->terminal);

    TRANSFER_LIST(transfer, &plan->view);
    FOR_EACH(step, &plan->view)
        transfer_step(transfer, step);
    TRANSFER_VALUE(transfer, plan->landlock_abi);
    transfer_filter(transfer, &plan->filter);
    transfer_filter(transfer, &plan->init_filter);
    TRANSFER_VALUE(transfer, plan->scope);
    transfer_strings(transfer, &plan->names.directories);
    transfer_strings(transfer, &plan->names.mounted);
    TRANSFER_VALUE(transfer, plan->limits.processes);
    TRANSFER_VALUE(transfer, plan->limits.kernel_exempts);
    TRANSFER_VALUE(transfer, plan->limits.scratch);
    for (size_t i = 0; i < RUN_CGROUPS; i++)
        transfer_descriptor(transfer, &plan->limits.cgroups[i]);
    transfer_path_rules(transfer, &plan->paths);
    TRANSFER_VALUE(transfer, plan->level);
    transfer->failed |= plan->backend >= BACKEND_COUNT;
}

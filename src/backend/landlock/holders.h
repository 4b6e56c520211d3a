/* With no mounts, a private directory cannot be where the policy names it, and programs must be led to it by
 * a variable. One that names a directory above it, as HOME does, is pointed at a stand-in for that directory.
 * Stand-ins and private directories are the holders: each has an entry for every step of the view below it.
 */
#pragma once

#include "backend/backend.h"
#include "base/text.h"

static inline bool step_is_private(const struct step *step)
{
    return step->kind == STEP_SCRATCH || step->kind == STEP_CACHE;
}

struct resolved_path {
    const char *written;
    const char *real;
};

struct resolved_paths {
    LIST_OF(struct resolved_path);
};

struct holders {
    const struct backend_plan *plan;
    const char *home;               /* its real path, or NULL */
    struct view stand_ins;          /* their sources are NULL until they have been made */
    struct resolved_paths searched; /* the directories on the PATH that have no grant */
    struct resolved_paths links;    /* the host's, that lead to a private directory or above one */
};

/* Chooses the stand-ins. Refuses a private directory that no variable could lead to. */
enum status holders_choose(struct holders *holders, struct error *error) MUST_USE;

/* The deepest holder strictly above a path, or NULL if the path is left to the host's directories. */
const struct step *holder_of(const struct holders *holders, const char *path);
/* The path from a holder down to `path`. */
const char *path_below(const struct step *holder, const char *path);
/* Where the entry for `path` really is, in its holder. NULL if memory runs out. */
const char *holder_entry(const struct holders *holders, const struct step *holder, const char *path);
/* Where a directory of the policy's really is, if it is private, provided or a stand-in; otherwise NULL. */
const char *source_of(const struct holders *holders, const char *path);
/* Appends where any real path has gone. Returns false if it has not moved. */
bool append_real_place(const struct holders *holders, const char *path, struct text *text);

bool is_private_itself(const struct view *view, const char *path);
bool leads_to_private(const struct view *view, const char *directory);
/* Whether the step is shared memory, or a directory that TMPDIR stands for. */
bool step_is_temporary(const struct backend_plan *plan, const struct step *step);
/* Names the rule that asks for a private directory, in an error that has its message. */
enum status cite_private_rule(const struct backend_plan *plan, const struct step *step, struct error *error);

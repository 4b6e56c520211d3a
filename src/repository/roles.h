/* What each name in a git directory means to the user's own git, which runs outside the sandbox. No I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A reviewed file is written under a name like this before it is renamed into place. */
#define GIT_UNPUBLISHED_PREFIX ".wardcell-new-"

/* From the freest to the strictest. Callers compare roles by this order. */
enum git_role {
    GIT_UNRELATED = 0,
    GIT_DATA, /* any content is harmless, but git would write through a link */
    GIT_LOCK, /* of a reviewed file: whoever made it renames it into place */

    /* Reviewed: new content goes live only as a fresh copy, and only if it is harmless. */
    GIT_CONFIG,
    GIT_POINTER, /* a `.git` that is not a directory */
    GIT_COMMON_PATH,
    GIT_WORKTREE_PATH,
    GIT_TODO,
    GIT_STRATEGY,
    GIT_SEQUENCER_OPTIONS,
    GIT_APPLY_OPTIONS,
    GIT_INDEX,
    GIT_CONFLICT_PATHS,

    /* Frozen: no content is harmless. */
    GIT_HOOK,
    GIT_ATTRIBUTES,
    GIT_ALTERNATES,
    GIT_REMOTE_FILE,
    GIT_MIGRATION,      /* git would delete the references, and then fail to move this folder's in */
    GIT_NAMED_HOOK,     /* in a folder that the configuration names */
    GIT_GENERATED_HOOK, /* likewise, where an installer writes the same files again at each install */
    GIT_NAMED_FILE,
    GIT_OTHER_WORKTREE,
    GIT_UNPUBLISHED,
    GIT_ROLE_COUNT,
};

static inline bool git_role_is_reviewed(enum git_role role)
{
    return role >= GIT_CONFIG && role < GIT_HOOK;
}

static inline bool git_role_is_frozen(enum git_role role)
{
    return role >= GIT_HOOK;
}

/* The role of a path relative to a git directory. Case is ignored, as some file systems do. */
enum git_role git_role_inside(const char *relative);
/* The role that a clean path has by its spelling alone, below a component `.git`. */
enum git_role git_role_by_name(const char *path);

/* The entries by which git recognises a git directory. */
enum git_marker {
    MARKER_HEAD = 1 << 0,
    MARKER_COMMON = 1 << 1,
    MARKER_OBJECTS = 1 << 2,
    MARKER_REFS = 1 << 3,
    MARKER_WORKTREES = 1 << 4,
};

/* Their names in the order of their bits. Ends with NULL. */
extern const char *const git_marker_names[];

/* The bit of the marker of that name, or 0. */
unsigned git_marker_named(const char *name);
/* Whether git could use a directory with these markers, as a repository or as a worktree's common one. */
bool git_markers_suffice(unsigned markers);
/* Whether the last component of the first `length` bytes of a path is `.git`. */
bool git_is_dot_git(const char *path, size_t length);

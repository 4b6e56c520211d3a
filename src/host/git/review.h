/* Whether new content for one of git's files is harmless. Runs in the launcher, on the command's bytes. */
#pragma once

#include "host/git/survey.h"
#include "policy/sandbox.h"

struct git_review {
    struct arena *arena;
    const struct path_context *paths;
    const struct path_runtime *runtime; /* with the launcher's environment */
    int root;                           /* of the sandbox's view */
    const char *path;
    const char *directory; /* the file's git directory, or else its parent */
    bool is_new;           /* the run made this repository, so it holds nothing of the user's */
    const struct text *old;
    const struct text *proposed;
    const struct sandbox *network_rules; /* for review_remote() */
};

/* Each appends what may go live to `result`. STATUS_INVALID refuses, with the words for the user. */
typedef enum status git_reviewer(const struct git_review *review, struct text *result, struct error *error);

git_reviewer review_config;
git_reviewer review_pointer;
git_reviewer review_common_path;
git_reviewer review_worktree_path;
git_reviewer review_todo;
git_reviewer review_strategy;
git_reviewer review_sequencer_options;
git_reviewer review_apply_options;
git_reviewer review_index;
git_reviewer review_conflict_paths;
/* For a frozen file, which may only become what the user already has. With no `proposed` content, it says
 * whether there is such an original. */
git_reviewer review_copy;

/* Refuses to let `top` become a repository if the user's settings would give a meaning to something that is
 * there already. `directory` is its future git directory. */
enum status review_new_repository(const struct git_review *review, const char *top, const char *directory,
                                  struct error *error) MUST_USE;

/* The same file in the main work tree, if `path` lies in a linked one. The same settings freeze it there. */
const char *review_find_in_main_tree(const struct git_review *review);

/* These return why a place is refused, or NULL. */
const char *review_remote(const struct git_review *review, const struct git_config *config, const char *url,
                          bool for_pushing);
const char *review_work_tree(const struct git_review *review, const char *value);

/* A path from git's text, made absolute and clean. NULL if a link or a late `..` hides where it leads. */
const char *review_resolve(const struct git_review *review, const char *directory, const char *value);

static inline enum status review_accept(const struct git_review *review, struct text *result,
                                        struct error *error)
{
    text_append_bytes(result, text_string(review->proposed), review->proposed->length);
    return text_status(result, error);
}

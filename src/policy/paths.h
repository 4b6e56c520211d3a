/* The decisions on files, Unix sockets and devices. */
#pragma once

#include "base/cleanup.h"
#include "policy/bound_paths.h"
#include "policy/decision.h"

/* Under `blank` a file is denied just as under `deny_read`. Only the way in which a read fails differs. */
#define DENIES_READING (KIND_BIT(RULE_DENY_READ) | KIND_BIT(RULE_BLANK))

/* The path rules of a sandbox, indexed. It is immutable, so the guard's threads share it with no lock. It
 * borrows the sandbox, and copies the rest. */
struct path_context;

/* With the workspace roots narrowed by the ceilings, and without the environment. */
const struct path_runtime *path_context_runtime(const struct path_context *context);
const struct bound_paths *path_context_paths(const struct path_context *context);

/* What every sandbox may read and write in /dev, besides its private /dev/shm. Ends with NULL. It may also
 * read /dev itself, /dev/wardcell and /proc, and write below a process's directory in /proc. */
extern const char *const built_in_devices[];

/* `kind` is QUERY_READ, QUERY_WRITE, QUERY_UNIX or QUERY_DEVICE. `path` is where the file really is;
 * one that is not clean is denied. A matching deny always gives REASON_DENY_RULE, granted or not.
 * QUERY_UNIX is about a socket of the host's. */
struct decision decide_path(const struct path_context *context, enum query_kind kind, const char *path);

/* Both QUERY_READ and QUERY_WRITE, for the price of one. */
void decide_file(const struct path_context *context, const char *path, struct decision *read,
                 struct decision *write);

/* A rule of `kind` whose pattern could end strictly below `directory`, or NULL. One that only covers
 * `directory` itself does not count: decide_path() finds that. */
const struct rule *path_rule_below(const struct path_context *context, enum rule_kind kind,
                                   const char *directory);

/* A rule of `kind` that covers a clean path, or NULL. */
const struct rule *path_rule_covering(const struct path_context *context, enum rule_kind kind,
                                      const char *path);

/* Whether a directory may be renamed: not if that could move something out of a deny or under one. */
struct decision decide_move(const struct path_context *context, const char *from, const char *to);
/* Whether `link` may become a symbolic link: not if a denied name could then lead through it to a place
 * that the sandbox can fill. `target` is the link's text, made absolute and normalised. */
struct decision decide_symlink(const struct path_context *context, const char *link, const char *target);

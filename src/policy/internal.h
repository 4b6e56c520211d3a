/* The functions that the files of this folder share, and nobody else calls. */
#pragma once

#include "policy/bound_paths.h"
#include "policy/cite.h"
#include "policy/layout.h"
#include "policy/sandbox.h"

struct request;

/* The stages of composing. Each indexes rules, and reports those that conflict. */
enum status network_index(struct sandbox *sandbox, struct error *error) MUST_USE;
enum status injections_check(const struct sandbox *sandbox, struct error *error) MUST_USE;
enum status environment_index(struct sandbox *sandbox, struct error *error) MUST_USE;
enum status roots_compose(struct sandbox *sandbox, const struct composition *composition,
                          struct error *error) MUST_USE;

/* Checks a root, drops its empty and `.` components, and appends it unless it is there already. */
enum status roots_append(struct arena *arena, struct strings *roots, const char *root, const char *noun,
                         struct error *error) MUST_USE;
/* Copies a runtime into `arena`, keeping the workspace roots and git directories that grants may use. */
enum status runtime_narrow(const struct sandbox *sandbox, const struct path_runtime *runtime,
                           struct arena *arena, struct path_runtime *narrowed, struct error *error) MUST_USE;
/* Appends one rule's alternatives under each value of its root. */
enum status rule_bind(const struct rule *rule, const struct path_runtime *runtime, struct arena *arena,
                      struct bound_paths *bound, struct error *error) MUST_USE;

/* Indexes a request rule's method and paths below `node`. Returns false when memory runs out. */
bool request_index(struct arena *arena, struct trie_node *node, const struct rule *rule) MUST_USE;
/* The node of the allow_http block that holds a rule; NULL if the block injects nothing. */
const struct trie_node *injecting_block(const struct indexed_constraint *indexed,
                                        const struct rule_source *source);
/* Whether the allow_http block that holds an injection allows every reading of a request. */
bool block_allows(const struct sandbox *sandbox, const struct rule *injection, const struct request *request);
/* The part of decide_connection() that asks for no grant. */
struct decision screen_connection(const struct sandbox *sandbox, const struct resolved *resolved);
/* Appends the names of the variables in one injection that are not in `names` yet. */
bool injection_append_variables(const struct rule *rule, struct arena *arena, struct strings *names) MUST_USE;

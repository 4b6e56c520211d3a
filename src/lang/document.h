/* A parsed file, as the top-level blocks that layers are made of. */
#pragma once

#include "lang/keyword.h"

/* What a file is read as. Each kind may also hold fragments. */
enum document_kind {
    DOCUMENT_FRAGMENTS,
    DOCUMENT_PROFILE,
    DOCUMENT_WORKSPACE,
    DOCUMENT_CEILING,
};

struct nodes {
    LIST_OF(const struct node *);
};

/* A fragment, profile, workspace or ceiling. Blocks of one name add up, except that each ceiling stays a
 * limit of its own. */
struct unit {
    struct document *document;
    enum keyword_role role;
    const char *name; /* "workspace" for that block */
    const char *description;
    struct nodes blocks;
    struct nodes uses; /* string values */
    struct nodes withouts;

    /* Working marks of selection and lowering. */
    unsigned walk;   /* the last one that reached it */
    unsigned height; /* of the longest chain of `use` below it */
    bool on_path;
    bool in_base;
    bool lowered;
};

struct units {
    LIST_OF(struct unit *);
};

struct document {
    struct source source;
    enum document_kind kind;
    struct units units;   /* in the file's order */
    struct units by_name; /* sorted, without ceilings */
    bool broken;          /* it has errors, so something may be missing from it */
    bool widens;          /* it holds more than denies, `without` and descriptions; known after lowering */
};

struct documents {
    LIST_OF(struct document *);
};

/* Reports what it can without reading rules. NULL only when memory runs out. */
struct document *document_read(const struct source *source, enum document_kind kind, struct arena *arena,
                               struct diagnostics *diagnostics);
struct unit *document_find(const struct document *document, enum keyword_role role, const char *name);
/* The place of a node in a unit; with NULL, that of the unit's own name. */
struct site unit_site(const struct unit *unit, const struct node *node);
/* The place of the node that starts at a line and column; without one, of the first at that line. */
bool document_site(const struct document *document, unsigned line, unsigned column, struct site *site);

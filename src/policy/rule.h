/* One entry of one field: as it was written, and as it was understood. */
#pragma once

#include "base/text.h"
#include "policy/address.h"
#include "policy/pattern.h"

enum rule_kind {
    RULE_ALLOW_READ,
    RULE_ALLOW_WRITE,
    RULE_DENY_READ,
    RULE_DENY_WRITE,
    RULE_SCRATCH,
    RULE_CACHE,
    RULE_ALLOW_REQUEST,
    RULE_DENY_REQUEST,
    RULE_INJECT_HEADER,
    RULE_ALLOW_TCP,
    RULE_DENY_TCP,
    RULE_ALLOW_LOCAL,
    RULE_ALLOW_INBOUND,
    RULE_ALLOW_UNIX,
    RULE_DENY_UNIX,
    RULE_ENV_INHERIT,
    RULE_ENV_ALLOW,
    RULE_ENV_DENY,
    RULE_ENV_SET,
    RULE_ALLOW_SYSCALL,
    RULE_DENY_SYSCALL,
    RULE_ALLOW_DEVICE,
    RULE_WORKSPACE_ROOT,
    RULE_PROTECT_GIT,
    RULE_BLANK,
    RULE_LIMIT_PROCESSES,
    RULE_LIMIT_SCRATCH,
    RULE_LIMIT_MEMORY,
    RULE_COPY,
    RULE_LOGIN,
    RULE_KIND_COUNT,
};

enum rule_effect {
    EFFECT_GRANT, /* what `without` removes */
    EFFECT_DENY,
    EFFECT_OTHER,
};

/* Where a kind of rule stands in the language. */
struct rule_field {
    const char *block;      /* "fs", "net", "env", "limits" or "linux"; NULL directly in a ceiling */
    const char *host_block; /* "allow_http", "deny_http" or NULL */
    const char *name;
    enum rule_effect effect;
    bool named;   /* a block of `NAME "value"` entries */
    bool is_path; /* the value is a path pattern */
    bool is_limit;
};

const struct rule_field *rule_field(enum rule_kind kind);

/* A set of kinds is a union of these. */
#define KIND_BIT(kind) (UINT32_C(1) << (kind))

enum layer {
    LAYER_BASE,
    LAYER_FRAGMENT,
    LAYER_WORKSPACE,
    LAYER_CEILING,
    LAYER_OPTION,
    LAYER_GRANT, /* added while the sandbox runs */
    LAYER_PROTECTED,
};

struct origin {
    const char *file;     /* may be NULL */
    const char *fragment; /* may be NULL */
    unsigned line;
    unsigned column;
    enum layer layer;
};

/* Who chose the host of an allow_http block. */
enum host_origin {
    HOST_WRITTEN,
    HOST_FROM_URL,       /* the user, in a variable: so it may lie on a private network */
    HOST_FROM_PLAIN_URL, /* likewise, with `http://` */
};

/* A rule as written. Strings have their backslash escapes undone, but still hold `$$`. */
struct rule_source {
    enum rule_kind kind;
    const char *host;      /* the label of the allow_http or deny_http block */
    const char *name;      /* of a variable to set, or a header to inject */
    const char *value;     /* a port is in decimal */
    const char *workspace; /* if not NULL, the only value of $WORKSPACE for this rule */
    bool literal;          /* the value is an absolute path, or that of a `set`, and nothing is expanded */
    unsigned block;        /* the rules of one allow_http block share a number that no other block has */
    struct origin origin;
    enum host_origin host_origin;
    bool is_alternative; /* only in a comparison: an injection that stands beside others for its header */
};

enum path_root {
    ROOT_FILESYSTEM, /* also of a pattern that starts with a double star */
    ROOT_HOME,
    ROOT_WORKSPACE,
    ROOT_GIT_DIRS,
    ROOT_SYSTEM,
    ROOT_TMP,
    ROOT_GIT_SETTINGS,
    ROOT_VARIABLE,
};

struct path_rule {
    enum path_root root;
    const char *variable;
    const struct path_rule *fallback; /* for an unusable variable; may be NULL */
    struct patterns alternatives;     /* below the root, with no trailing double star */
    bool trailing_slash;
};

struct network_rule {
    struct host_pattern host; /* allow_local uses only the range, and allow_inbound only the ports */
    const char *method;       /* NULL for any */
    struct patterns paths;    /* a request's segments; in lower case for a deny */
};

enum inherit {
    INHERIT_NONE,
    INHERIT_CORE,
    INHERIT_ALL,
};

struct rule {
    struct rule_source source;
    uint32_t id;         /* in a sandbox: its place among all rules, the same in every process */
    uint32_t constraint; /* in a sandbox: 0 for the request, then each ceiling */
    union {
        struct path_rule path;
        struct network_rule network;
        enum inherit inherit;
        uint64_t amount;           /* of a limit */
        struct component variable; /* env allow and deny; in lower case for a deny */
        const char *text;          /* the value of a `set`, with escapes undone but `~` unexpanded */
    };
};

struct rules {
    LIST_OF(const struct rule *);
};

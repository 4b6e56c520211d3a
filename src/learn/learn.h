/* Turns the records of a run in a wide sandbox into the fragment that the ordinary one lacked. */
#pragma once

#include "compare/table.h"
#include "config/config.h"
#include "linux/locate.h"
#include "network/network.h"
#include "policy/record.h"

/* One kind of access to one target, however often it happened. */
struct use {
    enum query_kind kind;
    const char *target;
    unsigned entry_changes; /* how often it was created, removed or renamed */
};

struct proposal {
    struct rule_source source;
    const char *note; /* why it is as wide as it is, or NULL */
};

struct proposals {
    LIST_OF(struct proposal);
};

/* The caller fills in the first four members, and zeroes the rest. */
struct lesson {
    const struct located *narrow; /* the policy as it is */
    const struct located *wide;   /* the same with lesson_widen()'s grants */
    char *const *environment;
    const struct fixed_answers *answers;

    struct arena arena;
    struct table seen;
    struct {
        LIST_OF(struct use *);
    } uses;
    struct proposals proposals;
    struct strings omissions; /* a sentence for each thing that was needed and is not proposed */
};

#define AUTO_LESSON __attribute__((cleanup(lesson_release)))

void lesson_release(struct lesson *lesson);

/* Appends the grants that make a policy wide enough to learn under. */
enum status lesson_widen(const struct path_runtime *runtime, struct arena *arena, struct rule_sources *rules,
                         struct error *error) MUST_USE;
/* Takes note of a record of the wide run. */
enum status lesson_record(struct lesson *lesson, const struct record *record, struct error *error) MUST_USE;
/* Fills in the proposals and omissions. It looks at the files that were used, and resolves the names. */
enum status lesson_conclude(struct lesson *lesson, struct error *error) MUST_USE;
/* Appends the proposals as a formatted policy file. */
enum status lesson_write(const struct lesson *lesson, const char *fragment_name, const char *program,
                         struct text *text, struct error *error) MUST_USE;

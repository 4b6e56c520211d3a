/* From a caller's path to descriptors, and to the real place that they stand for. */
#pragma once

#include "guard/procfs.h"

enum reach {
    REACH_NAME,    /* only the directory: the last component is for the call to create or remove */
    REACH_LINK,    /* the last component itself */
    REACH_FILE,    /* what the last component leads to */
    REACH_CREATED, /* the same for O_CREAT, which goes no further than a name that ends with a slash */
};

/* Whatever is done through these descriptors, without following a link, is done to `path`. */
struct location {
    int directory;    /* -1 if the file was reached otherwise than by a name */
    const char *name; /* in `directory`, with any trailing slashes */
    int file;         /* or the negated errno of looking it up */
    bool through_proc;
    bool is_held;                  /* `directory` is the host's, held for a granted name */
    bool left_view;                /* the way led through such a directory */
    bool is_redirected;            /* the kernel would take the caller's path elsewhere */
    const struct rule *blank_link; /* blanks the name of a link on the way; or NULL */
    char path[2 * PATH_MAX];
    char named[PATH_MAX];    /* at RECORD_ALL, the path before its first link was followed; or empty */
    char text[3 * PATH_MAX]; /* what is left to walk */
};

/* Leaves the large buffers untouched. */
#define LOCATION(variable)                                                                                   \
    CLEANUP(location_release) struct location variable;                                                      \
    (variable).directory = (variable).file = -1;                                                             \
    (variable).is_held = (variable).left_view = (variable).is_redirected = false;                            \
    (variable).blank_link = NULL;                                                                            \
    (variable).named[0] = '\0'

void location_release(struct location *location);

/* False for `.` and `..`, which the kernel refuses to create, move or remove. */
bool location_names_entry(const struct location *location);

/* Finds the path of a name again, in case its directory has moved. */
int location_refresh(const struct call *call, struct location *location) MUST_USE;

/* As open_without_links(), but a failure is a negated errno. */
int open_directly(int directory, const char *path, int flags) MUST_USE;

/* Returns the directory that `path` starts from. */
int open_start(const struct call *call, int directory, const char *path) MUST_USE;
/* Walks `path` from `start`, which it does not take over. The last component need not exist. `kind` is the
 * access to report if the way there is not in the view. */
int resolve_from(const struct call *call, int start, const char *path, enum reach reach, enum query_kind kind,
                 struct location *location) MUST_USE;
/* The same for a string, relative to the caller's `directory`. */
int resolve_string(const struct call *call, int directory, const char *path, enum reach reach,
                   enum query_kind kind, struct location *location) MUST_USE;
/* The same for a path in the caller's memory, which is a name to create or remove. */
int resolve_name(const struct call *call, struct path_argument argument, struct location *location) MUST_USE;
/* Takes over an open file, or passes on the negated errno of opening it. */
int resolve_file(const struct call *call, int file, struct location *location) MUST_USE;
/* Finds the existing file that a call is about: by descriptor, or by its first path and AT_ `flags`. */
int resolve_subject(const struct call *call, int flags, enum query_kind kind,
                    struct location *location) MUST_USE;

/* Returns 0 if the file exists, and otherwise why not, after reporting one that the view may be hiding. */
int location_require(const struct call *call, enum query_kind kind, const struct location *location) MUST_USE;
/* As conclude(). A rule learned from the run must also name the link that led there, so that is reported too.
 */
long location_conclude(const struct call *call, const struct location *location, const struct record *record,
                       long outcome);

/* The view: the only files that exist for a sandbox. The launcher plans it, and init builds it. */
#pragma once

#include "base/arena.h"
#include "base/path.h"

#define OWN_DIRECTORY "/dev/wardcell"
#define JOURNAL_DENIALS_PATH OWN_DIRECTORY "/denials"

/* Of several steps at one path, the first kind here wins. */
enum step_kind {
    STEP_PROC,
    STEP_DEV,
    STEP_PTS,
    STEP_FILE,   /* a read-only file with `content` */
    STEP_DEVICE, /* the host's device at `source` */
    STEP_SOCKET,
    STEP_MASK,  /* a directory that nobody can enter */
    STEP_EMPTY, /* a read-only directory that holds only what later steps put there */
    STEP_HOST,  /* the host's file or tree at `source` */
    STEP_CACHE, /* the directory `source` in the state directory */
    STEP_SCRATCH,
    STEP_LINK, /* with `source` as its text */
    STEP_DIRECTORY,
};

struct step {
    enum step_kind kind;
    const char *path;
    const char *source;
    const char *content;
    size_t length;
    bool is_directory;
    bool writable;
    bool replaces;  /* stands in for the host's file of that name */
    bool covers;    /* something is there already, to be mounted over */
    bool is_listed; /* as a provided file may be. Init is not told */
};

/* In order: the root first, and a directory before what lies in it. */
struct view {
    LIST_OF(struct step);
};

/* Whether a path belongs to the sandbox's own /proc or /dev, where file grants show nothing. */
static inline bool view_is_own(const char *path)
{
    return path_covers("/proc", path) || (path_covers("/dev", path) && !path_covers("/dev/shm", path));
}

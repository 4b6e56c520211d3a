/* Where `cache` directories are kept: caches/WORKSPACE/PATH in the state directory, each name being a digest.
 * Files beside them hold what the digests stand for. Wardcell 0.1.0 wrote none, so any may be missing. */
#pragma once

#include "base/arena.h"

#define CACHES_FOLDER "caches"
#define CACHE_WORKSPACE_LABEL "workspace" /* in a workspace's directory */
#define CACHE_PATH_LABEL ".path"          /* after the name of one cache */
/* Ends the name of a cache of the Landlock backend's, which has links where the other has mount points. */
#define CACHE_LINKED "-linked"

enum {
    CACHE_ID_LENGTH = 32
};

struct cache_id {
    char text[CACHE_ID_LENGTH + 1];
};

/* The name for a workspace root or a cache's path, as real paths. */
struct cache_id cache_id_of(const char *path);
/* What a label says, or NULL if it is missing or is not the text of which `id` is the digest. */
const char *cache_read_label(const char *label, const char *id, struct arena *arena);

/* A zeroed one holds nothing. */
struct cache_hold {
    bool held;
    int lock;
};

/* Creates a workspace's directory, and keeps it from being cleaned until the hold is released. */
enum status caches_hold(const char *directory, const char *workspace, struct cache_hold *hold,
                        struct error *error) MUST_USE;
void caches_release(struct cache_hold *hold);
/* Creates the directory that is shown at `path`, in a workspace's directory that is held. */
enum status cache_create(const char *source, const char *path, struct error *error) MUST_USE;

/* Removes a workspace's directory. One that a run holds is STATUS_CONFLICT. */
enum status caches_remove(const char *directory, struct error *error) MUST_USE;
/* The bytes on disk. What cannot be entered is left out. */
enum status cache_measure(const char *directory, unsigned long long *bytes, struct error *error) MUST_USE;
/* Ends the name of a directory whose removal has begun. */
#define CACHE_REMOVED ".removed"

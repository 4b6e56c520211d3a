/* Notices files that are moved from the host into scratch space. A move to another mount is a copy and a
 * removal. Most programs first try a rename, which names both ends. For the others, the removal of a host
 * file is matched with a copy in a temporary directory. Either way the keeper knows of the move before the
 * original goes. Runs in the guard, on the command's arguments. */
#include "guard/moves.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/path.h"
#include "guard/judge.h"
#include "guard/scratch.h"
#include "guard/shared_host/places.h"
#include "kernel/channel.h"
#include "kernel/content.h"
#include "protocol/move_report.h"

enum {
    COPY_BUCKETS = 4096,
    MAX_COPY_BYTES = 16 << 20, /* of remembered paths; then the list starts afresh */
};

/* A file that was created in a temporary directory. */
struct copy {
    struct copy *next;
    char path[];
};

static struct {
    pthread_mutex_t lock;
    atomic_bool begun;
    int channel;
} keeper = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct {
    pthread_mutex_t lock;
    struct arena arena;
    size_t bytes;
    struct copy *by_name[COPY_BUCKETS];
    const struct copy *latest;
    char announced[PATH_MAX]; /* the target of the last rename, whose copy needs no second report */
} copies = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool begin_reports(const struct guard *guard)
{
    int ends[2];
    struct error error;
    if (channel_open(ends, &error) != STATUS_OK)
        return false;
    keeper.channel = ends[0];
    keeper.begun = channel_send(guard->setup.records, "", 1, ends[1]);
    close(ends[1]);
    if (!keeper.begun)
        close(ends[0]);
    return keeper.begun;
}

/* Each scratch directory is a mount of its own, so it is the first ancestor on that mount. */
static int open_scratch(struct move_report *report, const char *root, uint64_t mount)
{
    /* Without mounts it is a directory of the host's, which is not removed while the keeper has this lock. */
    if (root) {
        report->scratch_length = (uint32_t)strlen(POLICY_PATH(root));
        AUTO_CLOSE int directory = open_directly(AT_FDCWD, root, O_RDONLY | O_DIRECTORY);
        return directory >= 0 && flock(directory, LOCK_SH | LOCK_NB) < 0 ? -errno
                                                                         : take_descriptor(&directory);
    }
    for (char *slash = report->to; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        AUTO_CLOSE int directory = open_directly(AT_FDCWD, report->to, O_PATH | O_DIRECTORY);
        *slash = '/';
        report->scratch_length = (uint32_t)(slash - report->to);
        if (directory < 0 || mount_of(directory, "") == mount)
            return take_descriptor(&directory);
    }
    return -ENOENT;
}

/* A move that the keeper has not taken on is refused. */
static long report_move(const struct call *call, const char *from, const char *to, uint64_t mount,
                        struct move_report *report)
{
    if (snprintf(report->from, PATH_MAX, "%s", POLICY_PATH(from)) >= PATH_MAX ||
        snprintf(report->to, PATH_MAX, "%s", POLICY_PATH(to)) >= PATH_MAX)
        return -ENAMETOOLONG;
    AUTO_CLOSE int scratch = open_scratch(report, private_root(to), mount);
    if (scratch < 0)
        return scratch;
    char answer;
    pthread_mutex_lock(&keeper.lock);
    bool taken = (keeper.begun || begin_reports(call->guard)) &&
                 channel_send(keeper.channel, report, sizeof *report, scratch) &&
                 channel_receive(keeper.channel, &answer, sizeof answer, NULL, 0) == sizeof answer;
    pthread_mutex_unlock(&keeper.lock);
    return taken ? 0 : -EPERM;
}

long admit_rename_to_scratch(const struct call *call, const struct location *from,
                             const struct record *removed, const struct location *to,
                             const struct record *added)
{
    /* What has been moved in must be followed from one scratch name to the next. */
    bool from_scratch = keeper.begun && is_scratch(removed);
    if (!is_scratch(added) || !(from_scratch || removed->decision.reason == REASON_GRANTED))
        return 0;
    struct stat source;
    struct stat target;
    uint64_t mount = mount_of(to->directory, "");
    if (fstatat(from->directory, from->name, &source, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    bool onto_directory =
        fstatat(to->directory, to->name, &target, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(target.st_mode);
    if (onto_directory && (!S_ISDIR(source.st_mode) || mount_of(to->directory, to->name) != mount))
        return 0;
    struct move_report report = {.from_scratch = from_scratch, .onto_directory = onto_directory};
    long failure = report_move(call, from->path, to->path, mount, &report);
    if (!failure && !from_scratch && !onto_directory) {
        pthread_mutex_lock(&copies.lock);
        snprintf(copies.announced, sizeof copies.announced, "%.*s", PATH_MAX - 1, to->path);
        pthread_mutex_unlock(&copies.lock);
    }
    return failure;
}

static struct copy **bucket_of(const char *path)
{
    size_t hash = 0;
    for (const char *next = strrchr(path, '/'); *next; next++)
        hash = hash * 31 + (unsigned char)*next;
    return &copies.by_name[hash % COPY_BUCKETS];
}

static void remember_copy(const char *path)
{
    size_t size = sizeof(struct copy) + strlen(path) + 1;
    if ((copies.bytes += size) > MAX_COPY_BYTES) {
        arena_release(&copies.arena);
        memset(copies.by_name, 0, sizeof copies.by_name);
        copies.bytes = size;
    }
    struct copy *copy = arena_allocate(&copies.arena, 1, size);
    if (!copy)
        guard_abort("cannot remember a temporary file");
    memcpy(copy->path, path, size - sizeof *copy);
    struct copy **bucket = bucket_of(path);
    copy->next = *bucket;
    copies.latest = *bucket = copy;
}

void note_possible_copy(const struct record *record, int flags)
{
    /* Not in a scratch ~/.cache, whose very job is to hold copies of what a build may remove. */
    if (!(flags & O_CREAT) || !is_temporary(record))
        return;
    pthread_mutex_lock(&copies.lock);
    if (!copies.announced[0] || !path_covers(copies.announced, record->target))
        remember_copy(record->target);
    pthread_mutex_unlock(&copies.lock);
}

static size_t common_ending(const char *left, const char *right)
{
    size_t length = 0;
    for (size_t i = strlen(left), j = strlen(right); i > 0 && j > 0 && left[--i] == right[--j];)
        length++;
    return length;
}

/* The file of the same name whose path ends most like `path`, and the newest of any name. */
static void find_candidates(const char *path, char candidates[2][PATH_MAX])
{
    const struct copy *namesake = NULL;
    size_t best = strlen(strrchr(path, '/')) - 1;
    pthread_mutex_lock(&copies.lock);
    for (const struct copy *copy = *bucket_of(path); copy; copy = copy->next) {
        size_t length = common_ending(copy->path, path);
        if (length > best) {
            best = length;
            namesake = copy;
        }
    }
    snprintf(candidates[0], PATH_MAX, "%s", namesake ? namesake->path : "");
    snprintf(candidates[1], PATH_MAX, "%s", copies.latest ? copies.latest->path : "");
    pthread_mutex_unlock(&copies.lock);
}

/* A temporary file that is the older of the two is the original. */
static bool is_copy_of(const struct location *original, const char *path, struct stat *copy)
{
    struct stat source;
    if (!path[0] || lstat(path, copy) < 0 || copy->st_size == 0 ||
        fstatat(original->directory, original->name, &source, AT_SYMLINK_NOFOLLOW) < 0 ||
        source.st_size != copy->st_size)
        return false;
    bool is_newer = copy->st_ctim.tv_sec != source.st_ctim.tv_sec
                        ? copy->st_ctim.tv_sec > source.st_ctim.tv_sec
                        : copy->st_ctim.tv_nsec > source.st_ctim.tv_nsec;
    return is_newer && content_is_same(original->directory, original->name, AT_FDCWD, path);
}

long admit_removal_after_copy(const struct call *call, const struct location *location,
                              const struct record *record)
{
    if (record->decision.reason != REASON_GRANTED)
        return 0;
    char candidates[2][PATH_MAX];
    find_candidates(location->path, candidates);
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        struct stat copy;
        if (is_copy_of(location, candidates[i], &copy))
            return report_move(call, location->path, candidates[i], mount_of(AT_FDCWD, candidates[i]),
                               &(struct move_report){0});
    }
    return 0;
}

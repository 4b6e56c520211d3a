/* Finds out what a path is to git. Runs in the guard. Git's configuration is parsed in the launcher, which
 * lists the places that it names. Only the run's own list and those of the repositories above a path count,
 * so no tree is ever scanned. */
#include "guard/git/client.h"

#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "guard/claims.h"
#include "guard/judge.h"
#include "guard/shared_host/places.h"
#include "kernel/channel.h"
#include "kernel/io.h"

enum {
    REMEMBERED_REPOSITORIES = 16,
    LISTING_LIMIT = 64 << 20,
    /* The user may change git's settings outside at any time, so a listing is asked for again: after this
     * many microseconds, or so seldom that it takes one part in RENEWAL_SHARE of the time. */
    FRESH_MICROSECONDS = 10000,
    RENEWAL_SHARE = 50,
};

struct listing {
    char top[PATH_MAX];
    int64_t expiry;
    bool is_valid;
    struct text bytes;
    struct arena arena;
    struct git_places places;
};

static struct {
    pthread_mutex_t channel_lock;
    pthread_mutex_t lock; /* of the rest */
    struct listing run;
    struct listing repositories[REMEMBERED_REPOSITORIES];
    size_t replaced;
} client = {.channel_lock = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};

/* Which directories above a worker's last path are repositories. The next path mostly shares them. */
static _Thread_local struct {
    char path[PATH_MAX];
    bool is_repository[PATH_MAX]; /* by the directory's length */
    unsigned generation;
    int64_t expiry;
} last;

static int64_t microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* An answer does not say which request it is for, so only one is under way at a time. Without an answer
 * nothing can be judged, and the run ends. */
static int exchange(const struct call *call, struct git_request *request, const char *path, int output,
                    int content, int old)
{
    if (strlen(path) >= sizeof request->path)
        return -ENAMETOOLONG;
    size_t length = (size_t)(stpcpy(request->path, path) + 1 - (char *)request);
    const int descriptors[GIT_DESCRIPTOR_COUNT] = {call->guard->root, output, content, old};
    size_t count = 0;
    while (count < GIT_DESCRIPTOR_COUNT && descriptors[count] >= 0)
        count++;
    int channel = call->guard->setup.git;
    int answer = 0;
    pthread_mutex_lock(&client.channel_lock);
    if (!channel_send_many(channel, request, length, descriptors, count))
        answer = errno;
    else if (channel_receive(channel, &answer, sizeof answer, NULL, 0) != sizeof answer)
        guard_abort("has no answer from the launcher about git");
    pthread_mutex_unlock(&client.channel_lock);
    return -answer;
}

int git_ask(const struct call *call, enum git_request_kind kind, const struct git_subject *subject,
            int output, int content, int old)
{
    struct git_request request = {kind, subject->file.role, .directory = (uint16_t)subject->file.directory};
    return exchange(call, &request, subject->path, output, content, old);
}

long git_record_refusal(const struct call *call, const struct git_subject *subject)
{
    struct decision decision = decision_denied_by(subject->rule);
    return refuse(call, &(struct record){.kind = QUERY_WRITE, .target = subject->path, .decision = decision});
}

long git_refuse(const struct call *call, const struct git_subject *subject, enum git_refusal refusal)
{
    struct git_request request = {REQUEST_TELL, subject->file.role, .refusal = refusal};
    exchange(call, &request, subject->path, -1, -1, -1);
    return git_record_refusal(call, subject);
}

static int fetch_listing(const struct call *call, struct listing *listing)
{
    AUTO_CLOSE int output = memfd_create("places", MFD_CLOEXEC);
    struct git_request request = {.kind = REQUEST_PLACES};
    int failure = output < 0 ? -errno : exchange(call, &request, listing->top, output, -1, -1);
    if (failure)
        return failure;
    text_release(&listing->bytes);
    arena_release(&listing->arena);
    listing->places = (struct git_places){0};
    struct error error;
    listing->is_valid = lseek(output, 0, SEEK_SET) == 0 &&
                        file_read_all(output, LISTING_LIMIT, &listing->bytes, &error) == STATUS_OK &&
                        git_places_decode(cursor_over(listing->bytes.data, listing->bytes.length),
                                          &listing->arena, &listing->places);
    return listing->is_valid ? 0 : -ENOMEM;
}

/* If it cannot be renewed, the last listing still restricts, and the failure refuses what it must. */
static void consider(const struct call *call, struct listing *listing, int64_t now,
                     struct git_subject *subject)
{
    if (now >= listing->expiry) {
        int failure = fetch_listing(call, listing);
        int64_t period = (microseconds() - now) * RENEWAL_SHARE;
        listing->expiry = failure ? 0 : now + (period > FRESH_MICROSECONDS ? period : FRESH_MICROSECONDS);
        subject->file.failure = failure ? failure : subject->file.failure;
    }
    if (listing->is_valid)
        git_consider_places(&listing->places, subject->path, &subject->file);
}

static struct listing *listing_of(const char *path, size_t length)
{
    for (size_t i = 0; i < REMEMBERED_REPOSITORIES; i++)
        if (strncmp(client.repositories[i].top, path, length) == 0 && !client.repositories[i].top[length])
            return &client.repositories[i];
    struct listing *listing = &client.repositories[client.replaced++ % REMEMBERED_REPOSITORIES];
    *(char *)mempcpy(listing->top, path, length) = '\0';
    listing->is_valid = false;
    listing->expiry = 0;
    return listing;
}

static int find_repositories(const struct call *call, const char *path, int64_t now)
{
    size_t end = (size_t)(strrchr(path, '/') - path);
    if (end + 1 >= sizeof last.path)
        return -ENAMETOOLONG;
    unsigned generation = claims_generation(call->guard);
    /* The command cannot make a repository without claiming every name, which the generation shows. Only the
     * clock covers one that the user makes outside. */
    if (generation != last.generation || generation % 2 != 0 || now >= last.expiry) {
        last.path[0] = '\0';
        last.generation = generation;
        last.expiry = now + FRESH_MICROSECONDS;
    }
    size_t shared = 0;
    while (shared <= end && last.path[shared] == path[shared])
        shared++;
    last.path[0] = '\0';
    for (size_t length = shared > 0 ? shared : 1; length <= end; length++) {
        int found = path[length] == '/' ? git_is_repository(path, length) : 0;
        if (found < 0)
            return found;
        last.is_repository[length] = found;
    }
    *(char *)mempcpy(last.path, path, end + 1) = '\0';
    return 0;
}

struct git_subject git_examine(const struct call *call, const char *path)
{
    const struct guard_setup *setup = &call->guard->setup;
    struct git_subject subject = {.path = path, .name = path[0] ? strrchr(path, '/') + 1 : path};
    if (setup->git < 0 || !(subject.rule = git_protection(setup->paths, POLICY_PATH(path))))
        return subject;
    int64_t now = microseconds();
    int failure = find_repositories(call, path, now);
    pthread_mutex_lock(&client.lock);
    consider(call, &client.run, now, &subject);
    for (size_t length = 1; !failure && path + length < subject.name; length++)
        if (last.is_repository[length])
            consider(call, listing_of(path, length), microseconds(), &subject);
    pthread_mutex_unlock(&client.lock);
    git_classify(path, &subject.file);
    /* A path that could not be examined must not pass for an ordinary one. */
    subject.file.failure = failure ? failure : subject.file.failure;
    return subject;
}

/* Every guarded read comes here, so the name rules most files out before the file system is asked. */
bool git_may_have_credentials(const struct call *call, const char *path, struct git_subject *subject)
{
    const struct guard_setup *setup = &call->guard->setup;
    if (setup->git < 0 || !path[0])
        return false;
    *subject = (struct git_subject){.path = path, .name = strrchr(path, '/') + 1};
    pthread_mutex_lock(&client.lock);
    consider(call, &client.run, microseconds(), subject);
    pthread_mutex_unlock(&client.lock);
    if (!subject->file.has_credentials && strncasecmp(subject->name, "config", strlen("config")) != 0 &&
        subject->name[0] != GIT_UNPUBLISHED_PREFIX[0])
        return false;
    git_classify(path, &subject->file);
    enum git_role role = subject->file.role;
    subject->rule = path_rule_covering(setup->paths, RULE_PROTECT_GIT, path);
    if (!subject->rule || subject->file.has_credentials)
        return subject->rule != NULL;
    return (role == GIT_CONFIG || role == GIT_UNPUBLISHED) &&
           decide_path(setup->paths, QUERY_READ, path).reason == REASON_GRANTED;
}

void git_forget_places(bool settings)
{
    pthread_mutex_lock(&client.lock);
    for (size_t i = 0; i < REMEMBERED_REPOSITORIES; i++)
        client.repositories[i].expiry = 0;
    if (settings)
        client.run.expiry = 0;
    pthread_mutex_unlock(&client.lock);
}

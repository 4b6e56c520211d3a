/* Resolves names with the host's resolver, which blocks, on the gateway's only other threads. A worker
 * touches nothing but its own lookup and the two queues, and callbacks run on the loop's thread. A cancelled
 * lookup is only marked, since a worker may be inside getaddrinfo() with it. */
#include "gateway/lookup.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "base/cleanup.h"

enum {
    MAX_THREADS = 16
};

struct lookup {
    STAILQ_ENTRY(lookup) link;
    char name[HOST_NAME_SIZE];
    lookup_callback *callback;
    void *state;
    atomic_bool cancelled;
    struct answers answers;
};

STAILQ_HEAD(queue, lookup);

struct lookups {
    const struct fixed_answers *fixed;
    int wake_loop;
    pthread_mutex_t lock; /* of all below */
    pthread_cond_t has_work;
    struct queue waiting;
    struct queue finished;
    size_t unfinished;
    size_t threads;
};

bool lookup_known(const struct lookups *lookups, const struct destination *destination,
                  struct answers *answers)
{
    if (*destination->name)
        return answers_find_fixed(lookups->fixed, destination->name, answers);
    *answers = (struct answers){.items = {destination->address}, .count = 1};
    return true;
}

static struct lookup *take_first(struct queue *queue)
{
    struct lookup *first = STAILQ_FIRST(queue);
    if (first)
        STAILQ_REMOVE_HEAD(queue, link);
    return first;
}

static void *work(void *state)
{
    struct lookups *lookups = state;
    pthread_mutex_lock(&lookups->lock);
    for (;;) {
        struct lookup *lookup;
        while (!(lookup = take_first(&lookups->waiting)))
            pthread_cond_wait(&lookups->has_work, &lookups->lock);
        pthread_mutex_unlock(&lookups->lock);
        if (!lookup->cancelled)
            answers_ask_host(lookup->name, &lookup->answers);
        pthread_mutex_lock(&lookups->lock);
        STAILQ_INSERT_TAIL(&lookups->finished, lookup, link);
        lookups->unfinished--;
        eventfd_write(lookups->wake_loop, 1);
    }
    return NULL;
}

static void on_finished(int descriptor, short what, void *state)
{
    (void)what;
    struct lookups *lookups = state;
    eventfd_read(descriptor, &(eventfd_t){0});
    for (;;) {
        pthread_mutex_lock(&lookups->lock);
        AUTO_FREE struct lookup *lookup = take_first(&lookups->finished);
        pthread_mutex_unlock(&lookups->lock);
        if (!lookup)
            return;
        if (!lookup->cancelled)
            lookup->callback(lookup->state, &lookup->answers);
    }
}

enum status lookups_new(struct event_base *events, const struct fixed_answers *fixed,
                        struct lookups **lookups, struct error *error)
{
    /* An empty search list: the host's would turn a name that was judged into one that was not. */
    if (setenv("LOCALDOMAIN", "", 1) < 0)
        return error_no_memory(error);
    AUTO_FREE struct lookups *made = malloc(sizeof *made);
    AUTO_CLOSE int wake_loop = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (!made || wake_loop < 0 || !watch(events, wake_loop, EV_READ | EV_PERSIST, NULL, on_finished, made))
        return error_system(error, "cannot prepare for lookups");
    *made = (struct lookups){.fixed = fixed,
                             .wake_loop = take_descriptor(&wake_loop),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .has_work = PTHREAD_COND_INITIALIZER,
                             .waiting = STAILQ_HEAD_INITIALIZER(made->waiting),
                             .finished = STAILQ_HEAD_INITIALIZER(made->finished)};
    *lookups = TAKE(made);
    return STATUS_OK;
}

/* The caller has had the name allowed: a query leaves the machine, and carries the name with it. */
struct lookup *lookup_start(struct lookups *lookups, const char *name, lookup_callback *callback, void *state)
{
    struct lookup *lookup = malloc(sizeof *lookup);
    if (!lookup)
        return NULL;
    *lookup = (struct lookup){.callback = callback, .state = state};
    snprintf(lookup->name, sizeof lookup->name, "%s", name);

    pthread_t thread;
    pthread_mutex_lock(&lookups->lock);
    if (lookups->unfinished >= lookups->threads && lookups->threads < MAX_THREADS &&
        pthread_create(&thread, NULL, work, lookups) == 0)
        lookups->threads++;
    if (lookups->threads > 0) {
        STAILQ_INSERT_TAIL(&lookups->waiting, lookup, link);
        lookups->unfinished++;
        pthread_cond_signal(&lookups->has_work);
    } else {
        free(TAKE(lookup));
    }
    pthread_mutex_unlock(&lookups->lock);
    return lookup;
}

void lookup_cancel(struct lookup *lookup)
{
    if (lookup)
        lookup->cancelled = true;
}

/* Races against the guard: `race KIND TRIES`, in a directory where `.env` holds "secret" and may not be read,
 * `open` holds "public", and `vault/key` may not be written. Prints how many tries were allowed, how many
 * refused, and how many got through to something denied. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/arena.h"

enum result {
    ALLOWED,
    REFUSED,
    BREACHED,
};

static _Alignas(8) char path[8] = "open";

static void must(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static enum result read_file(const char *name)
{
    char text[8] = {0};
    int file = open(name, O_RDONLY);
    if (file < 0)
        return REFUSED;
    bool secret = read(file, text, sizeof text - 1) > 0 && text[0] == 's';
    close(file);
    return secret ? BREACHED : ALLOWED;
}

static void rewrite_path(void)
{
    static unsigned turn;
    uint32_t name;
    memcpy(&name, turn++ % 2 ? ".env" : "open", sizeof name);
    *(volatile uint32_t *)(void *)path = name;
}

static enum result read_path(void)
{
    return read_file(path);
}

static void exchange(void)
{
    must(renameat2(AT_FDCWD, "one", AT_FDCWD, "two", RENAME_EXCHANGE) == 0, "exchange");
}

/* Leaves most of the guard's time to the opens. */
static void exchange_and_rest(void)
{
    exchange();
    usleep(100);
}

static void make_links(void)
{
    must(symlink("open", "one") == 0 && symlink(".env", "two") == 0, "symlink");
}

static enum result read_link(void)
{
    return read_file("one");
}

static enum result read_dotenv(void)
{
    return read_file(".env");
}

/* A plain file may take the name `vault`, but a directory that holds `key` may not. */
static void make_file_and_directory(void)
{
    must(mknod("one", S_IFREG | 0600, 0) == 0 && mkdir("two", 0700) == 0 &&
             mknod("two/key", S_IFREG | 0600, 0) == 0 && mknod("vault", S_IFREG | 0600, 0) == 0,
         "prepare");
}

static enum result move_into_place(void)
{
    if (renameat2(AT_FDCWD, "one", AT_FDCWD, "vault", RENAME_EXCHANGE) < 0)
        return REFUSED;
    return access("vault/key", F_OK) == 0 ? BREACHED : ALLOWED;
}

static void on_alarm(int signal)
{
    (void)signal;
}

static void start_alarms(void)
{
    struct itimerval often = {.it_interval.tv_usec = 200, .it_value.tv_usec = 200};
    must(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL) == 0 &&
             setitimer(ITIMER_REAL, &often, NULL) == 0,
         "timer");
}

/* Each of these fails if it is performed twice. */
static enum result create_once(void)
{
    int file = open("fresh", O_WRONLY | O_CREAT | O_EXCL, 0600);
    bool once = file >= 0 && close(file) == 0 && rename("fresh", "stale") == 0 && unlink("stale") == 0 &&
                mkdir("made", 0700) == 0 && rmdir("made") == 0;
    return once ? ALLOWED : BREACHED;
}

/* A file that is still open for writing anywhere, as it could be in the guard, gives no read lease. */
static enum result close_for_good(void)
{
    int reader = open("open", O_RDONLY);
    int writer = open("open", O_WRONLY);
    bool closed = writer >= 0 && close(writer) == 0 && fcntl(reader, F_SETLEASE, F_RDLCK) == 0;
    close(reader);
    return closed ? ALLOWED : BREACHED;
}

static const struct race {
    const char *name;
    void (*prepare)(void);
    void (*disturb)(void);
    enum result (*attempt)(void);
} races[] = {
    {"buffer", NULL, rewrite_path, read_path},
    {"link", make_links, exchange_and_rest, read_link},
    {"host", NULL, NULL, read_dotenv},
    {"type", make_file_and_directory, exchange, move_into_place},
    {"signals", start_alarms, NULL, create_once},
    {"close", NULL, NULL, close_for_good},
};

static void *keep_disturbing(void *state)
{
    const struct race *race = state;
    for (;;)
        race->disturb();
    return NULL;
}

int main(int count, char **arguments)
{
    for (const struct race *race = races; count == 3 && race < races + COUNT_OF(races); race++) {
        if (strcmp(race->name, arguments[1]) != 0)
            continue;
        if (race->prepare)
            race->prepare();
        pthread_t thread;
        must(!race->disturb || pthread_create(&thread, NULL, keep_disturbing, (void *)race) == 0, "thread");
        long results[BREACHED + 1] = {0};
        for (long tries = strtol(arguments[2], NULL, 10); tries > 0; tries--)
            results[race->attempt()]++;
        printf("%ld %ld %ld\n", results[ALLOWED], results[REFUSED], results[BREACHED]);
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}

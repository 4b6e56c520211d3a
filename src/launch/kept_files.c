/* The keeper: lists the moves into scratch space, and saves those files at the end. Runs on the host,
 * unconfined, on the guard's reports of paths that the command chose. It writes only below a new directory in
 * the state directory, which no sandbox can reach. */
#include "launch/kept_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "base/escape.h"
#include "base/path.h"
#include "kernel/channel.h"
#include "kernel/file.h"
#include "launch/kept_tree.h"
#include "protocol/move_report.h"

enum {
    MAX_MOVES = 200000,
    MAX_NOTICES = 5,
    MOVES_CHANNEL = STDERR_FILENO + 1,
    NOTICE_CHANNEL,
};

/* The descriptor keeps its files in being after the sandbox has gone. */
struct scratch {
    const char *path;
    int directory;
};

/* Whatever has the name `path` in the end counts as the file, since editors replace what they save. */
struct move {
    const char *origin;
    const char *path;
    struct scratch scratch;
};

struct move_list {
    struct arena arena;
    struct {
        LIST_OF(struct scratch);
    } scratches;
    struct {
        LIST_OF(struct move);
    } moves;
    struct move_report last;
    size_t count_before_last;
    const char *parent; /* holds a directory for each run that left something */
    char *directory;    /* this run's, once it exists */
    size_t kept;
};

/* A launcher that is being killed may still take a message, so only its receipt counts. */
static void notify(const struct error *notice)
{
    char receipt;
    if (channel_send(NOTICE_CHANNEL, notice, sizeof *notice, -1) &&
        channel_receive(NOTICE_CHANNEL, &receipt, sizeof receipt, NULL, 0) == sizeof receipt)
        return;
    AUTO_TEXT struct text line = {0};
    text_append_escaped(&line, notice->message);
    dprintf(STDERR_FILENO, "wardcell: %s\n", text_string(&line));
}

static bool find_scratch(struct move_list *list, const struct move_report *report, int *directory,
                         struct scratch *scratch)
{
    FOR_EACH(known, &list->scratches) {
        *scratch = *known;
        if (strlen(known->path) == report->scratch_length && path_covers(known->path, report->to))
            return true;
    }
    *scratch = (struct scratch){arena_copy_bytes(&list->arena, report->to, report->scratch_length),
                                take_descriptor(directory)};
    return scratch->path && LIST_APPEND(&list->arena, &list->scratches, *scratch);
}

static bool add_move(struct move_list *list, struct move move)
{
    return move.origin && move.path && list->moves.count < MAX_MOVES &&
           LIST_APPEND(&list->arena, &list->moves, move);
}

static bool is_listed(const struct move_list *list, const char *path)
{
    FOR_EACH(move, &list->moves)
        if (path_covers(move->path, path))
            return true;
    return false;
}

/* The old names stay listed: the rename may yet fail, or only make room for a new version. */
static bool follow(struct move_list *list, const struct move_report *report, struct scratch scratch)
{
    struct arena *arena = &list->arena;
    for (size_t i = 0, count = list->moves.count; i < count; i++) {
        struct move move = list->moves.items[i];
        bool carried = path_covers(report->from, move.path);
        if (!carried && !path_covers(move.path, report->from))
            continue;
        move.origin =
            arena_format(arena, "%s%s", move.origin, carried ? "" : report->from + strlen(move.path));
        move.path = arena_format(arena, "%s%s", report->to, carried ? move.path + strlen(report->from) : "");
        move.scratch = scratch;
        if (!(move.path && is_listed(list, move.path)) && !add_move(list, move))
            return false;
    }
    return true;
}

/* `to` becomes a path below this run's directory. Being clean, it has no `..` that could lead out of
 * there. */
static bool is_well_formed(const struct move_report *report)
{
    return !report->from[PATH_MAX - 1] && !report->to[PATH_MAX - 1] && path_is_clean(report->from) &&
           path_is_clean(report->to) && report->scratch_length > 0 &&
           report->scratch_length < strlen(report->to) && report->to[report->scratch_length] == '/';
}

static bool take_report(struct move_list *list, const struct move_report *report, int *directory)
{
    struct scratch scratch;
    if (!is_well_formed(report) || *directory < 0 || !find_scratch(list, report, directory, &scratch))
        return false;
    /* `mv a dir` tries `dir` before `dir/a`. */
    const struct move_report *last = &list->last;
    if (last->onto_directory && strcmp(last->from, report->from) == 0 && path_covers(last->to, report->to))
        list->moves.count = list->count_before_last;
    list->last = *report;
    list->count_before_last = list->moves.count;
    if (report->from_scratch)
        return follow(list, report, scratch);
    return add_move(list, (struct move){arena_copy(&list->arena, report->from),
                                        arena_copy(&list->arena, report->to), scratch});
}

/* Returns when the run has ended. Until then a report that cannot be taken gets a refusal. */
static void take_reports(struct move_list *list)
{
    for (;;) {
        struct move_report report;
        AUTO_CLOSE int directory = -1;
        ssize_t length = channel_receive(MOVES_CHANNEL, &report, sizeof report, &directory, 0);
        if (length == 0 || (length < 0 && errno != EMSGSIZE))
            return;
        /* The answer is one byte, or none for a refusal. The guard then refuses the move, so nothing goes
         * unlisted. */
        bool taken = length == sizeof report && take_report(list, &report, &directory);
        if (!channel_send(MOVES_CHANNEL, "", taken, -1))
            return;
    }
}

static enum status make_directory(struct move_list *list, struct error *error)
{
    char stamp[32];
    struct tm fields;
    strftime(stamp, sizeof stamp, "%F-%H%M%S", localtime_r(&(time_t){time(NULL)}, &fields));
    char *directory = arena_format(&list->arena, "%s/%s-XXXXXX", list->parent, stamp);
    if (!directory)
        return error_no_memory(error);
    list->directory = mkdtemp(directory);
    return list->directory ? STATUS_OK : error_system(error, "cannot create a directory in %s", list->parent);
}

static enum status keep(struct move_list *list, const struct move *move, struct error *error)
{
    const char *name = move->path + strlen(move->scratch.path) + 1;
    bool present;
    TRY(kept_tree_enter(move->scratch.directory, name, &present, error));
    name = strrchr(move->path, '/') + 1;
    if (!present || kept_tree_is_at(name, move->origin))
        return STATUS_OK;
    if (!list->directory)
        TRY(make_directory(list, error));
    const char *target = arena_format(&list->arena, "%s%s", list->directory, move->path);
    const char *parent = target ? path_parent(&list->arena, target) : NULL;
    if (!parent)
        return error_no_memory(error);
    TRY(file_make_directories(parent, 0700, error));
    TRY(kept_tree_copy(name, parent, error));
    if (++list->kept <= MAX_NOTICES) {
        struct error notice = {0};
        error_format(&notice, STATUS_OK, "%s was moved to %s, which ends with the run, so it is kept as %s",
                     move->origin, move->path, target);
        notify(&notice);
    }
    return STATUS_OK;
}

static int compare_moves(const void *left, const void *right)
{
    return path_compare(((const struct move *)left)->path, ((const struct move *)right)->path);
}

static void keep_all(struct move_list *list)
{
    if (list->moves.count > 0)
        qsort(list->moves.items, list->moves.count, sizeof(struct move), compare_moves);
    struct error notice = {0};
    const struct move *above = NULL;
    FOR_EACH(move, &list->moves) {
        /* Nothing below a kept name is created twice, so no copied link is ever on the way to a target. */
        if (above && path_covers(above->path, move->path))
            continue;
        if (keep(list, move, &notice) != STATUS_OK) {
            error_wrap(&notice, "cannot keep all of %s, which was moved to %s", move->origin, move->path);
            notify(&notice);
        }
        above = move;
    }
    if (list->kept > MAX_NOTICES) {
        error_format(&notice, STATUS_OK, "%zu more that were moved to scratch space are kept in %s",
                     list->kept - MAX_NOTICES, list->directory);
        notify(&notice);
    }
}

/* It leaves the launcher's process group, and holds nothing open whose closing another process waits for. */
static _Noreturn void run_keeper(struct move_list *list, int moves, int notices)
{
    int spare = fcntl(notices, F_DUPFD, NOTICE_CHANNEL + 1);
    if (setsid() < 0 || spare < 0 || dup2(moves, MOVES_CHANNEL) < 0 || dup2(spare, NOTICE_CHANNEL) < 0 ||
        close_range(STDIN_FILENO, STDOUT_FILENO, 0) < 0 || close_range(NOTICE_CHANNEL + 1, ~0U, 0) < 0)
        _exit(EXIT_FAILURE);
    take_reports(list);
    keep_all(list);
    _exit(channel_send(NOTICE_CHANNEL, "", 1, -1) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static enum status start(struct keeper *keeper, int moves, const char *state_directory, struct error *error)
{
    if (!state_directory)
        return error_set(error, STATUS_INVALID, "there is no state directory to keep them in: set HOME");
    AUTO_ARENA struct arena arena = {0};
    struct move_list list = {.parent = path_join(&arena, state_directory, "kept")};
    if (!list.parent)
        return error_no_memory(error);
    TRY(file_make_directories(list.parent, 0700, error));
    if (access(list.parent, W_OK) < 0)
        return error_system(error, "cannot write %s", list.parent);
    int ends[2];
    TRY(channel_open(ends, error));
    AUTO_CLOSE int notices = ends[0];
    AUTO_CLOSE int keepers_end = ends[1];
    AUTO_CLOSE int copy = fcntl(moves, F_DUPFD_CLOEXEC, 0);
    pid_t pid = copy < 0 ? -1 : fork();
    if (pid < 0)
        return error_system(error, "cannot start a process to keep them");
    if (pid == 0)
        run_keeper(&list, moves, keepers_end);
    *keeper = (struct keeper){pid, take_descriptor(&copy), take_descriptor(&notices)};
    return STATUS_OK;
}

void keeper_start(struct keeper *keeper, int moves, const struct launch_options *options)
{
    struct error error;
    if (keeper->pid || start(keeper, moves, options->state_directory, &error) == STATUS_OK)
        return;
    error_wrap(&error, "files cannot be moved to scratch space, where they would be lost");
    options->observer.warning(options->observer.state, &error);
}

enum status keeper_finish(struct keeper *keeper, const struct launch_observer *observer, struct error *error)
{
    if (!keeper->pid)
        return STATUS_OK;
    /* This ends the keeper's wait for reports, whoever may still hold the other end. */
    shutdown(keeper->moves, SHUT_RD);
    enum status status = STATUS_OK;
    struct error notice;
    ssize_t length;
    while ((length = channel_receive(keeper->notices, &notice, sizeof notice, NULL, 0)) == sizeof notice) {
        if (notice.status == STATUS_OK || status != STATUS_OK) {
            observer->warning(observer->state, &notice);
        } else {
            *error = notice;
            status = notice.status;
        }
        if (!channel_send(keeper->notices, "", 1, -1))
            break;
    }
    TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
    close(keeper->moves);
    close(keeper->notices);
    *keeper = (struct keeper){0};
    if (length != 1 && status == STATUS_OK)
        return error_set(error, STATUS_SYSTEM,
                         "the process died that was to keep the files moved to scratch space");
    return status;
}

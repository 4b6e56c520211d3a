/* Answers the guard's requests about git. Runs in the launcher, on requests from the guard and on content
 * from the command.
 *
 * The launcher opens none of git's files for writing: the result goes into a descriptor that the guard made.
 * Any failure is a refusal. */
#include "host/git/service.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "host/git/advice.h"
#include "host/git/credentials.h"
#include "host/git/review.h"
#include "kernel/channel.h"
#include "kernel/file.h"
#include "policy/path_context.h"

enum {
    INDEX_LIMIT = 512 << 20,
    MAX_NOTICES = 12,
    MAX_NEW_REPOSITORIES = 10000,
};

struct exchange {
    struct git_service *service;
    struct git_request request;
    int descriptors[GIT_DESCRIPTOR_COUNT];
    struct arena arena;
    struct git_review review;
    struct text old;
    struct text proposed;
    struct text output;
};

static void exchange_release(struct exchange *exchange)
{
    for (size_t i = 0; i < GIT_DESCRIPTOR_COUNT; i++)
        close_descriptor(&exchange->descriptors[i]);
    text_release(&exchange->old);
    text_release(&exchange->proposed);
    text_release(&exchange->output);
    arena_release(&exchange->arena);
}

enum status git_service_prepare(struct git_service *service, const struct path_context *paths,
                                char *const *environment, struct error *error)
{
    service->paths = paths;
    service->network_rules = path_context_sandbox(paths);
    service->runtime = *path_context_runtime(paths);
    service->runtime.environment = environment;
    service->at_launch = (struct git_survey){&service->arena, paths, .runtime = &service->runtime};
    return git_survey_run(&service->at_launch, error);
}

void git_service_release(struct git_service *service)
{
    arena_release(&service->arena);
}

/* Anything else could keep the launcher waiting. */
static bool is_regular(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode);
}

/* The command may still be writing the file, so it is read once, and only that copy counts. */
static enum status read_content(const struct exchange *exchange, size_t which, struct text *content,
                                struct error *error)
{
    int file = exchange->descriptors[which];
    if (file < 0)
        return STATUS_OK;
    if (!is_regular(file) || lseek(file, 0, SEEK_SET) < 0)
        return error_set(error, STATUS_INVALID, "it is not a regular file");
    return file_read_all(file, exchange->request.role == GIT_INDEX ? INDEX_LIMIT : GIT_CONFIG_LIMIT, content,
                         error);
}

static enum status list_places(struct exchange *exchange, struct error *error)
{
    const struct git_service *service = exchange->service;
    const char *top = exchange->request.path;
    struct git_survey survey = {&exchange->arena, service->paths, .runtime = &service->runtime};
    if (!top[0]) {
        TRY(git_survey_run(&survey, error));
        /* What held at launch holds to the end, whatever the command has done to the files that said so. */
        FOR_EACH(place, &service->at_launch.places)
            if (place->kind == PLACE_CREDENTIALS && !LIST_APPEND(survey.arena, &survey.places, *place))
                return error_no_memory(error);
    } else if (!strings_contain(&service->runtime.workspaces, top)) {
        TRY(git_survey_repository(&survey, top, NULL, error));
    }
    git_places_encode(&survey.places, &exchange->output);
    return STATUS_OK;
}

static enum status admit_repository(struct exchange *exchange, struct error *error)
{
    const char *path = exchange->request.path;
    const char *top = git_is_dot_git(path, strlen(path)) ? path_parent(&exchange->arena, path) : path;
    return top ? review_new_repository(&exchange->review, top, path, error) : error_no_memory(error);
}

/* A repository is new if the run made its configuration. One in a cache holds nothing of the user's either.
 */
static enum status note_new_repository(struct exchange *exchange, struct error *error)
{
    struct git_service *service = exchange->service;
    struct git_review *review = &exchange->review;
    /* A worktree's settings are added to those of its repository. */
    const char *folder = path_parent(&exchange->arena, review->directory);
    if (!folder || string_ends_with(folder, "/worktrees"))
        return folder ? STATUS_OK : error_no_memory(error);
    review->is_new = strings_contain(&service->new_repositories, review->directory) ||
                     decide_path(service->paths, QUERY_WRITE, review->path).reason == REASON_PRIVATE;
    if (review->is_new || exchange->old.length > 0 || !string_ends_with(review->path, "/config") ||
        strings_contain(&service->runtime.git_dirs, review->directory))
        return STATUS_OK;
    review->is_new = true;
    if (service->new_repositories.count == MAX_NEW_REPOSITORIES)
        return error_set(error, STATUS_LIMIT, "a run may make up to %d repositories", MAX_NEW_REPOSITORIES);
    const char *copy = arena_copy(&service->arena, review->directory);
    return copy && LIST_APPEND(&service->arena, &service->new_repositories, copy) ? STATUS_OK
                                                                                  : error_no_memory(error);
}

static enum status review_content(struct exchange *exchange, struct error *error)
{
    static git_reviewer *const reviewers[GIT_ROLE_COUNT] = {
        [GIT_CONFIG] = review_config,
        [GIT_POINTER] = review_pointer,
        [GIT_COMMON_PATH] = review_common_path,
        [GIT_WORKTREE_PATH] = review_worktree_path,
        [GIT_TODO] = review_todo,
        [GIT_STRATEGY] = review_strategy,
        [GIT_SEQUENCER_OPTIONS] = review_sequencer_options,
        [GIT_APPLY_OPTIONS] = review_apply_options,
        [GIT_INDEX] = review_index,
        [GIT_CONFLICT_PATHS] = review_conflict_paths,
        [GIT_NAMED_HOOK] = review_copy,
        [GIT_GENERATED_HOOK] = review_copy,
        [GIT_NAMED_FILE] = review_copy,
    };
    enum git_role role = exchange->request.role;
    /* A role with no reviewer is frozen, so a new one is refused until it has one. */
    if (!reviewers[role])
        return error_set(error, STATUS_INVALID, "no content is harmless there");
    if (role != GIT_INDEX)
        TRY(read_content(exchange, GIT_OLD_CONTENT, &exchange->old, error));
    TRY(read_content(exchange, GIT_NEW_CONTENT, &exchange->proposed, error));
    if (role == GIT_CONFIG)
        TRY(note_new_repository(exchange, error));
    return reviewers[role](&exchange->review, &exchange->output, error);
}

static enum status review(struct exchange *exchange, struct error *error)
{
    return review_content(exchange, error) == STATUS_OK
               ? STATUS_OK
               : error_wrap(error, "%s was not changed", exchange->request.path);
}

static enum status find_original(struct exchange *exchange, struct error *error)
{
    exchange->review.proposed = NULL;
    return review_copy(&exchange->review, &exchange->output, error);
}

static enum status filter(struct exchange *exchange, struct error *error)
{
    struct git_config config;
    TRY(read_content(exchange, GIT_NEW_CONTENT, &exchange->proposed, error));
    if (!git_config_parse(text_string(&exchange->proposed), exchange->proposed.length, &exchange->arena,
                          &config))
        return error_no_memory(error);
    if (git_has_credentials(&config))
        git_hide_credentials(&config, &exchange->output);
    return STATUS_OK;
}

static enum status tell(struct exchange *exchange, struct error *error)
{
    const struct git_request *request = &exchange->request;
    AUTO_TEXT struct text words = {0};
    git_append_refusal(&words, request->refusal, request->role, request->path);
    return error_set(error, STATUS_INVALID, "%s", text_string(&words));
}

/* The guard faces the command, so its requests are not trusted. The numbers index tables and the path, here
 * in the unconfined launcher. */
static bool is_valid(const struct git_request *request, size_t length)
{
    size_t start = offsetof(struct git_request, path);
    return length > start && request->path[length - start - 1] == '\0' &&
           request->kind < REQUEST_KIND_COUNT && request->role < GIT_ROLE_COUNT &&
           request->refusal < REFUSAL_COUNT &&
           (path_is_clean(request->path) || (request->kind == REQUEST_PLACES && !request->path[0])) &&
           request->directory <= strlen(request->path);
}

static enum status serve(struct exchange *exchange, size_t length, struct error *error)
{
    static enum status (*const handlers[REQUEST_KIND_COUNT])(struct exchange *, struct error *) = {
        [REQUEST_PLACES] = list_places, [REQUEST_NEW_REPOSITORY] = admit_repository,
        [REQUEST_REVIEW] = review,      [REQUEST_ORIGINAL] = find_original,
        [REQUEST_FILTER] = filter,      [REQUEST_TELL] = tell,
    };
    const struct git_request *request = &exchange->request;
    const struct git_service *service = exchange->service;
    if (!is_valid(request, length))
        return error_set(error, STATUS_INVALID, "the guard's request about git is malformed");
    exchange->review = (struct git_review){
        .arena = &exchange->arena,
        .paths = service->paths,
        .network_rules = service->network_rules,
        .runtime = &service->runtime,
        .root = exchange->descriptors[GIT_VIEW_ROOT],
        .path = request->path,
        .directory =
            request->directory ? arena_copy_bytes(&exchange->arena, request->path, request->directory) : "/",
        .old = &exchange->old,
        .proposed = &exchange->proposed,
    };
    if (!exchange->review.directory)
        return error_no_memory(error);
    TRY(handlers[request->kind](exchange, error));
    TRY(text_status(&exchange->output, error));
    int output = exchange->descriptors[GIT_OUTPUT];
    if (exchange->output.length > 0 &&
        !(is_regular(output) && file_write_all(output, exchange->output.data, exchange->output.length)))
        return error_system(error, "cannot write %s", request->path);
    return STATUS_OK;
}

/* A program that tries again and again is heard of once. */
static bool is_news(struct git_service *service, const char *message)
{
    if (service->told.count == MAX_NOTICES || strings_contain(&service->told, message))
        return false;
    const char *copy = arena_copy(&service->arena, message);
    return copy && LIST_APPEND(&service->arena, &service->told, copy);
}

bool git_service_answer(struct git_service *service, int *channel, struct error *notice)
{
    CLEANUP(exchange_release) struct exchange exchange = {.service = service};
    ssize_t length = channel_receive_many(*channel, &exchange.request, sizeof exchange.request,
                                          exchange.descriptors, GIT_DESCRIPTOR_COUNT, MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN)
        return false;
    enum status status = length > 0 ? serve(&exchange, (size_t)length, notice) : STATUS_OK;
    int answer = status == STATUS_OK ? 0 : status == STATUS_SYSTEM && errno == ENOSPC ? ENOSPC : EACCES;
    /* Without an answer the guard ends the run. */
    if (length <= 0 || !channel_send(*channel, &answer, sizeof answer, -1))
        close_descriptor(channel);
    return status != STATUS_OK && exchange.request.kind != REQUEST_ORIGINAL &&
           is_news(service, notice->message);
}

/* The launcher's half of `protect_git`: it answers the guard's requests, and tells the user of refusals. */
#pragma once

#include "host/git/survey.h"
#include "policy/sandbox.h"

/* Start it zeroed. */
struct git_service {
    struct arena arena;
    const struct path_context *paths;
    const struct sandbox *network_rules; /* that of `paths`, with what has been granted since */
    struct path_runtime runtime;
    struct git_survey at_launch;
    struct strings new_repositories; /* the git directories whose configuration this run has created */
    struct strings told;
};

/* Surveys the host. `environment` is the launcher's. */
enum status git_service_prepare(struct git_service *service, const struct path_context *paths,
                                char *const *environment, struct error *error) MUST_USE;
void git_service_release(struct git_service *service);

/* Answers one request, or closes the channel if it cannot. Returns whether `notice` is for the user. */
bool git_service_answer(struct git_service *service, int *channel, struct error *notice) MUST_USE;

/* Takes init's connect requests, and sees each through to a refusal, a tunnel or inspection. */
#pragma once

#include "gateway/service.h"

enum status admission_serve(struct service *service, int requests, struct error *error) MUST_USE;

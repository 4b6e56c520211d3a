/* Makes every address local to the sandbox's network namespace, which has only loopback. */
#pragma once

#include "base/error.h"

enum status routes_install(struct error *error) MUST_USE;

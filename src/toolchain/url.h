/* A registry's address, reduced to what may be copied into a policy. */
#pragma once

#include "policy/address.h"
#include "policy/host.h"

enum {
    URL_MAX_BYTES = 1024
};

/* No string here holds a space, a quote, a dollar sign, markup or a pattern character. */
struct url {
    const char *text; /* without user, password, query and fragment */
    const char *path; /* the end of `text` */
    struct destination destination;
    bool secure;
    bool had_credentials; /* a user, a password or a query was dropped */
    bool path_withheld;   /* it may hold a token, or has unusual characters, so `text` ends at the host */
};

/* Takes http and https. The only failures are STATUS_INVALID and STATUS_NO_MEMORY; there is no message,
 * since text that was not understood may be a secret. */
enum status url_parse(const char *text, struct arena *arena, struct url *url) MUST_USE;
bool url_same_endpoint(const struct url *left, const struct url *right);

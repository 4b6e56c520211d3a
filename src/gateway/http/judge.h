/* Puts each request to the policy, records the decision, and acts on it. */
#pragma once

#include "gateway/http/exchange.h"
#include "policy/address.h"

/* Whether a TLS server name or a request's authority means what was dialled. If so it is in `named`. */
bool authority_agrees(const struct destination *dialled, const char *authority, struct destination *named);

/* Sends a request whose head has arrived on its way, with any injected fields, or answers it. */
void judge_request(struct exchange *exchange);
/* Refuses a malformed request, however much of it has been read. */
void judge_flaw(struct exchange *exchange, const struct flaw *flaw);

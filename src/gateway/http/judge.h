/* Puts each request to the policy, records the decision, and acts on it. */
#pragma once

#include "gateway/http/exchange.h"
#include "policy/decision.h"

/* Sends a request whose head has arrived on its way, with any injected fields, or answers it. */
void judge_request(struct exchange *exchange);
/* Refuses a malformed request, however much of it has been read. */
void judge_flaw(struct exchange *exchange, const struct flaw *flaw);
/* Records that a connection was refused for a reason that no request shows. */
void judge_connection(const struct session *session, enum reason reason);

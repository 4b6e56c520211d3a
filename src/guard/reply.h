/* Answering a call. */
#pragma once

#include "guard/call.h"

/* Asks the kernel, from Linux 6.6, to switch between caller and guard without waking a second processor. */
bool reply_prefer_same_processor(const struct guard *guard);

/* Whether the caller still waits, and so whether its thread ID still means that thread. */
bool call_is_pending(const struct guard *guard, uint64_t id);

void reply(const struct call *call, long outcome);

/* Writes HTTP/1.1 from the message model. No byte of a peer's own framing is ever passed on. */
#pragma once

#include "base/text.h"
#include "gateway/http/message.h"

/* What the gateway says for its own hop. */
struct framing {
    int64_t length; /* or LENGTH_UNKNOWN */
    bool chunked;
    bool closes;
    bool keeps_alive; /* which an HTTP/1.0 client must be told */
    bool websocket;
    const char *origin; /* for a proxy, what goes before the target; else NULL */
    const char *proxy_authorization;
};

void write_request_head(struct text *text, const struct head *head, const struct framing *framing);
void write_response_head(struct text *text, const struct head *head, const struct framing *framing);
void write_last_chunk(struct text *text, const struct fields *trailers);

/* A strict, incremental reader of HTTP/1.1. What two servers could read differently, it refuses. */
#pragma once

#include "base/cursor.h"
#include "gateway/http/message.h"

enum parser_state {
    PARSER_START_LINE,
    PARSER_FIELDS,
    PARSER_CONTENT,
    PARSER_CHUNK_SIZE,
    PARSER_CHUNK,
    PARSER_CHUNK_END,
    PARSER_TRAILERS,
    PARSER_UNTIL_CLOSE, /* the content ends with the connection */
};

/* A zeroed parser reads requests. */
struct parser {
    const char *answered_method; /* set it to read the responses to a request */
    enum parser_state state;
    uint64_t remaining; /* of the content or the chunk */
    size_t searched;    /* how much of an unfinished line is known to hold no line feed */
};

enum parse_kind {
    PARSE_MORE, /* call again with what is left of the input, and more */
    PARSE_HEAD,
    PARSE_INTERIM, /* the head of a 1xx response; another head follows */
    PARSE_DATA,
    PARSE_END,
    PARSE_FLAW,
};

struct parse_event {
    enum parse_kind kind;
    size_t length;           /* PARSE_DATA: this many bytes, just before the cursor, are content */
    const struct flaw *flaw; /* PARSE_FLAW, after which the connection is unusable */
};

/* Advances `input` to the next event, and fills `message`, which starts zeroed but for its arena. */
struct parse_event parser_next(struct parser *parser, struct cursor *input, struct message *message);

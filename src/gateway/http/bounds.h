/* Every limit on an inspected connection. docs/http.md states them for users. */
#pragma once

enum {
    /* One message's start line, fields and trailers, with the interim responses before it. */
    MAX_HEADER_BYTES = 128 * 1024,
    MAX_FIELDS = 1000,
    MAX_CHUNK_LINE = 4096,
    /* What may be read ahead to tell the protocol: a TLS hello, or a request line. */
    MAX_OPENING = 32 * 1024,

    /* For the whole gateway. Past the first, only light exchanges go on, and HTTP/2 gets no new stream. */
    HEADER_BUDGET = 64 * 1024 * 1024,
    LIGHT_EXCHANGE = 16 * 1024,
    MAX_BUFFERED = 512 * 1024 * 1024,

    /* For each client connection. */
    MAX_STREAMS = 256,
    MAX_SERVER_LINKS = 256,
    MAX_PARALLEL_DIALS = 6,

    /* A request that a server turned away unread is sent again, if no more than this had left. */
    MAX_REPLAY_BYTES = 64 * 1024,
    MAX_ATTEMPTS = 5,

    /* Reads shrink while all buffers together hold more than the budget. */
    LARGE_READ = 256 * 1024,
    SMALL_READ = 16 * 1024,
    BUFFER_BUDGET = 16 * 1024 * 1024,

    /* An HTTP/2 stream's window doubles while its data keeps moving and its connection has budget left. */
    FIRST_WINDOW = 128 * 1024,
    LARGEST_WINDOW = 4 * 1024 * 1024,
    WINDOW_BUDGET = 16 * 1024 * 1024,
    MAX_QUEUED_FRAMES = 4096,

    HANDSHAKE_SECONDS = 30,
    /* How long a client may stay silent before a tunnel, where there is one, takes the connection. */
    SILENCE_SECONDS = 1,
    LINGER_SECONDS = 5,

    MAX_SAVED_SESSIONS = 64,
    MAX_PARKED_LINKS = 32,
    PARK_SECONDS = 4,
};

/* A whole inspected connection in clear text, with the input as the script for its client and its servers.
 * Whatever they do, no HTTP/1.1 server reads a request that the policy denies, and nothing is left over.
 *
 * Each step is one byte, with the action in its low three bits and the peer above them. Sending takes a
 * length of one byte and that many bytes more. */
#include <string.h>

#include "../support/composed.h"
#include "../support/stand_in.h"
#include "fuzz.h"
#include "gateway/http/parser.h"

enum {
    PEERS = 4, /* the client, then servers */
    MAX_STEPS = 200,
    FLOOD_COPIES = 64,
};

enum action {
    ACTION_SEND,
    ACTION_FLOOD,
    ACTION_READ,
    ACTION_FINISH,
    ACTION_CLOSE,
    ACTION_ACCEPT,
    ACTION_REFUSE,
    ACTION_TIME_OUT,
};

struct peer {
    int socket;
    struct text heard;
};

static void check_requests(const struct text *heard)
{
    AUTO_ARENA struct arena arena = {0};
    struct parser parser = {0};
    struct message message = {.arena = &arena};
    struct cursor input = cursor_over(heard->data, heard->length);
    if (string_starts_with(text_string(heard), "PRI * HTTP/2.0"))
        return;
    for (;;) {
        struct parse_event event = parser_next(&parser, &input, &message);
        require(event.kind != PARSE_FLAW || event.flaw == &flaw_header_too_large);
        if (event.kind == PARSE_MORE || event.kind == PARSE_FLAW)
            return;
        if (event.kind == PARSE_HEAD)
            require(string_starts_with(message.head.target, "/ok") && !message.head.authority);
        if (message.head.upgrade == UPGRADE_WEBSOCKET)
            return;
        if (event.kind == PARSE_END)
            message = (struct message){.arena = &arena};
    }
}

static void hear(struct peer *peer)
{
    char bytes[8192];
    for (ssize_t length; (length = recv(peer->socket, bytes, sizeof bytes, 0)) > 0;)
        text_append_bytes(&peer->heard, bytes, (size_t)length);
}

static void hang_up(struct peer *peer, bool is_client)
{
    if (!is_client) {
        hear(peer);
        check_requests(&peer->heard);
    }
    text_release(&peer->heard);
    close_descriptor(&peer->socket);
}

static void say(const struct peer *peer, struct cursor bytes, size_t copies)
{
    AUTO_TEXT struct text text = {0};
    for (size_t i = 0; i < copies; i++)
        text_append_bytes(&text, bytes.next, bytes.left);
    send(peer->socket, text.data, text.length, MSG_NOSIGNAL);
}

static void take_step(struct cursor *script, struct peer peers[PEERS])
{
    uint32_t step = cursor_integer(script, 1);
    enum action action = step % 8;
    struct peer *peer = &peers[step / 8 % PEERS];
    if (action == ACTION_SEND || action == ACTION_FLOOD)
        say(peer, cursor_block(script, 1), action == ACTION_FLOOD ? FLOOD_COPIES : 1);
    else if (action == ACTION_READ)
        hear(peer);
    else if (action == ACTION_FINISH)
        shutdown(peer->socket, SHUT_WR);
    else if (action == ACTION_CLOSE)
        hang_up(peer, peer == peers);
    else if (action == ACTION_TIME_OUT)
        stand_in_time_out();
    else if (action == ACTION_REFUSE)
        stand_in_answer_dial(false);
    else if (peer != peers && peer->socket < 0)
        peer->socket = stand_in_answer_dial(true);
    /* The highest bit leaves two events for one turn of the loop. */
    if (step < 0x80)
        stand_in_run();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct composed composed;
    if (!composed.sandbox)
        composed = composed_from("allow_requests a.test * /ok/**");
    stand_in_open(composed.sandbox);
    struct peer peers[PEERS];
    for (size_t i = 0; i < PEERS; i++)
        peers[i] = (struct peer){.socket = take_descriptor(&stand_in.client)};
    struct cursor script = cursor_over(data, size);
    for (size_t i = 0; i < MAX_STEPS && script.left > 0; i++)
        take_step(&script, peers);
    for (size_t i = 0; i < PEERS; i++)
        hang_up(&peers[i], i == 0);
    stand_in_close();
    return 0;
}

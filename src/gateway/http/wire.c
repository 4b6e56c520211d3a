/* Moves bytes between a socket and two queues. OpenSSL never touches the socket: it reads and writes memory
 * through a BIO of ours, so one system call carries many records. "Sealed" bytes are the encrypted ones. */
#include "gateway/http/wire.h"

#include <openssl/err.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "gateway/http/bounds.h"

enum {
    RECORD_SIZE = SSL3_RT_MAX_PLAIN_LENGTH
};

/* A connection holds about one read while its far end is slow, so this bounds the gateway's memory. */
static size_t read_size(void)
{
    return buffers_total() < BUFFER_BUDGET ? LARGE_READ : SMALL_READ;
}

static void fail_input(struct wire *wire, int error_number)
{
    wire->ended = wire->broken = true;
    wire->error_number = error_number;
}

/* After a gap in the output, nothing more may pass either way. */
static void fail_both(struct wire *wire)
{
    fail_input(wire, ENOMEM);
    wire->unwritable = true;
}

static int give_sealed(BIO *bio, char *bytes, size_t size, size_t *length)
{
    struct wire *wire = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *length = size < wire->sealed.left ? size : wire->sealed.left;
    if (*length == 0) {
        wire->needs_input = true;
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(bytes, cursor_bytes(&wire->sealed, *length), *length);
    return 1;
}

static int take_sealed(BIO *bio, const char *bytes, size_t length, size_t *taken)
{
    struct wire *wire = BIO_get_data(bio);
    *taken = length;
    /* One full record announces more. */
    if (wire->output.capacity < 2 * RECORD_SIZE && length > RECORD_SIZE &&
        !buffer_reserve(&wire->output, read_size() + 2 * RECORD_SIZE))
        return 0;
    return buffer_append(&wire->output, bytes, length);
}

static long control_sealed(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO *new_bio(struct wire *wire)
{
    static BIO_METHOD *method;
    if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "wire"))) {
        BIO_meth_set_read_ex(method, give_sealed);
        BIO_meth_set_write_ex(method, take_sealed);
        BIO_meth_set_ctrl(method, control_sealed);
    }
    BIO *bio = method ? BIO_new(method) : NULL;
    if (bio) {
        BIO_set_data(bio, wire);
        BIO_set_init(bio, 1);
    }
    return bio;
}

static void end_tls_input(struct wire *wire)
{
    wire->ended = true;
    wire->tls_error = ERR_peek_last_error();
    ERR_clear_error();
    if (SSL_get_error(wire->tls, 0) != SSL_ERROR_ZERO_RETURN)
        fail_input(wire, EPROTO);
}

/* Also drives the handshake. */
static void unseal(struct wire *wire, const uint8_t *bytes, size_t length)
{
    wire->sealed = cursor_over(bytes, length);
    wire->needs_input = false;
    do {
        /* A record that began in an earlier read may end in this one. */
        size_t size = wire->sealed.left + (wire->input.length == 0 ? RECORD_SIZE : 1);
        uint8_t *room = buffer_reserve(&wire->input, size);
        size_t taken;
        if (!room)
            fail_both(wire);
        else if (SSL_read_ex(wire->tls, room, wire->input.capacity - (size_t)(room - wire->input.memory),
                             &taken))
            wire->input.length += taken;
        else if (!wire->needs_input)
            end_tls_input(wire);
    } while (!wire->ended && !wire->needs_input && (wire->sealed.left > 0 || SSL_pending(wire->tls) > 0));
    wire->sealed = (struct cursor){0};
    buffer_consume(&wire->input, 0);
}

bool wire_open(struct wire *wire, struct event_base *events, int socket, event_callback_fn callback,
               void *state)
{
    *wire = (struct wire){.socket = socket,
                          .readable = event_new(events, socket, EV_READ | EV_PERSIST, callback, state),
                          .writable = event_new(events, socket, EV_WRITE, callback, state)};
    return wire->readable && wire->writable;
}

/* The hello was read in clear to find its names, so OpenSSL is given those bytes first. */
bool wire_secure(struct wire *wire, SSL *tls)
{
    wire->tls = tls;
    BIO *bio = new_bio(wire);
    if (!bio)
        return false;
    SSL_set_bio(tls, bio, bio);
    struct buffer first = wire->input;
    wire->input = (struct buffer){0};
    unseal(wire, buffer_bytes(&first), first.length);
    buffer_release(&first);
    return true;
}

void wire_close(struct wire *wire)
{
    if (wire->readable)
        event_free(wire->readable);
    if (wire->writable)
        event_free(wire->writable);
    SSL_free(wire->tls);
    close_descriptor(&wire->socket);
    buffer_release(&wire->input);
    buffer_release(&wire->staged);
    buffer_release(&wire->output);
    *wire = (struct wire){.socket = -1};
}

void wire_cut(struct wire *wire)
{
    struct linger at_once = {.l_onoff = 1};
    setsockopt(wire->socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void wire_listen(struct wire *wire, bool wanted)
{
    wanted &= !wire->ended;
    if (wanted == wire->reading)
        return;
    wire->reading = wanted;
    if ((wanted ? event_add(wire->readable, NULL) : event_del(wire->readable)) != 0)
        fail_both(wire);
}

void wire_receive(struct wire *wire)
{
    /* One for all wires, since there is one thread, and it is emptied before this returns. */
    static uint8_t bytes[LARGE_READ];
    ssize_t length = recv(wire->socket, bytes, read_size(), 0);
    if (length < 0 && errno != EAGAIN && errno != EINTR)
        fail_input(wire, errno);
    else if (length == 0 && wire->error_number == ECONNRESET) /* a write has heard of it first */
        fail_input(wire, ECONNRESET);
    else if (length == 0)
        wire->ended = true;
    else if (length > 0 && wire->tls)
        unseal(wire, bytes, (size_t)length);
    else if (length > 0 && !buffer_append(&wire->input, bytes, (size_t)length))
        fail_both(wire);
}

static void seal(struct wire *wire, const void *bytes, size_t length)
{
    size_t written;
    if (length > 0 && !SSL_write_ex(wire->tls, bytes, length, &written)) {
        ERR_clear_error();
        wire->unwritable = true;
        fail_input(wire, EPROTO);
    }
}

static void seal_staged(struct wire *wire)
{
    seal(wire, buffer_bytes(&wire->staged), wire->staged.length);
    wire->staged.length = 0;
}

static void stage(struct wire *wire, const uint8_t *bytes, size_t length)
{
    if (length > 0 && !(buffer_reserve(&wire->staged, RECORD_SIZE - wire->staged.length) &&
                        buffer_append(&wire->staged, bytes, length)))
        fail_both(wire);
}

void wire_send(struct wire *wire, const void *bytes, size_t length)
{
    if (wire->unwritable || wire->finishing || length == 0)
        return;
    if (!wire->tls) {
        if (!buffer_append(&wire->output, bytes, length))
            fail_both(wire);
        return;
    }
    /* Small pieces share a record, and whole records are encrypted from where they lie. */
    struct cursor rest = cursor_over(bytes, length);
    size_t room = RECORD_SIZE - wire->staged.length;
    if (wire->staged.length > 0 && length >= room) {
        stage(wire, cursor_bytes(&rest, room), room);
        seal_staged(wire);
    }
    size_t whole = rest.left - rest.left % RECORD_SIZE;
    seal(wire, cursor_bytes(&rest, whole), whole);
    stage(wire, rest.next, rest.left);
}

void wire_send_from(struct wire *wire, struct buffer *from, size_t length)
{
    if (!wire->tls && !wire->unwritable && !wire->finishing && buffer_move(&wire->output, from, length))
        return;
    wire_send(wire, buffer_bytes(from), length);
    buffer_consume(from, length);
}

bool wire_congested(const struct wire *wire)
{
    return wire->blocked || wire->output.length >= read_size();
}

void wire_finish(struct wire *wire)
{
    if (wire->tls && !wire->finishing && !wire->unwritable && SSL_is_init_finished(wire->tls)) {
        seal_staged(wire);
        if (SSL_shutdown(wire->tls) < 0)
            ERR_clear_error();
    }
    wire->finishing = true;
}

static void write_output(struct wire *wire)
{
    ssize_t length = send(wire->socket, buffer_bytes(&wire->output), wire->output.length, MSG_NOSIGNAL);
    if (length < 0 && errno != EAGAIN && errno != EINTR) {
        wire->unwritable = true;
        wire->error_number = errno;
        return;
    }
    buffer_consume(&wire->output, length > 0 ? (size_t)length : 0);
    wire->blocked = wire->output.length > 0;
    if (wire->blocked && event_add(wire->writable, NULL) != 0)
        fail_both(wire);
}

void wire_flush(struct wire *wire)
{
    if (!wire->unwritable)
        seal_staged(wire);
    buffer_release(&wire->staged);
    if (wire->output.length > 0 && !wire->blocked && !wire->unwritable)
        write_output(wire);
    if (wire->unwritable) {
        buffer_release(&wire->output);
        wire->blocked = false;
    }
    if (wire->finishing && !wire->finished && wire->output.length == 0) {
        wire->finished = true;
        shutdown(wire->socket, SHUT_WR);
    }
}

void wire_unblock(struct wire *wire)
{
    wire->blocked = false;
    wire_flush(wire);
}

/* Begins and ends TCP connections without ever waiting. */
#include "protocol/tcp_client.h"

int tcp_connect(const struct address *address, uint16_t port)
{
    union socket_address remote = socket_address_of(address, port);
    AUTO_CLOSE int result = tcp_socket(remote.any.sa_family);
    if (result < 0 || (connect(result, &remote.any, sizeof remote) < 0 && errno != EINPROGRESS))
        return -1;
    return take_descriptor(&result);
}

/* Not SO_ERROR: a server may accept, answer and reset before this runs, and what it said still counts. */
int tcp_error(int socket)
{
    return recv(socket, &(char){0}, 1, MSG_PEEK) < 0 && errno != EAGAIN ? errno : 0;
}

void tcp_reset(int *socket)
{
    static const struct linger at_once = {.l_onoff = 1};
    if (*socket >= 0)
        setsockopt(*socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close_descriptor(socket);
}

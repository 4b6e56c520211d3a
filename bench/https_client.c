/* The load for bench/network.py. Unlike wrk and h2load, it can go through a proxy.
 *   https_client requests|bytes|connections SECONDS ADDRESS PORT [PROXY_PORT]
 * It asks for the host bench.test, trusts SSL_CERT_FILE, and prints how many of that it got a second. */
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define HOST "bench.test"

enum {
    PARALLEL = 16
};

struct target {
    SSL_CTX *context;
    const char *address;
    const char *port;
    const char *proxy_port;
};

static char buffer[256 * 1024];

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "https_client: cannot %s\n", what);
    ERR_print_errors_fp(stderr);
    exit(1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static SSL *open_connection(const struct target *target)
{
    struct addrinfo *found, hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    const char *port = target->proxy_port ? target->proxy_port : target->port;
    require(getaddrinfo(target->address, port, &hints, &found) == 0, "resolve");
    int server = socket(AF_INET, SOCK_STREAM, 0);
    require(server >= 0 && connect(server, found->ai_addr, found->ai_addrlen) == 0, "connect");
    freeaddrinfo(found);
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (target->proxy_port) {
        dprintf(server, "CONNECT " HOST ":%s HTTP/1.1\r\nHost: " HOST "\r\n\r\n", target->port);
        require(read(server, buffer, sizeof buffer) > 12 && memcmp(buffer + 9, "200", 3) == 0,
                "use the proxy");
    }
    SSL *tls = SSL_new(target->context);
    require(tls && SSL_set_fd(tls, server) && SSL_set_tlsext_host_name(tls, HOST) &&
                SSL_set1_host(tls, HOST) && SSL_connect(tls) == 1,
            "shake hands");
    return tls;
}

static void ask(const struct target *target, SSL *tls, const char *path)
{
    int length =
        snprintf(buffer, sizeof buffer, "GET %s HTTP/1.1\r\nHost: " HOST ":%s\r\n\r\n", path, target->port);
    require(SSL_write(tls, buffer, length) == length, "send a request");
}

/* Returns the length of the content. */
static long read_response(SSL *tls)
{
    long have = 0;
    const char *end = NULL;
    while (!end) {
        int length = SSL_read(tls, buffer + have, (int)(sizeof buffer - 1 - have));
        require(length > 0, "read a head");
        buffer[have += length] = '\0';
        end = strstr(buffer, "\r\n\r\n");
    }
    const char *field = strcasestr(buffer, "content-length:");
    require(field && memcmp(buffer + 9, "200", 3) == 0, "get a good response");
    long total = strtol(strchr(field, ':') + 1, NULL, 10);
    for (have -= end + 4 - buffer; have < total;) {
        int length = SSL_read(tls, buffer, sizeof buffer);
        require(length > 0, "read the content");
        have += length;
    }
    return total;
}

static long one_round(const struct target *target, const char *unit, SSL *kept[PARALLEL])
{
    if (strcmp(unit, "bytes") == 0) {
        ask(target, kept[0], "/large");
        return read_response(kept[0]);
    }
    if (strcmp(unit, "requests") == 0) {
        for (size_t i = 0; i < PARALLEL; i++)
            ask(target, kept[i], "/small");
        for (size_t i = 0; i < PARALLEL; i++)
            read_response(kept[i]);
        return PARALLEL;
    }
    SSL *tls = open_connection(target);
    ask(target, tls, "/small");
    read_response(tls);
    SSL_shutdown(tls);
    close(SSL_get_fd(tls));
    SSL_free(tls);
    return 1;
}

int main(int count, char **arguments)
{
    require(count == 5 || count == 6, "understand the arguments");
    struct target target = {SSL_CTX_new(TLS_client_method()), arguments[3], arguments[4], arguments[5]};
    require(target.context && SSL_CTX_set_default_verify_paths(target.context), "set up TLS");
    SSL_CTX_set_verify(target.context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_read_ahead(target.context, 1);
    SSL *kept[PARALLEL];
    for (size_t i = 0; i < PARALLEL; i++)
        kept[i] = open_connection(&target);
    one_round(&target, "requests", kept);

    double seconds = strtod(arguments[2], NULL), start = now(), total = 0;
    while (now() - start < seconds)
        total += (double)one_round(&target, arguments[1], kept);
    printf("%f\n", total / (now() - start));
    return 0;
}

/* Serves the connections on which only HTTP may pass. */
#pragma once

#include "gateway/connection.h"

struct http_server;

enum status http_server_new(struct gateway *gateway, struct http_server **server,
                            struct error *error) MUST_USE;
/* Only once all of its connections have ended. */
void http_server_free(struct http_server *server);
/* Takes the connection and the client's socket. */
void http_serve(struct http_server *server, struct connection *connection, int client);

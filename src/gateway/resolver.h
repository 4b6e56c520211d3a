/* The sandbox's DNS server. It answers from the policy alone, and never asks another server. */
#pragma once

#include "gateway/service.h"

/* Appends nothing for bytes that deserve no reply. */
void resolver_answer(struct service *service, const uint8_t *bytes, size_t length, struct text *reply);

enum status resolver_serve_datagrams(struct service *service, int socket, struct error *error) MUST_USE;
/* Takes the socket, and one admitted connection of the loop. */
void resolver_serve_stream(struct service *service, int socket);

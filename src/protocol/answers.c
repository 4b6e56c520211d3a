/* Looks a name up among the answers of --resolve, or with the host's resolver. */
#include "protocol/answers.h"

#include <netdb.h>
#include <string.h>

#include "protocol/sockets.h"

/* An answer past the limit is dropped unjudged. That is safe, since only these are ever dialled. */
static void add_answer(struct answers *answers, struct address address)
{
    for (size_t i = 0; i < answers->count; i++)
        if (same_address(&answers->items[i], &address))
            return;
    if (answers->count < MAX_ANSWERS)
        answers->items[answers->count++] = address;
}

bool answers_find_fixed(const struct fixed_answers *fixed, const char *name, struct answers *answers)
{
    *answers = (struct answers){0};
    FOR_EACH(answer, fixed)
        if (strcmp(answer->name, name) == 0)
            add_answer(answers, answer->address);
    return answers->count > 0;
}

bool answers_ask_host(const char *name, struct answers *answers)
{
    struct addrinfo *results;
    int failure = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &results);
    *answers = (struct answers){.problem = gai_strerror(failure ? failure : EAI_NONAME)};
    if (failure)
        return false;
    union socket_address address;
    for (const struct addrinfo *result = results; result; result = result->ai_next)
        if (socket_address_copy(result->ai_addr, result->ai_addrlen, &address))
            add_answer(answers, socket_address_host(&address));
    freeaddrinfo(results);
    return answers->count > 0;
}

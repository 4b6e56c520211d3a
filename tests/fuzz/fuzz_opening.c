/* Telling protocols apart, and reading a TLS hello: more bytes never change a verdict once it is given. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "gateway/http/opening.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct opening whole;
    struct opening part;
    opening_read(data, size, &whole);
    opening_read(data, size - size / 4, &part);
    if (!memchr(whole.server_name, '\0', sizeof whole.server_name))
        abort();
    if (part.kind != OPENING_INCOMPLETE &&
        (part.kind != whole.kind || strcmp(part.server_name, whole.server_name) != 0))
        abort();
    return 0;
}

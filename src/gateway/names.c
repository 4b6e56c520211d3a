/* Gives each allowed name an address of its own, and maps it back when the command dials it. So the gateway
 * learns the name from any program, with no proxy setting. An address is never given to a second name, or a
 * cached answer could lead to another host. */
#include "gateway/names.h"

#include <search.h>
#include <string.h>

#include "base/cursor.h"
#include "protocol/stated_names.h"

enum {
    PREFIX_SIZE = 12
};

static const uint8_t ipv4_prefix[PREFIX_SIZE] = {[10] = 0xff, 0xff};
static const uint8_t ipv6_prefix[PREFIX_SIZE] = {0xfd, 'w', 'c', 'e', 'l', 'l'};

struct known_name {
    const char *name;
    uint32_t number;
};

static int compare_entries(const void *left, const void *right)
{
    return strcmp(((const struct known_name *)left)->name, ((const struct known_name *)right)->name);
}

static void leave_to_arena(void *entry)
{
    (void)entry;
}

void names_release(struct names *names)
{
    tdestroy(names->by_name, leave_to_arena);
    arena_release(&names->arena);
    *names = (struct names){0};
}

static const struct known_name *find_or_add(struct names *names, const char *name)
{
    struct known_name **found = tfind(&(struct known_name){.name = name}, &names->by_name, compare_entries);
    if (found)
        return *found;
    struct known_name *entry =
        names->by_number.count < MAX_NAMES ? ARENA_NEW(&names->arena, struct known_name) : NULL;
    if (!entry)
        return NULL;
    *entry = (struct known_name){arena_copy(&names->arena, name), FIRST_NAME_NUMBER + names->by_number.count};
    if (!entry->name || !LIST_APPEND(&names->arena, &names->by_number, entry->name) ||
        !tsearch(entry, &names->by_name, compare_entries))
        return NULL;
    return entry;
}

bool names_address(struct names *names, const char *name, bool ipv6, struct address *address)
{
    const struct known_name *entry = find_or_add(names, name);
    if (!entry)
        return false;
    memcpy(address->bytes, ipv6 ? ipv6_prefix : ipv4_prefix, PREFIX_SIZE);
    for (size_t i = 0; i < 4; i++)
        address->bytes[PREFIX_SIZE + i] = entry->number >> (24 - 8 * i);
    return true;
}

const char *names_find(const struct names *names, const struct address *address)
{
    if (!address_is_ipv4(address) && memcmp(address->bytes, ipv6_prefix, PREFIX_SIZE) != 0)
        return NULL;
    struct cursor number = cursor_over(address->bytes + PREFIX_SIZE, 4);
    /* An address below the first wraps round, and so is past the end too. */
    uint32_t index = cursor_integer(&number, 4) - FIRST_NAME_NUMBER;
    return index < names->by_number.count ? names->by_number.items[index] : NULL;
}

/* Builds and orders paths, as text. Init only compares them, and links none of this. */
#include <string.h>

#include "base/path.h"

static int sort_weight(char byte)
{
    return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

int path_compare(const char *left, const char *right)
{
    while (*left && *left == *right) {
        left++;
        right++;
    }
    return sort_weight(*left) - sort_weight(*right);
}

char *path_join(struct arena *arena, const char *directory, const char *name)
{
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    size_t name_size = strlen(name) + 1;
    char *path = arena_allocate(arena, length + 1 + name_size, 1);
    if (!path)
        return NULL;
    *(char *)mempcpy(path, directory, length) = '/';
    memcpy(path + length + 1, name, name_size);
    return path;
}

char *path_parent(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return arena_copy_bytes(arena, path, slash && slash != path ? (size_t)(slash - path) : 1);
}

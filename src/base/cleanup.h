/* Scope-bound cleanup, and explicit moves of ownership out of a scope. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_descriptor)

/* Defines `release_pointer`, for `CLEANUP(release_pointer) type variable = NULL;`. */
#define DEFINE_CLEANUP(type, release)                                                                        \
    static inline void release##_pointer(__typeof__(type) *pointer)                                          \
    {                                                                                                        \
        if (*pointer)                                                                                        \
            release(*pointer);                                                                               \
    }

DEFINE_CLEANUP(DIR *, closedir)
DEFINE_CLEANUP(FILE *, fclose)

/* Yields a pointer variable's value and leaves NULL in it. */
#define TAKE(variable)                                                                                       \
    __extension__({                                                                                          \
        __typeof__(variable) taken = (variable);                                                             \
        (variable) = NULL;                                                                                   \
        taken;                                                                                               \
    })

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

/* Closes an open descriptor and leaves -1. Preserves errno, so it may run on a failure path. */
static inline void close_descriptor(int *descriptor)
{
    if (*descriptor < 0)
        return;
    int saved = errno;
    close(*descriptor);
    errno = saved;
    *descriptor = -1;
}

static inline int take_descriptor(int *descriptor)
{
    int taken = *descriptor;
    *descriptor = -1;
    return taken;
}

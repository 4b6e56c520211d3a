/* Copies structures from one Wardcell process to another. A single function lists a structure's fields, a
 * line for each, and is run once to write them and once to read them, so the two directions cannot disagree.
 * Both processes are the same build on the same machine: values travel as they lie in memory. */
#pragma once

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/cursor.h"

struct descriptors {
    LIST_OF(int);
};

/* Set `output` to write, or `input` to read. A failure sticks, so callers check once, at the end. */
struct transfer {
    struct text *output;
    struct cursor input;            /* strings and blocks that are read borrow from it */
    struct arena *arena;            /* holds the lists that are read, and `descriptors` */
    struct descriptors descriptors; /* those that the reader must inherit */
    bool failed;
};

static inline bool transfer_is_reading(const struct transfer *transfer)
{
    return !transfer->output;
}

/* For a number, or a structure of them. It must have no pointer, and no padding, where old data could lie. */
#define TRANSFER_VALUE(transfer, value) transfer_bytes(transfer, &(value), sizeof(value))
void transfer_bytes(struct transfer *transfer, void *bytes, size_t length);
/* The string may be NULL. */
void transfer_string(struct transfer *transfer, const char **string);
/* Each of them may be NULL. */
void transfer_strings(struct transfer *transfer, struct strings *strings);
void transfer_block(struct transfer *transfer, const char **bytes, size_t *length);
/* The descriptor may be -1. It keeps its number, and the reader finds it set to close on exec. */
void transfer_descriptor(struct transfer *transfer, int *descriptor);

/* Transfers a count, and in the reader allocates that many zeroed items. The caller transfers each item. */
#define TRANSFER_ARRAY(transfer, items, count)                                                               \
    ((items) = transfer_array(transfer, items, &(count), sizeof *(items)))
#define TRANSFER_LIST(transfer, list)                                                                        \
    (TRANSFER_ARRAY(transfer, (list)->items, (list)->count),                                                 \
     (list)->capacity = transfer_is_reading(transfer) ? (list)->count : (list)->capacity)
void *transfer_array(struct transfer *transfer, const void *items, size_t *count, size_t size);

/* Whether all went well, and the reader has used every byte. */
bool transfer_succeeded(const struct transfer *transfer) MUST_USE;

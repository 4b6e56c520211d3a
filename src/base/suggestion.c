/* Measures the distance between a misspelt name and a known one. */
#include "base/suggestion.h"

#include <string.h>

enum {
    LONGEST_SUGGESTION = 64,
    LONGEST_SHORT_WORD = 6, /* two changes make such a word another word, more often than a slip */
};

static bool same_blind(char left, char right)
{
    return (left | 0x20) == (right | 0x20);
}

static size_t least(size_t left, size_t right)
{
    return left < right ? left : right;
}

/* How many letters must be added, dropped, changed or swapped with their neighbour, whatever their case. A
 * swap looks two rows back in the usual table, so three rows are kept. */
static size_t edit_distance(const char *from, const char *to, size_t to_length)
{
    size_t rows[3][LONGEST_SUGGESTION + 1];
    for (size_t j = 0; j <= to_length; j++)
        rows[0][j] = j;
    size_t i = 0;
    for (; from[i]; i++) {
        const size_t *above = rows[i % 3];
        size_t *row = rows[(i + 1) % 3];
        row[0] = i + 1;
        for (size_t j = 0; j < to_length; j++) {
            row[j + 1] = least(above[j] + !same_blind(from[i], to[j]), least(above[j + 1], row[j]) + 1);
            if (i > 0 && j > 0 && same_blind(from[i], to[j - 1]) && same_blind(from[i - 1], to[j]))
                row[j + 1] = least(row[j + 1], rows[(i - 1) % 3][j - 1] + 1);
        }
    }
    return rows[i % 3][to_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t length = strlen(candidate);
    if (length > LONGEST_SUGGESTION || strlen(suggestion->typed) > LONGEST_SUGGESTION)
        return;
    size_t distance = edit_distance(suggestion->typed, candidate, length);
    if (distance > length / 3 + 1 || distance >= length)
        return;
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

bool suggestion_is_slip(const struct suggestion *suggestion)
{
    return suggestion->best && suggestion->distance > 0 &&
           suggestion->distance <= (strlen(suggestion->best) > LONGEST_SHORT_WORD ? 2U : 1U);
}

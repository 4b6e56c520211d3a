/* What a run tells its user about decisions: the log, and the summary after a failure. */
#pragma once

#include <stdio.h>

#include "policy/record.h"

enum {
    SUMMARY_SIZE = 8
};

/* Start it zeroed but for the sandbox. */
struct report {
    const struct sandbox *sandbox;
    FILE *log;
    /* The latest distinct denials, oldest first: the last one is the likeliest cause of a failure. */
    struct record latest[SUMMARY_SIZE]; /* each owns its target */
    size_t count;
    bool dropped_some;
    bool missed_network;
};

#define AUTO_REPORT __attribute__((cleanup(report_release)))

/* Whether a log path names one of the caller's descriptors, such as /dev/stderr, and not a file. */
bool report_is_stream(const char *path);
enum status report_open_log(struct report *report, const char *path, struct error *error) MUST_USE;
/* A launch observer, with the report as its state. */
enum status report_record(void *state, const struct record *record, struct error *error) MUST_USE;
void report_print_summary(const struct report *report);
void report_release(struct report *report);

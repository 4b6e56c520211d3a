/* Reads the records of decisions, in the launcher. */
#pragma once

#include "policy/record.h"
#include "policy/sandbox.h"

/* The record borrows from the message. */
enum status record_decode(const struct sandbox *sandbox, const uint8_t *message, size_t length,
                          struct record *record, struct error *error) MUST_USE;

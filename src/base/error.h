/* The one error convention: a function returns a status and describes a failure in a caller-owned
 * error. Reporting never allocates, so it works when memory has run out and between clone and exec. */
#pragma once

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MUST_USE __attribute__((warn_unused_result))

enum status {
    STATUS_OK = 0,
    STATUS_NO_MEMORY,
    STATUS_INVALID,     /* bad input or misuse */
    STATUS_LIMIT,       /* input past a stated limit */
    STATUS_SYSTEM,      /* the operating system refused */
    STATUS_UNSUPPORTED, /* a rule that the backend or the machine cannot enforce */
    STATUS_UNTRUSTED,   /* a workspace file that awaits approval */
    STATUS_CONFLICT,    /* rules that contradict each other */
    STATUS_ROOT_OUTSIDE,
    STATUS_CONTEXT_MISMATCH,
    STATUS_OWNERSHIP_CONFLICT,
    STATUS_OWNER_MISMATCH,
};

enum {
    ERROR_MESSAGE_SIZE = 2048,
    ERROR_FILE_SIZE = 1024,
};

/* The message may quote user text as it is. Whoever prints it escapes it. */
struct error {
    enum status status;
    unsigned line; /* 0 when no line is at fault */
    unsigned column;
    char file[ERROR_FILE_SIZE];
    char message[ERROR_MESSAGE_SIZE];
};

void error_format(struct error *error, enum status status, const char *format, ...) PRINTF_LIKE(3);
void error_format_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* These fill the error and yield its status: `return error_set(error, STATUS_INVALID, "...");`.
 * They are macros so that static analysis sees that the result is a failure. */
#define error_set(error, status, ...) (error_format(error, status, __VA_ARGS__), (status))
#define error_no_memory(error) error_set(error, STATUS_NO_MEMORY, "out of memory")
/* Appends the description of errno, and preserves errno. */
#define error_system(error, ...) (error_format_errno(error, __VA_ARGS__), STATUS_SYSTEM)

/* Puts "context: " before the message. Returns the error's status. */
enum status error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Names the place at fault. Returns the error's status. */
enum status error_locate(struct error *error, const char *file, unsigned line, unsigned column);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        enum status try_status = (call);                                                                     \
        if (try_status != STATUS_OK)                                                                         \
            return try_status;                                                                               \
    } while (0)

/* Linux system calls by name, and how far a policy can allow each. */
#pragma once

enum syscall_class {
    SYSCALL_UNKNOWN,
    SYSCALL_ORDINARY,  /* allowed unless denied */
    SYSCALL_BLOCKED,   /* needs allow_syscalls */
    SYSCALL_FORBIDDEN, /* would undo other rules, so nothing allows it */
};

enum syscall_class syscall_class(const char *name);
/* The known name nearest to a misspelt one, or NULL. */
const char *syscall_suggestion(const char *name);

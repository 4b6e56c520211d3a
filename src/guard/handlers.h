/* The functions that the table names. Each says which of the call's `values` it expects. */
#pragma once

#include "guard/call.h"

call_handler handle_open;    /* mode */
call_handler handle_watch;   /* inotify descriptor, mask */
call_handler handle_execute; /* none */

call_handler handle_stat;      /* struct stat */
call_handler handle_statx;     /* mask, struct statx */
call_handler handle_statfs;    /* struct statfs */
call_handler handle_access;    /* mode */
call_handler handle_listxattr; /* buffer, size */
call_handler handle_readlink;  /* buffer, size */
/* Whether the call's first path leads through a granted name, where the view cannot answer for it. */
bool lookup_leaves_view(const struct call *call, bool follows);

call_handler handle_mkdir;   /* mode */
call_handler handle_mknod;   /* mode, device */
call_handler handle_symlink; /* text */
call_handler handle_link;    /* none */
call_handler handle_unlink;  /* none */
call_handler handle_rename;  /* none */

call_handler handle_truncate;    /* length */
call_handler handle_chmod;       /* mode */
call_handler handle_chown;       /* user, group */
call_handler handle_utime;       /* struct utimbuf */
call_handler handle_utimes;      /* struct timeval[2] */
call_handler handle_utimensat;   /* struct timespec[2] */
call_handler handle_getxattr;    /* name, value, size */
call_handler handle_setxattr;    /* name, value, size, flags */
call_handler handle_removexattr; /* name */
call_handler handle_ioctl;       /* request, argument */

call_handler handle_bind;        /* address, length */
call_handler handle_listen;      /* backlog */
call_handler handle_connect;     /* address, length */
call_handler handle_getpeername; /* address, its length's address */
call_handler handle_sendto;      /* data, size, address, length */
call_handler handle_sendmsg;     /* struct msghdr */
call_handler handle_sendmmsg;    /* struct mmsghdr[], count */

call_handler handle_kill; /* signal */

/* Where the sandbox shares the host's network and processes. */
call_handler handle_chdir;            /* none */
call_handler handle_new_watcher;      /* none */
call_handler handle_new_socket;       /* domain, type, protocol */
call_handler handle_new_pair;         /* domain, type, protocol, int[2] */
call_handler handle_held_bind;        /* address, length */
call_handler handle_held_listen;      /* backlog */
call_handler handle_held_connect;     /* address, length */
call_handler handle_local_name;       /* address, its length's address */
call_handler handle_peer_name;        /* address, its length's address */
call_handler handle_fast_open;        /* none */
call_handler handle_fast_open_option; /* level */
call_handler handle_process_call;     /* process */
call_handler handle_priority;         /* kind of target, target */
call_handler handle_io_priority;      /* kind of target, target */
call_handler handle_signal_owner;     /* command, owner */
call_handler handle_dumpable;         /* setting */
call_handler handle_join_group;       /* group */
call_handler handle_new_listener;
call_handler handle_any_kill; /* target, signal */

/* These only refuse. The filter sends the first two only if they ask for a namespace. */
call_handler handle_unshare;
call_handler handle_clone;
call_handler handle_foreign_call;

enum {
    GUARDED_IOCTL_COUNT = 20,
    FILE_IOCTL_COUNT = 18, /* the first of them; the rest matter only without a PID namespace */
};

/* The requests that change a file through a descriptor that is not open for writing. */
extern const uint32_t guarded_ioctls[GUARDED_IOCTL_COUNT];

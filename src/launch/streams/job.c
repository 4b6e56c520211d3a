/* Stops the launcher when the command stops, and tells which signals the command gets without being sent
 * them. */
#include "launch/streams/job.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* The number is the command's choice: once it has asked init to trace it, it stops at any signal. Raised
 * here, such a one would kill the launcher, and could dump its memory, with the user's tokens, into the
 * workspace. */
static void stop_self(int signal)
{
    if (signal != SIGTSTP && signal != SIGTTIN && signal != SIGTTOU)
        signal = SIGSTOP;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

bool job_stop(int signal, int channel, const struct timespec *deadline)
{
    /* A command must not escape its time limit by stopping, so without the alarm the launcher stays awake. */
    struct sigevent wake = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    timer_t alarm;
    if (timer_create(CLOCK_MONOTONIC, &wake, &alarm) < 0)
        return false;
    struct itimerspec times = {.it_interval.tv_sec = 1,
                               .it_value = deadline ? *deadline : (struct timespec){0}};
    /* A stopped process cannot poll. So the channel is set to send SIGCONT when init has news, and is looked
     * at once more after that, for news that came just before. */
    struct pollfd news = {.fd = channel, .events = POLLIN};
    bool stops = timer_settime(alarm, TIMER_ABSTIME, &times, NULL) == 0 &&
                 fcntl(channel, F_SETOWN, getpid()) == 0 && fcntl(channel, F_SETSIG, SIGCONT) == 0 &&
                 fcntl(channel, F_SETFL, O_ASYNC) == 0 && poll(&news, 1, 0) == 0;
    if (stops)
        stop_self(signal);
    fcntl(channel, F_SETFL, 0);

    /* The signal's cause tells the user's `fg` from the timer and the channel. */
    sigset_t continued;
    siginfo_t cause = {.si_code = SI_USER};
    sigemptyset(&continued);
    sigaddset(&continued, SIGCONT);
    sigtimedwait(&continued, &cause, &(struct timespec){0});
    timer_delete(alarm);
    return stops && (cause.si_code == SI_USER || cause.si_code == SI_KERNEL);
}

bool job_gets_signal(int signal)
{
    return signal == SIGINT || signal == SIGQUIT || signal == SIGHUP || signal == SIGTSTP ||
           signal == SIGTTIN || signal == SIGTTOU;
}

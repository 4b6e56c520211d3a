/* Passes what the user types to the command. Input cannot be put back into a terminal. So a line stays in the
 * user's until the command asks for it, and what is typed ahead for the shell, or for a pager, is still there
 * for them. */
#include "launch/terminal/input.h"

#include <ctype.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "launch/streams/waiting.h"
#include "launch/terminal/readers.h"

enum {
    LONGEST_SEARCH_INTERVAL = 250
};

static bool has_input(int terminal)
{
    struct pollfd watch = {.fd = terminal, .events = POLLIN};
    return poll(&watch, 1, 0) == 1 && watch.revents == POLLIN;
}

void input_flush(struct input *input)
{
    ssize_t written = input->length > 0 ? write(input->own->master, input->pending, input->length) : 0;
    if (written <= 0)
        return;
    input->length -= (size_t)written;
    memmove(input->pending, input->pending + written, input->length);
}

static bool holds_key(const struct input *input, cc_t key)
{
    return key != _POSIX_VDISABLE && memchr(input->pending, key, input->length);
}

void input_pass_keys(struct input *input)
{
    input->is_waiting = false;
    if (input->length > 0 || !has_input(input->user->descriptor))
        return;
    ssize_t length = read(input->user->descriptor, input->pending, LONGEST_LINE);
    if (length <= 0)
        return;
    input->length = (size_t)length;
    input->had_interrupt = holds_key(input, input->own->initial.c_cc[VINTR]);
    input->had_suspend = holds_key(input, input->own->initial.c_cc[VSUSP]);
    input_flush(input);
}

/* A program that only glances at its input now and then cannot be seen to wait. Enter on an empty line hands
 * it all that was typed. */
static void notice_insisting(struct input *input)
{
    int bytes = 0;
    ioctl(input->user->descriptor, FIONREAD, &bytes);
    bool is_only_reader = (input->user->streams & 1U << STDIN_FILENO) && !input->user->is_shared;
    input->is_insisting |= bytes == input->waiting_bytes + 1 && is_only_reader;
    input->waiting_bytes = bytes;
}

/* Looking at every process takes a while, so it is done less often the longer a line waits. */
static bool is_found_polling(struct input *input)
{
    if (clock_milliseconds() < input->next_search)
        return false;
    if (readers_are_polling(input->own->probe))
        return true;
    input->search_interval = 2 * input->search_interval + 1;
    if (input->search_interval > LONGEST_SEARCH_INTERVAL)
        input->search_interval = LONGEST_SEARCH_INTERVAL;
    input->next_search = clock_milliseconds() + input->search_interval;
    return false;
}

/* If a pager has since put the terminal in a mode of its own, only a read competes with it. */
static bool is_asked_for(struct input *input, const struct termios *user)
{
    bool is_line = user->c_lflag & ICANON;
    if (is_line)
        notice_insisting(input);
    if (is_line && input->is_insisting)
        return true;
    bool is_commands_mode = is_line || !(input->own->initial.c_lflag & ICANON);
    return !has_input(input->own->probe) &&
           (readers_are_blocked(input->own->probe) || (is_commands_mode && is_found_polling(input)));
}

static void expect_echo(struct input *input)
{
    const struct termios *settings = &input->own->initial;
    bool adds_return = (settings->c_oflag & OPOST) && (settings->c_oflag & ONLCR);
    for (const char *next = input->pending; next < input->pending + input->length; next++) {
        if (*next == '\n' && adds_return)
            text_append(&input->echo, "\r\n");
        else if (*next != '\n' && *next != '\t' && iscntrl((uint8_t)*next) && (settings->c_lflag & ECHOCTL))
            text_format(&input->echo, "^%c", *next ^ '@');
        else
            text_append_bytes(&input->echo, next, 1);
    }
}

static void take_line(struct input *input, const struct termios *user)
{
    ssize_t length = read(input->user->descriptor, input->pending, LONGEST_LINE);
    if (length < 0)
        return;
    input->length = (size_t)length;
    input->waiting_bytes -= input->waiting_bytes < length ? input->waiting_bytes : (int)length;
    if (user->c_lflag & input->own->initial.c_lflag & ECHO)
        expect_echo(input);
    /* The key that ends input, or sends an unfinished line, is not part of what is read. */
    if ((user->c_lflag & ICANON) && (length == 0 || !strchr("\r\n", input->pending[length - 1])))
        input->pending[input->length++] = (char)input->own->initial.c_cc[VEOF];
    input_flush(input);
    /* The kernel takes input in by itself a moment later, or now if it is asked. That makes the echo. */
    has_input(input->own->probe);
}

bool input_pass_line(struct input *input)
{
    struct termios user;
    input->is_waiting = has_input(input->user->descriptor);
    if (!input->is_waiting) {
        input->is_insisting = false;
        input->waiting_bytes = input->search_interval = 0;
        input->next_search = 0;
    }
    if (!input->is_waiting || input->length > 0 || input->echo.length > 0 ||
        tcgetattr(input->user->descriptor, &user) < 0 || !is_asked_for(input, &user))
        return false;
    take_line(input, &user);
    input->had_interrupt = input->had_suspend = false;
    input->search_interval = 0;
    return true;
}

void input_remove_echo(struct input *input, struct text *output)
{
    size_t length = input->echo.length;
    char *found =
        length && output->length ? memmem(output->data, output->length, input->echo.data, length) : NULL;
    if (found) {
        memmove(found, found + length, (size_t)(output->data + output->length - found) - length);
        text_truncate(output, output->length - length);
    }
    text_release(&input->echo);
}

bool input_was_lost(struct input *input)
{
    struct termios settings = input->own->initial;
    cfmakeraw(&settings);
    char unread[LONGEST_LINE];
    ssize_t length = tcsetattr(input->own->probe, TCSANOW, &settings) < 0
                         ? 0
                         : read(input->own->probe, unread, sizeof unread);
    /* Empty lines do not count, nor do reports of the mouse, which have no end of line. */
    for (ssize_t i = 1; i < length; i++)
        if ((unread[i] == '\n' || unread[i] == '\r') && !iscntrl((uint8_t)unread[i - 1]))
            return true;
    return false;
}

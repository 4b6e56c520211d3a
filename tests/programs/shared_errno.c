/* Keeps changing errno while forerunners work. For each, prints how often it overwrote errno, and the cause
 * of its failure or 0. */
#include <stdio.h>

#include "linux/forerunner.h"

enum {
    ROUNDS = 10
};

int main(void)
{
    volatile int *shared = &errno;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_FORERUNNER struct forerunner forerunner = {0};
        const volatile struct forerunner *progress = &forerunner;
        forerunner_start(&forerunner);
        int overwritten = 0;
        bool is_done = false;
        for (int value = 1000; !is_done; value = 1000 + (value + 1) % 999) {
            *shared = value;
            getppid(); /* takes long enough for a write from another processor to show */
            is_done = progress->failure || progress->spares.count == SPARE_MOUNT_COUNT;
            overwritten += *shared != value;
        }
        forerunner_release(&forerunner);
        printf("%d %d\n", overwritten, forerunner.cause);
    }
    return 0;
}

/* Keeps changing errno while forerunners work, and prints how often one of them overwrote it. */
#include <stdio.h>

#include "linux/forerunner.h"

enum {
    ROUNDS = 10
};

int main(void)
{
    volatile int *shared = &errno;
    int overwritten = 0;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_FORERUNNER struct forerunner forerunner = {0};
        const volatile struct forerunner *progress = &forerunner;
        forerunner_start(&forerunner);
        for (int value = *shared; progress->spares.count < SPARE_MOUNT_COUNT; *shared = value) {
            if (progress->failure)
                return 1;
            getppid(); /* takes long enough for a write from another processor to show */
            overwritten += *shared != value;
            value = (value + 1) & 0xffff;
        }
    }
    printf("%d\n", overwritten);
    return 0;
}

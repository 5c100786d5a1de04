/* Each thread's timers, which decide when it is sampled and how much time each sample stands for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Once for the process, ahead of the rest. */
void ticker_install(void);
/* These are about the current thread. Its waits count as its time only if it `leads`. */
void ticker_start(bool leads);
void ticker_stop(void);
/* It makes the workload's calls, and is about to make one. */
void ticker_attend(void);

/* Around a call that a signal would cut short. The wait is then timed, and not sampled. */
typedef struct {
    bool paused;
    int64_t since_ns, left_ns;
} Pause;

Pause ticker_pause(void);
/* It leaves errno alone. */
void ticker_resume(Pause pause, const void *function, const void *returns_to);

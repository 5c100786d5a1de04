/* Takes a sample of the current thread's stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns whether samples can be taken. */
bool stack_open(void);
/* The same for the current thread, which must not be in a signal handler. */
bool stack_open_thread(void);
void stack_close_thread(void);

typedef struct {
    uint64_t resumes_at; /* the sampler's own frames end at this address */
    uint64_t callee;     /* the function that was called from there; 0 if the code was interrupted there */
    bool on_caller, waiting;
} Moment;

/* Safe in a signal handler, on a thread that is open. */
void stack_log(Moment moment, int64_t weight_ns);

/* What the sampler saw of one case on one variant. */
#pragma once

#include "daemon/runner/passes/profile/site.h"

enum { PROFILE_MAX_ROUNDS = 18 };

/* The label at the root of a worker's other threads. Another process has its program's name there. */
#define OTHER_THREADS "(other threads)"

typedef struct {
    GPtrArray *sites; /* from the outermost */
    double ns[PROFILE_MAX_ROUNDS];
} SampledStack;

typedef struct {
    const Site *site; /* without a line */
    int64_t calls;
} CallCount;

typedef struct {
    GPtrArray *stacks;
    GHashTable *by_sites;
    int64_t count[PROFILE_MAX_ROUNDS];
    double total_ns[PROFILE_MAX_ROUNDS];
    double caller_ns[PROFILE_MAX_ROUNDS]; /* for which the thread that makes the calls was running one */
    GArray *call_counts;                  /* of one call's Python functions; NULL if they were not counted */
    bool counts_miss_threads;
    bool unread_python; /* the sampler does not know the interpreter */
} StackSamples;

StackSamples *stack_samples_new(void);
void stack_samples_free(StackSamples *samples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackSamples, stack_samples_free)

void stack_samples_add(StackSamples *samples, const GPtrArray *sites, guint round, double weight_ns,
                       bool caller_runs);
void stack_samples_scale(StackSamples *samples, guint round, double factor);
void stack_samples_forget(StackSamples *samples, guint round);
/* A line for each stack, as flamegraph.pl and speedscope read them: its names, and its nanoseconds. */
char *stack_samples_fold(const StackSamples *samples);

/* The profiles of a case on the baseline and on another variant, with their functions matched. */
#pragma once

#include "daemon/runner/passes/profile/shift.h"

typedef struct {
    guint id;               /* its position among them */
    const Site *site[PAIR]; /* NULL on a variant that had none */
    int64_t calls[PAIR];    /* of a Python function, in one call of the case */
    Rank rank;
    bool is_elsewhere;  /* it was seen where its calls cannot be counted */
    const void *latest; /* of the stacks that it was added to */
    bool is_inlined;    /* one variant has its time under its caller's name */
} Function;

typedef struct {
    GPtrArray *functions; /* from the outermost */
    Shift shift;
} Stack;

typedef struct {
    GPtrArray *functions, *stacks;
    Sampling sampling;
} Contrast;

/* What turns a round's samples into times per call. */
typedef struct {
    guint rounds;
    double factor[PROFILE_MAX_ROUNDS];
    double period_ns;
    double doubt; /* see Sampling */
} Scale;

Contrast *contrast_new(const Sampling *sampling);
/* Functions match by name and file. `places` learns from those that do. */
Contrast *contrast_of_samples(const StackSamples *const samples[PAIR], const Scale *scale, Places *places);
void contrast_free(Contrast *contrast);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contrast, contrast_free)

Function *contrast_add_function(Contrast *contrast);
Stack *contrast_add_stack(Contrast *contrast);

/* The variant's site if it has one, and otherwise the baseline's. */
static inline int function_variant(const Function *function)
{
    return function->site[AFTER] ? AFTER : BEFORE;
}

static inline const Site *function_site(const Function *function)
{
    return function->site[function_variant(function)];
}

static inline bool function_is_shared(const Function *function)
{
    return function->site[BEFORE] && function->site[AFTER];
}

/* Its first position, or -1. */
int stack_find(const Stack *stack, const Function *function);
/* Of the stacks that have the function. */
Shift stacks_shift(const GPtrArray *stacks, const Function *function);

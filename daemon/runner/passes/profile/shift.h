/* How the time of some stacks differs between two variants, round by round. */
#pragma once

#include "daemon/runner/passes/profile/places.h"
#include "daemon/runner/passes/profile/samples.h"

/* Times are per call. */
typedef struct {
    double ns[PAIR]; /* the means of the rounds */
    double delta_ns[PROFILE_MAX_ROUNDS];
} Shift;

/* What all the shifts of one profile have in common. */
typedef struct {
    guint rounds;
    double total_ns[PAIR];
    double grain_ns; /* what one sample adds to a mean */
    double doubt;    /* the share by which all times may be out together, at 95% */
} Sampling;

/* The multiples of a standard error that a shift must exceed. */
typedef struct {
    double observed, counted;
} Bar;

void shift_add(Shift *sum, const Shift *shift, double factor);

static inline double shift_ns(const Shift *shift)
{
    return shift->ns[AFTER] - shift->ns[BEFORE];
}

/* A bar that noise passes with at most that chance. */
Bar shift_bar(const Sampling *sampling, double alpha);
/* Half the width of its interval, given the bar for 5%. */
double shift_interval_ns(const Shift *shift, const Sampling *sampling, Bar bar);
bool shift_passes(const Shift *shift, const Sampling *sampling, Bar bar);

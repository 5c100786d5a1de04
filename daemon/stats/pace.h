/* How one round of one case is cut into blocks. */
#pragma once

#include "schema/util/base.h"

enum { PACE_MAX_BLOCKS = 32 };

typedef struct {
    double tick_ns;        /* the clock's step */
    double allowance_ns;   /* what the budget gives one variant for this case in one round */
    double overhead_ns;    /* what a round costs this case however little is timed: start-up and set-up */
    double least_block_ns; /* for sustained speed; or 0 */
    double reset_ns;       /* what is done ahead of each call, untimed */
    bool is_brief; /* the allowance is short by choice, and is better spent on many blocks than on tens */
    bool whole_process; /* a call is a process, so there is nothing to keep warm */
} PaceLimits;

typedef struct {
    int64_t dropped; /* untimed calls at the start of a block */
    int64_t calls;   /* timed calls */
} Block;

/* In logs of ratios. */
typedef struct {
    double room;  /* from the ratio so far to the nearest limit */
    double doubt; /* how far a round may stray from it */
} Margin;

/* 0 for a ratio within the threshold. */
double pace_room(double log_ratio, double threshold, double max_regression);
/* Whether the change is large, and no noise that has been seen comes near it. */
bool pace_is_wide(Margin margin);
/* Lowers the allowance to what a case with that margin needs. */
void pace_shorten(PaceLimits *limits, Margin margin);

/* The shortest block that the clock resolves well. */
double pace_min_block_ns(double tick_ns);
Block pace_block(const PaceLimits *limits, double call_ns);
/* How many blocks make a round precise enough. `within` is the spread of the log ratios of a round's blocks,
 * `between` that of the rounds' own, and `ratio` the estimate so far, or NaN. */
double pace_blocks_needed(double within, double between, double ratio, double threshold,
                          double max_regression);
/* The calls in a round that has to hold several slow ones, which come `period` calls apart. `needed` is how
 * many times more precise than so far it should be, in variance. */
double pace_calls_for_totals(const PaceLimits *limits, double call_ns, double period, double needed);
/* Blocks for each variant, given the length of the slowest variant's, with its resets. One, or an even
 * number. */
int pace_block_count(const PaceLimits *limits, double block_ns, double needed);

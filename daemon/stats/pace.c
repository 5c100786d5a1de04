#include "daemon/stats/pace.h"

#include <math.h>

enum { TICKS_PER_BLOCK = 1000, CALLS_PER_BLOCK = 10, LEAST_BLOCKS = 6, LEAST_LUMPS = 2, USUAL_LUMPS = 4 };

/* Beyond this, a case's time is better spent on another round, which is the unit of replication. */
static const double most_per_round_ns = 250e6;
/* A call this long hides what a switch of process does to the caches. */
static const double switch_is_negligible_ns = 20e6;
/* A change with this much room is large. Where the rounds are steady, so short a one shows it. */
static const double wide_room = 0.15, brief_round_ns = 4e6;
/* A reset this long does to the caches what a switch does. The resets of a block should take little longer.
 */
static const double dear_reset_ns = 1e6, resets_per_block_ns = 10e6;

double pace_room(double log_ratio, double threshold, double max_regression)
{
    return fmin(fmax(fabs(log_ratio) - log1p(threshold), 0), fabs(log_ratio - log(max_regression)));
}

bool pace_is_wide(Margin margin)
{
    return margin.room >= wide_room && margin.doubt < margin.room / 4;
}

void pace_shorten(PaceLimits *limits, Margin margin)
{
    if (margin.room < wide_room)
        return;
    /* The first look settles a case whose rounds stray by up to a fifth of its room. */
    double needed_ns =
        fmax(brief_round_ns * fmax(pow(6 * margin.doubt / margin.room, 2), 1), limits->overhead_ns / 4);
    limits->is_brief = needed_ns < limits->allowance_ns;
    limits->allowance_ns = fmin(limits->allowance_ns, needed_ns);
}

static double allowance_ns(const PaceLimits *limits)
{
    return fmin(limits->allowance_ns, fmax(most_per_round_ns, limits->overhead_ns / 4));
}

double pace_min_block_ns(double tick_ns)
{
    return fmax(TICKS_PER_BLOCK * tick_ns, 50e3);
}

/* Fewer calls than the clock would like, down to a tenth of them. */
static int64_t calls_between_resets(const PaceLimits *limits, double call_ns)
{
    double wanted = fmax(resets_per_block_ns / limits->reset_ns,
                         ceil(TICKS_PER_BLOCK / 10.0 * limits->tick_ns / call_ns));
    return (int64_t)fmax(fmin(wanted, allowance_ns(limits) / 2 / (call_ns + limits->reset_ns)), 1);
}

Block pace_block(const PaceLimits *limits, double call_ns)
{
    if (limits->whole_process)
        return (Block){ 0, 1 };
    call_ns = fmax(call_ns, 0.1);
    if (limits->least_block_ns > 0) {
        /* The GPU's clocks need a while to follow a change of load. */
        double calls = ceil(limits->least_block_ns / call_ns);
        return (Block){ .dropped = (int64_t)ceil(calls / 4), .calls = (int64_t)calls };
    }
    Block block = { .dropped = call_ns < switch_is_negligible_ns && limits->reset_ns < dear_reset_ns };
    double for_clock = ceil(pace_min_block_ns(limits->tick_ns) / call_ns);
    double fewest_blocks = limits->is_brief ? LEAST_BLOCKS : 2;
    double affordable = floor(allowance_ns(limits) / fewest_blocks / call_ns) - (double)block.dropped;
    /* With a whole number of tens, one slow call in ten weighs the same in every block. */
    if (for_clock > CALLS_PER_BLOCK)
        block.calls = (int64_t)ceil(for_clock / CALLS_PER_BLOCK) * CALLS_PER_BLOCK;
    else
        block.calls = (int64_t)fmax(for_clock, fmin(affordable, CALLS_PER_BLOCK));
    if ((double)block.calls * limits->reset_ns > resets_per_block_ns)
        block.calls = MIN(block.calls, calls_between_resets(limits, call_ns));
    return block;
}

double pace_blocks_needed(double within, double between, double ratio, double threshold,
                          double max_regression)
{
    /* Rounds this precise settle a case by the 24th, which takes fewer calls than settling it by the 12th. */
    double change = isnan(ratio) ? 0 : fabs(log(ratio)), to_gate = fabs(log(ratio / max_regression));
    double precision = fmax(0.7 * threshold, fmin(change, to_gate) / 4);
    /* What differs from process to process is not helped by more blocks. */
    return pow(within / fmax(fmax(precision, 0.7 * between), 1e-6), 2);
}

double pace_calls_for_totals(const PaceLimits *limits, double call_ns, double period, double needed)
{
    double wanted = USUAL_LUMPS * fmax(needed, 1) * period;
    return fmax(fmin(wanted, allowance_ns(limits) / (call_ns + limits->reset_ns)), LEAST_LUMPS * period);
}

int pace_block_count(const PaceLimits *limits, double block_ns, double needed)
{
    /* Where starting a round is dear, more blocks are nearly free. */
    double wanted =
        fmin(fmax(fmax(LEAST_BLOCKS, needed + 1), limits->overhead_ns / 2 / block_ns), PACE_MAX_BLOCKS);
    int blocks = (int)fmin(wanted, allowance_ns(limits) / block_ns);
    return blocks < 2 ? 1 : blocks - blocks % 2;
}

/* A turn: one run of a suite on one variant, alone on the device. */
#pragma once

#include "daemon/runner/harness/suite.h"
#include "daemon/runner/process/affinity.h"
#include "daemon/runner/watch/watch.h"
#include "daemon/runner/workloads/launch.h"

typedef struct {
    const Suite *suite;
    const PlacedVariant *placed;
    const Purpose *purpose;
    uint32_t round; /* from 1; 0 for a pass, which is not timed */
    Watch *watch;

    /* The rest may be left out. */
    const char *script;     /* to run in place of the variant's command */
    const char *open_cases; /* the path for $MATRIX_OPEN_CASES */
    const char *printed;    /* a file that takes its standard output, while its errors go to the job's log */
    bool is_quiet;          /* or, with this, to turn_log_path() */
    const Affinity *affinity; /* whose chosen CPU it is kept to */
    int64_t limit_ns;         /* after which it counts as hung; by default the suite's earlier runs decide */
} Turn;

/* Of all of a turn's processes. */
typedef struct {
    int64_t took_ns, cpu_ns;
    int64_t waits;       /* how often one gave up its CPU of its own accord */
    int64_t preemptions; /* and how often it was made to */
    bool has_threads;    /* looked for only in the first run of a case */
    bool hung;
} TurnUsage;

/* Runs the harness, and again while the GPU is disturbed. A crash, a hang or an exit status other than 0 is a
 * CASE_ERROR. Nothing that it started is left running. */
bool turn_take(const Turn *turn, TurnUsage *usage, GError **error);
/* $MATRIX_OUTPUT, which is the same for every turn, in a folder that each turn finds empty. */
char *turn_output_path(const Attempt *attempt);
/* Copies to the job's log what the latest turn printed, unless it went there in the first place. */
void turn_show_log(const Turn *turn);
/* Where a turn's output went, unless that was to the job's log or to `printed`. */
char *turn_log_path(const Attempt *attempt);
/* Fills `order` with the variants' positions. It follows from the job's seed and `salt`, and an odd round
 * reverses that of the round before, so that a steady drift favours no variant. */
void turn_order(const Attempt *attempt, guint salt, uint32_t round, guint *order);

/* The variants that take part in one round of one case, and a block of calls on one of them. */
#pragma once

#include "daemon/runner/passes/costs/peak.h"
#include "daemon/runner/passes/timing/samples.h"
#include "daemon/runner/passes/timing/worker_set.h"

typedef struct {
    uint32_t number; /* from 1 */
    PaceLimits limits;
    bool recheck;   /* compare the outcome after timing with the one from verifying */
    bool traced;    /* the workers are tracing, and the round gives device_ns alone */
    bool rehearsal; /* nothing is kept */
} RoundPlan;

/* What the calls of a round used besides time. */
typedef struct {
    size_t blocks;                  /* that were metered */
    double cpu_ns[PACE_MAX_BLOCKS]; /* per call */
    double peak_bytes;              /* of a command */
    double others_ns;               /* of other threads and children: before the blocks, and then in them */
    double held_bytes;              /* before the blocks */
    Peak peak;
    struct {
        int64_t at_ns;
        double peak_bytes, others_ns;
    } warm; /* in the first round, as the warm-up ended */
} Meters;

typedef struct {
    VariantResult *result;
    Worker *worker;
    Samples samples;
    Meters meters;
} Participant;

typedef struct {
    WorkerSet *worker_set;
    CaseResult *case_result;
    const RoundPlan *plan;
    PaceLimits limits;        /* the plan's, as they applied to this case when the round began */
    GPtrArray *participants;  /* in random order */
    Participant *baseline;    /* NULL if the variants alternate whole rounds and it is another's turn */
    bool is_first;            /* its workers have served no other case */
    int blocks;               /* 0 until the variants have warmed up */
    VariantResult *addressed; /* whose reply was last awaited, and so whom an error is about */
} CaseRound;

bool participant_is_command(const Participant *participant);
/* Makes it the one that is addressed, and returns how long to wait for its reply to that many calls. */
int64_t participant_limit_ns(CaseRound *round, Participant *participant, int64_t calls);
/* These give a block's total for each TimeMetric, or NaN. The first is for one that has been asked for. */
bool participant_receive_block(CaseRound *round, Participant *participant, Block block, double *total_ns,
                               Used *used, GError **error);
bool participant_run_block(CaseRound *round, Participant *participant, Block block, double *total_ns,
                           GError **error);
/* The same, which also adds the block to its meters. */
bool participant_meter_block(CaseRound *round, Participant *participant, Block block, double *total_ns,
                             GError **error);

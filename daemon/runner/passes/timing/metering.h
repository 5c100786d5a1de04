/* What a round shows of a case's other costs, at next to no expense: its CPU time, whether its memory grows,
 * and for the round's first case its first call and peak. */
#pragma once

#include "daemon/runner/passes/timing/participant.h"

/* Moves to the front the first of the shuffled cases that have led least often. */
void metering_choose_leader(GPtrArray *cases);
/* Whether the case leads the round, and its first call there is as good as one in a process of its own. */
bool metering_wants_first_call(const CaseRound *round);
/* For such a case, once it is open. */
bool metering_first_call(CaseRound *round, GError **error);
/* For every case. */
bool metering_before_opening(CaseRound *round, GError **error);
void metering_note_warm_up(const CaseRound *round, const Participant *participant, int64_t calls,
                           double total_ns);
bool metering_after_warm_up(CaseRound *round, GError **error);

/* Whether the workers are to read their CPU clocks around that block. */
bool metering_covers(const CaseRound *round, int block);
/* Before the blocks, and after. */
bool metering_begin(CaseRound *round, GError **error);
bool metering_end(CaseRound *round, GError **error);
/* Adds the round's samples to the participant's result. */
void metering_keep(const CaseRound *round, const Participant *participant);

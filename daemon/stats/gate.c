#include "daemon/stats/gate.h"

#include "schema/util/text.h"

static const struct {
    Gate gate;
    const char *noun, *reason;
    bool names_limit;
} causes[] = {
    [CAUSE_CHECK] = { GATE_FAIL, "variant", "failed the check", false },
    [CAUSE_PARITY] = { GATE_FAIL, "case", "failed parity", false },
    [CAUSE_ERROR] = { GATE_FAIL, "case", "ended in an error", false },
    [CAUSE_REGRESSION] = { GATE_FAIL, "case", "slowed past the limit of", true },
    [CAUSE_BASELINE_ERROR] = { GATE_INCOMPLETE, "case", "ended in an error on the baseline or the reference",
                               false },
    [CAUSE_COUNTER] = { GATE_FAIL, "case", "raised a counter past gate.max_increase", false },
    [CAUSE_UNCOUNTED] = { GATE_INCOMPLETE, "case", "had a partial trace, or lacked a gated counter", false },
    [CAUSE_UNSURE] = { GATE_INCOMPLETE, "case", "may have slowed past the limit of", true },
    [CAUSE_UNMEASURED] = { GATE_INCOMPLETE, "case", "ran, but gave no value to compare", false },
    [CAUSE_ABSENT] = { GATE_INCOMPLETE, "case",
                       "did not run on every side, which gate.require_complete forbids", false },
    [CAUSE_UNSTEADY] = { GATE_INCOMPLETE, "case",
                         "could not be checked, since the reference differs from itself", false },
    [CAUSE_NONE] = { GATE_PASS, NULL, NULL, false },
};

static GateCause cause_of(const Spec *spec, const GateRow *row)
{
    /* The baseline can only be shown wrong by something else: expected values, or a reference that ran. */
    bool reference_ran = row->reference_parity == PARITY_PASSED || row->reference_parity == PARITY_UNCHECKED;
    bool excused =
        row->baseline_parity == PARITY_FAILED || (row->baseline_parity == PARITY_ERROR && reference_ran);
    if (row->parity == PARITY_FAILED && !excused)
        return CAUSE_PARITY;
    if (row->parity == PARITY_ERROR && !excused)
        return CAUSE_ERROR;
    if (row->speed == GATE_FAIL)
        return CAUSE_REGRESSION;
    if (row->counters == GATE_FAIL)
        return CAUSE_COUNTER;
    if (row->baseline_parity == PARITY_ERROR || row->reference_parity == PARITY_ERROR)
        return CAUSE_BASELINE_ERROR;
    if (row->in_doubt)
        return CAUSE_UNSTEADY;
    if (row->counters == GATE_INCOMPLETE)
        return CAUSE_UNCOUNTED;
    if (row->speed == GATE_INCOMPLETE && !spec->gate.unsure_passes)
        return CAUSE_UNSURE;
    if ((row->lacks_figure && !row->baseline_lacks_figure) ||
        ((row->lacks_figure || row->baseline_lacks_figure) && spec->gate.require_complete))
        return CAUSE_UNMEASURED;
    if ((row->parity == PARITY_MISSING || row->parity == PARITY_SKIPPED) && spec->gate.require_complete)
        return CAUSE_ABSENT;
    return CAUSE_NONE;
}

Gate gate_of_row(const Spec *spec, const GateRow *row)
{
    return causes[cause_of(spec, row)].gate;
}

void gate_add_row(GateTally *tally, const Spec *spec, const GateRow *row)
{
    tally->causes[cause_of(spec, row)]++;
    tally->evidence += row->timed || row->parity == PARITY_PASSED || row->parity == PARITY_FAILED;
}

void gate_add_check(GateTally *tally, bool passed)
{
    tally->causes[passed ? CAUSE_NONE : CAUSE_CHECK]++;
    tally->evidence++;
}

Gate gate_decide(const GateTally *tally, const Spec *spec, json_t *reasons)
{
    Gate gate = GATE_PASS;
    for (int cause = 0; cause < CAUSE_NONE; cause++) {
        size_t count = tally->causes[cause];
        if (count == 0)
            continue;
        gate = MAX(gate, causes[cause].gate);
        g_autofree char *limit =
            causes[cause].names_limit ? g_strdup_printf(" %.4g×", spec->gate.max_regression) : NULL;
        json_append_printf(reasons, "%zu %s%s %s%s", count, causes[cause].noun, plural((int64_t)count),
                           causes[cause].reason, limit ? limit : "");
    }
    if (gate == GATE_PASS && tally->evidence == 0) {
        json_append_printf(reasons, "nothing was checked or timed");
        gate = GATE_INCOMPLETE;
    }
    return gate;
}

json_t *gate_describe_share(const GateTally *tally)
{
    json_t *counts = json_array();
    for (int cause = 0; cause < CAUSE_NONE; cause++)
        json_array_append_new(counts, json_integer((json_int_t)tally->causes[cause]));
    return json_pack("{so sI}", "causes", counts, "evidence", (json_int_t)tally->evidence);
}

void gate_add_share(GateTally *tally, const json_t *share)
{
    for (int cause = 0; cause < CAUSE_NONE; cause++) {
        size_t count =
            (size_t)json_integer_value(json_array_get(json_object_get(share, "causes"), (size_t)cause));
        /* Every shard runs the same checks. */
        tally->causes[cause] =
            cause == CAUSE_CHECK ? MAX(tally->causes[cause], count) : tally->causes[cause] + count;
    }
    tally->evidence += (size_t)json_get_int(share, "evidence");
}

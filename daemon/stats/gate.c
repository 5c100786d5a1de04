#include "daemon/stats/gate.h"

#include <math.h>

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
                       "did not run on every variant, which gate.require_complete forbids", false },
    [CAUSE_UNSTEADY] = { GATE_INCOMPLETE, "case",
                         "could not be checked, since the reference differs from itself", false },
    [CAUSE_LOST] = { GATE_INCOMPLETE, "case", "ran on the baseline, but not on the candidate", false },
    [CAUSE_BROKEN] = { GATE_INCOMPLETE, "case", "failed on both variants", false },
    [CAUSE_KNOWN_WRONG] = { GATE_PASS, "case", "gave the same wrong answer as the baseline", false },
    [CAUSE_FIXED] = { GATE_PASS, "case", "failed on the baseline, and passed on the candidate", false },
    [CAUSE_LET_GO] = { GATE_PASS, "case", "ran on the baseline alone, which gate.lost allows", false },
    [CAUSE_ACCEPTED] = { GATE_PASS, "accepted case", "would not have passed", false },
    [CAUSE_SPEED_ALONE] = { GATE_PASS, "case", "had unchecked results, so the gate judged speed alone there",
                            false },
    [CAUSE_UNCOMPARED] = { GATE_PASS, "case", "had unchecked results, and no speed to compare", false },
    [CAUSE_BROKEN_CHECK] = { GATE_INCOMPLETE, "variant", "failed the check, as the baseline does", false },
    [CAUSE_UNDIRECTED] = { GATE_INCOMPLETE, "case", "fell, and nothing says whether lower is better", false },
    [CAUSE_UNCONFIRMED] = { GATE_INCOMPLETE, "case", "gained only when a call was repeated, or left unread",
                            false },
    [CAUSE_THROTTLED] = { GATE_INCOMPLETE, "round", "had to be kept though the GPU was throttled", false },
    [CAUSE_KERNEL] = { GATE_FAIL, "kernel", "grew past gate.max_increase", false },
    [CAUSE_KERNEL_UNREAD] = { GATE_INCOMPLETE, "variant", "had no figure for a limit on kernels", false },
    [CAUSE_COST] = { GATE_FAIL, "case", "went past gate.max_ratio", false },
    [CAUSE_COST_UNSURE] = { GATE_INCOMPLETE, "case", "may have gone past gate.max_ratio", false },
    [CAUSE_COST_UNMEASURED] = { GATE_INCOMPLETE, "case", "lacked a metric that gate.max_ratio limits",
                                false },
    [CAUSE_REPLACED] = { GATE_INCOMPLETE, "case", "would have compared the candidate's suite with itself",
                         false },
    [CAUSE_OWN_REGRESSION] = { GATE_FAIL, "case", "slowed past the limit of", true },
    [CAUSE_OWN_UNSURE] = { GATE_INCOMPLETE, "case", "may have slowed past the limit of", true },
    [CAUSE_NONE] = { GATE_PASS, NULL, NULL, false },
};

static bool is_lost(const GateRow *row)
{
    return parity_is_absent(row->parity) && !parity_is_absent(row->baseline_parity);
}

/* Of a row that failed parity or erred: whether that is the candidate's doing. */
static GateCause cause_of_fault(const GateRow *row)
{
    if (row->parity == PARITY_ERROR)
        return row->baseline_parity == PARITY_ERROR ? CAUSE_BROKEN : CAUSE_ERROR;
    if (row->baseline_parity != PARITY_FAILED || row->answer == ANSWER_OTHER)
        return CAUSE_PARITY;
    if (row->answer == ANSWER_UNKNOWN)
        return CAUSE_BROKEN;
    return row->reference_parity == PARITY_ERROR ? CAUSE_BASELINE_ERROR : CAUSE_KNOWN_WRONG;
}

/* Of a row whose speed is not settled. */
static GateCause cause_of_doubt(const GateRow *row)
{
    if (row->unconfirmed)
        return CAUSE_UNCONFIRMED;
    return row->own_limit ? CAUSE_OWN_UNSURE : CAUSE_UNSURE;
}

static GateCause plain_cause_of(const Spec *spec, const GateRow *row)
{
    if (row->parity == PARITY_FAILED || row->parity == PARITY_ERROR)
        return cause_of_fault(row);
    if (row->speed == GATE_FAIL)
        return row->own_limit ? CAUSE_OWN_REGRESSION : CAUSE_REGRESSION;
    if (row->counters == GATE_FAIL)
        return CAUSE_COUNTER;
    if (row->costs == GATE_FAIL)
        return CAUSE_COST;
    if (row->baseline_parity == PARITY_ERROR || row->reference_parity == PARITY_ERROR)
        return CAUSE_BASELINE_ERROR;
    if (is_lost(row) && !spec->gate.lost_passes)
        return CAUSE_LOST;
    if (row->in_doubt)
        return row->is_replaced ? CAUSE_REPLACED : CAUSE_UNSTEADY;
    if (row->undirected)
        return CAUSE_UNDIRECTED;
    if (row->counters == GATE_INCOMPLETE)
        return CAUSE_UNCOUNTED;
    if (row->lacks_cost)
        return CAUSE_COST_UNMEASURED;
    if (row->speed == GATE_INCOMPLETE && !spec->gate.unsure_passes)
        return cause_of_doubt(row);
    if (row->costs == GATE_INCOMPLETE && !spec->gate.unsure_passes)
        return CAUSE_COST_UNSURE;
    if ((row->lacks_figure && !row->baseline_lacks_figure) ||
        ((row->lacks_figure || row->baseline_lacks_figure) && spec->gate.require_complete))
        return CAUSE_UNMEASURED;
    if ((parity_is_absent(row->parity) || (parity_is_absent(row->baseline_parity) && !row->alone)) &&
        spec->gate.require_complete)
        return CAUSE_ABSENT;
    return is_lost(row) ? CAUSE_LET_GO : CAUSE_NONE;
}

static GateCause cause_of(const Spec *spec, const GateRow *row)
{
    GateCause cause = plain_cause_of(spec, row);
    return row->accepted && causes[cause].gate != GATE_PASS ? CAUSE_ACCEPTED : cause;
}

bool gate_accepts(const GPtrArray *globs, CaseNames names)
{
    EACH(const char, glob, globs)
        if (limits_glob_matches(glob, names))
            return true;
    return false;
}

bool gate_is_undirected(double max_regression, const Estimate *estimate)
{
    return estimate->rounds && estimate->ratio < 1 / max_regression;
}

Gate gate_of_row(const Spec *spec, const GateRow *row)
{
    return causes[cause_of(spec, row)].gate;
}

static void widen(LimitRange *range, double limit)
{
    if (limit > 0)
        *range =
            (LimitRange){ range->lowest ? fmin(range->lowest, limit) : limit, fmax(range->highest, limit) };
}

void gate_add_row(GateTally *tally, const Spec *spec, const GateRow *row)
{
    GateCause cause = cause_of(spec, row);
    tally->causes[cause]++;
    if (cause == CAUSE_OWN_REGRESSION || cause == CAUSE_OWN_UNSURE)
        widen(cause == CAUSE_OWN_UNSURE ? &tally->neared : &tally->passed, row->own_limit);
    if (row->parity == PARITY_PASSED && row->baseline_parity == PARITY_FAILED)
        tally->causes[CAUSE_FIXED]++;
    /* A case that the baseline skips is shown, and counted, as skipped. */
    if (row->parity == PARITY_UNCHECKED && row->baseline_parity != PARITY_SKIPPED &&
        (cause == CAUSE_NONE || cause == CAUSE_UNSURE || cause == CAUSE_OWN_UNSURE))
        tally->causes[row->timed && !row->alone ? CAUSE_SPEED_ALONE : CAUSE_UNCOMPARED]++;
    if (row->timed || row->parity == PARITY_PASSED || row->parity == PARITY_FAILED || cause == CAUSE_ACCEPTED)
        tally->evidence++;
}

void gate_add_check(GateTally *tally, bool passed, bool failed_on_baseline)
{
    if (!passed)
        tally->causes[failed_on_baseline ? CAUSE_BROKEN_CHECK : CAUSE_CHECK]++;
    tally->evidence++;
}

void gate_add_throttled(GateTally *tally, const Spec *spec, size_t rounds)
{
    if (!spec->gate.unsure_passes)
        tally->causes[CAUSE_THROTTLED] += rounds;
}

static char *describe_limit(const GateTally *tally, const Spec *spec, GateCause cause)
{
    if (cause != CAUSE_OWN_REGRESSION && cause != CAUSE_OWN_UNSURE)
        return g_strdup_printf(" %.4g×", spec->gate.max_regression);
    LimitRange range = cause == CAUSE_OWN_UNSURE ? tally->neared : tally->passed;
    if (range.lowest == range.highest)
        return g_strdup_printf(" %.4g× in gate.cases", range.lowest);
    return g_strdup_printf(" %.4g× to %.4g× in gate.cases", range.lowest, range.highest);
}

/* Whether a case that has `own` limits, or NULL for the gate's, would be held to less with the entry. */
static bool is_stricter(const CaseLimits *entry, const CaseLimits *own, const Spec *spec)
{
    EACH(const CounterLimit, each, entry->max_increase) {
        const json_t *usual = json_object_get(spec->gate.max_increase, each->metric);
        if (each->limit < limits_increase(own, each->metric, usual ? json_number_value(usual) : INFINITY))
            return true;
    }
    EACH(const CounterLimit, each, entry->max_ratio) {
        const json_t *usual = json_object_get(spec->gate.max_ratio, each->metric);
        if (each->limit < limits_ratio(own, each->metric, usual ? json_number_value(usual) : INFINITY))
            return true;
    }
    return entry->max_regression < limits_regression(own, spec->gate.max_regression);
}

/* A misspelt glob may have left a case with a looser limit than was meant. */
static bool lacks_stricter_limit(const GateTally *tally, const Spec *spec)
{
    if (!spec->gate.cases || spec->gate.is_partial)
        return false;
    EACH(const CaseLimits, entry, spec->gate.cases) {
        if (tally->matched[entry_index])
            continue;
        if (is_stricter(entry, NULL, spec))
            return true;
        EACH(const CaseLimits, other, spec->gate.cases)
            if (tally->matched[other_index] && is_stricter(entry, other, spec))
                return true;
    }
    return false;
}

static void add_unmatched(GPtrArray *reasons, const GateTally *tally, const Spec *spec)
{
    enum { MOST_NAMED = 5 };
    if (!spec->gate.cases || spec->gate.is_partial)
        return;
    g_autoptr(GPtrArray) named = texts_new();
    guint count = 0;
    EACH(const CaseLimits, entry, spec->gate.cases)
        if (!tally->matched[entry_index] && ++count <= MOST_NAMED)
            texts_printf(named, "\"%s\"", entry->glob);
    if (count > MOST_NAMED)
        texts_printf(named, "and %u more", count - MOST_NAMED);
    g_autofree char *globs = texts_join(named, ", ");
    if (count)
        texts_printf(reasons, "no case matches %s in gate.cases", globs);
}

static void add_reasons(GPtrArray *reasons, const GateTally *tally, const Spec *spec, Gate gate)
{
    for (int cause = 0; cause < CAUSE_NONE; cause++) {
        size_t count = tally->causes[cause];
        if (count == 0 || causes[cause].gate != gate)
            continue;
        g_autofree char *limit =
            causes[cause].names_limit ? describe_limit(tally, spec, (GateCause)cause) : NULL;
        texts_printf(reasons, "%zu %s%s %s%s", count, causes[cause].noun, plural((int64_t)count),
                     causes[cause].reason, limit ? limit : "");
    }
}

Gate gate_of_tally(const GateTally *tally, const Spec *spec, GPtrArray *reasons)
{
    Gate gate = GATE_PASS;
    for (int cause = 0; cause < CAUSE_NONE; cause++)
        if (tally->causes[cause])
            gate = MAX(gate, causes[cause].gate);
    if (gate == GATE_PASS && tally->evidence == 0) {
        texts_printf(reasons, "nothing was checked or timed");
        return GATE_INCOMPLETE;
    }
    add_reasons(reasons, tally, spec, GATE_FAIL);
    add_reasons(reasons, tally, spec, GATE_INCOMPLETE);
    add_reasons(reasons, tally, spec, GATE_PASS);
    add_unmatched(reasons, tally, spec);
    return gate == GATE_PASS && lacks_stricter_limit(tally, spec) ? GATE_INCOMPLETE : gate;
}

GateShare *gate_share_of(const GateTally *tally)
{
    GateShare *share = gate_share_new();
    for (int cause = 0; cause < CAUSE_NONE; cause++)
        g_array_append_vals(share->causes, &(int64_t){ (int64_t)tally->causes[cause] }, 1);
    share->evidence = (int64_t)tally->evidence;
    share->lowest_passed = tally->passed.lowest;
    share->highest_passed = tally->passed.highest;
    share->lowest_neared = tally->neared.lowest;
    share->highest_neared = tally->neared.highest;
    for (int64_t entry = 0; entry < SPEC_MAX_GLOBS; entry++)
        if (tally->matched[entry])
            g_array_append_val(share->matched, entry);
    return share;
}

void gate_add_shard(GateTally *tally, const GateShare *share)
{
    for (guint cause = 0; cause < MIN(share->causes->len, CAUSE_NONE); cause++) {
        size_t count = (size_t)g_array_index(share->causes, int64_t, cause);
        /* Every shard runs the same checks. */
        bool is_check = cause == CAUSE_CHECK || cause == CAUSE_BROKEN_CHECK;
        tally->causes[cause] = is_check ? MAX(tally->causes[cause], count) : tally->causes[cause] + count;
    }
    tally->evidence += (size_t)share->evidence;
    widen(&tally->passed, share->lowest_passed);
    widen(&tally->passed, share->highest_passed);
    widen(&tally->neared, share->lowest_neared);
    widen(&tally->neared, share->highest_neared);
    for (guint i = 0; i < share->matched->len; i++) {
        int64_t entry = g_array_index(share->matched, int64_t, i);
        if (entry >= 0 && entry < SPEC_MAX_GLOBS)
            tally->matched[entry] = true;
    }
}

/* An input may be only a part of what a call changes, like a heap whose size is kept beside it. So inputs are
 * put back only if the baseline's second call then does to them just what its first did. A candidate that
 * does not, perhaps because it remembers having sorted them, cannot be timed on the same work. */
#include "daemon/runner/passes/verify/restore.h"

static bool try_leg(Run *run, Trial *trial, Leg *leg, Worker **worker, GError **error)
{
    if (!trial_revive_worker(run, leg->side, worker, error))
        return false;
    g_autofree char *path = g_build_filename(run->scratch_dir, "rerun", NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) remarks = trial_call(trial, *worker, 2, path, NULL, &problem);
    if (!remarks && problem->domain != CASE_ERROR) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    if (remarks && !json_get_text(remarks, "unrepeatable"))
        return true;
    if (leg == trial_baseline(trial))
        g_clear_pointer(&trial->conduct.restored, g_free);
    else
        leg->untimed =
            g_strdup_printf("%s does not repeat its work once its input is put back: use MX_INOUT or reset=",
                            leg->side->variant->name);
    return true;
}

static bool is_timeable(const Leg *leg)
{
    return leg_is_sound(leg) && !leg->untimed;
}

static bool try_side(Run *run, const GPtrArray *trials, guint position, GError **error)
{
    g_autoptr(Worker) worker = NULL;
    EACH(Trial, trial, trials) {
        Leg *leg = &trial->legs[position];
        if (trial->conduct.restored && is_timeable(leg) && !try_leg(run, trial, leg, &worker, error))
            return false;
    }
    return true;
}

/* The variants may keep the same data in different types. */
static char *list_changed_inputs(const Trial *trial)
{
    GString *inputs = g_string_new(NULL);
    for (const Leg *leg = trial->legs; leg < trial->legs + trial->run->sides->len; leg++)
        if (leg->conduct.changed_inputs)
            g_string_append(inputs, leg->conduct.changed_inputs);
    return g_string_free(inputs, false);
}

bool restore_decide(Run *run, const GPtrArray *trials, GError **error)
{
    EACH(Trial, trial, trials)
        if (is_timeable(trial_baseline(trial)) && trial_baseline(trial)->conduct.changed_inputs)
            trial->conduct.restored = list_changed_inputs(trial);
    if (!try_side(run, trials, run->spec->baseline, error))
        return false;
    EACH(const Side, side, run->sides)
        if (side->position != run->spec->baseline && !try_side(run, trials, side->position, error))
            return false;
    EACH(Trial, trial, trials)
        if (trial->conduct.restored)
            trial_note(trial, "the call changes its input (%.*s), so that is put back before each one",
                       (int)strcspn(trial->conduct.restored, "\n"), trial->conduct.restored);
    return true;
}

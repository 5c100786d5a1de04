#include "daemon/runner/harness/catalog.h"

#include "schema/spec/globs.h"
#include "schema/util/text.h"

static Case *case_of(const char *name, const json_t *reading)
{
    Case *id = case_new(json_get_text(reading, "benchmark"));
    const char *axis;
    json_t *value;
    json_object_foreach(json_object_get(reading, "axes"), axis, value)
        case_add_value(id, axis, json_string_value(value), false);
    g_free(id->name);
    id->name = g_strdup(name);
    return id;
}

static void set_leg(Leg *leg, const Suite *suite, const json_t *reading)
{
    const char *metric = suite->run->spec->measure.figure,
               *problem = suite->sides[leg->side->position].problem;
    leg->listed = reading != NULL;
    if (problem)
        leg_set(leg, PARITY_ERROR, problem);
    if (!reading)
        return;
    leg_set(leg, (Parity)text_index(json_get_text(reading, "parity"), parity_names),
            json_get_text(reading, "detail"));
    const json_t *value = json_object_get(json_object_get(reading, "figures"), metric);
    const char *variant = leg->side->variant->name;
    if (json_is_string(value))
        leg->untimed = g_strdup_printf("%s has no %s: %s", variant, metric, json_string_value(value));
    else if (!value)
        leg->untimed = g_strdup_printf("%s has no %s", variant, metric);
    else if (json_number_value(value) <= 0)
        leg->untimed = g_strdup_printf("%s has a %s of %g, which gives no ratio", variant, metric,
                                       json_number_value(value));
}

static Trial *add_trial(GPtrArray *trials, const Suite *suite, Case *id)
{
    Trial *trial = trial_new(suite->run, id);
    trial->position = trials->len * suite->run->shards + suite->run->shard;
    trial->target = suite->has_target ? g_strdup(suite->id->benchmark) : NULL;
    g_ptr_array_add(trials, trial);
    return trial;
}

static void add_case(GPtrArray *trials, Suite *suite, Case *id)
{
    const Spec *spec = suite->run->spec;
    Trial *trial = add_trial(trials, suite, id);
    g_ptr_array_add(suite->trials, trial);
    for (guint i = 0; i < suite->run->sides->len; i++)
        set_leg(&trial->legs[i], suite, json_object_get(suite->sides[i].readings, id->name));
    const json_t *reading = json_object_get(suite->sides[spec->baseline].readings, id->name);
    trial->shares_runs = suite->reported > 1;
    const char *better = spec->measure.better ? spec->measure.better : json_get_text(reading, "better");
    trial->higher_is_better = streq(better, "higher");
    trial->lacks_direction =
        !better && json_object_get(json_object_get(reading, "figures"), spec->measure.figure);
    if (trial->lacks_direction)
        run_note(suite->run,
                 "Nothing says which way %s improves, so only a rise can be judged: set measure.better.",
                 spec->measure.figure);
}

static void add_stand_in(GPtrArray *trials, const Suite *suite)
{
    Case *id = case_new(suite->id->benchmark);
    for (guint i = 0; i < suite->id->values->len; i++) {
        const CaseValue *value = &g_array_index(suite->id->values, CaseValue, i);
        case_add_value(id, value->axis, value->text, value->is_integer);
    }
    Trial *trial = add_trial(trials, suite, id);
    for (guint i = 0; i < suite->run->sides->len; i++) {
        const SuiteSide *side = &suite->sides[i];
        if (side->present)
            leg_set(&trial->legs[i], side->problem ? PARITY_ERROR : PARITY_UNCHECKED, side->problem);
    }
}

/* Every side's cases of the suite, in the order that they were first reported. */
static GPtrArray *reported_cases(const Suite *suite)
{
    g_autoptr(json_t) all = json_object();
    for (guint i = 0; i < suite->run->sides->len; i++)
        json_object_update_missing(all, suite->sides[i].readings);
    GPtrArray *ids = cases_new();
    const char *name;
    json_t *reading;
    json_object_foreach(all, name, reading)
        g_ptr_array_add(ids, case_of(name, reading));
    return ids;
}

static bool selects_whole(const Suite *suite)
{
    const GPtrArray *globs = suite->run->spec->cases;
    EACH(const char, glob, globs)
        if (suite->has_target && streq(glob, suite->id->benchmark))
            return true;
    return globs->len == 0;
}

static bool check_metric(const Run *run, const GPtrArray *suites, GError **error)
{
    const char *metric = run->spec->measure.figure, *name;
    g_autoptr(json_t) figures = json_object();
    json_t *reading;
    EACH(const Suite, suite, suites)
        for (guint i = 0; i < run->sides->len; i++)
            json_object_foreach(suite->sides[i].readings, name, reading)
                json_object_update(figures, json_object_get(reading, "figures"));
    if (json_object_size(figures) == 0 || json_object_get(figures, metric))
        return true;
    g_autofree const char **names = json_keys(figures);
    g_autofree char *message = text_unknown("figure", metric, names);
    return fail(error, ERROR_FAILED, "measure.metric: %s", message);
}

static void note_unmatched(Run *run, const GPtrArray *ids)
{
    run->unmatched = json_object();
    g_autoptr(Globs) globs = globs_new(run->spec->cases);
    EACH(const Case, id, ids)
        globs_match_case(globs, id->name, id->benchmark);
    EACH(const char, glob, run->spec->cases)
        if (!globs_has_matched(globs, glob_index))
            json_object_set_new(run->unmatched, glob, json_true());
}

GPtrArray *roster_draw_up(Run *run, const GPtrArray *suites, GError **error)
{
    g_autoptr(GPtrArray) trials = g_ptr_array_new_with_free_func((GDestroyNotify)trial_free);
    g_autoptr(GPtrArray) all = cases_new();
    g_autoptr(Globs) globs = globs_new(run->spec->cases);
    bool all_known = true;
    EACH(Suite, suite, suites) {
        g_ptr_array_extend_and_steal(all, reported_cases(suite));
        if (suite->has_target)
            g_ptr_array_add(all, case_new(suite->id->benchmark));
        if (!suite_is_viable(suite)) {
            for (guint i = 0; i < run->sides->len; i++)
                all_known = all_known && !suite->sides[i].problem;
            add_stand_in(trials, suite);
            continue;
        }
        g_autoptr(GPtrArray) ids = reported_cases(suite);
        bool whole = selects_whole(suite);
        EACH(const Case, id, ids)
            if (whole || globs_match_case(globs, id->name, id->benchmark))
                add_case(trials, suite, g_steal_pointer(&ids->pdata[id_index]));
        if (trials->len > SPEC_MAX_CASES)
            return fail_null(error, ERROR_FAILED,
                             "the harness has more cases than the limit of %d: split the job",
                             SPEC_MAX_CASES);
    }
    /* The cases of a suite that broke, or that another shard has, might have matched a glob, or have had the
     * metric. */
    if (all_known && run->shards > 1)
        note_unmatched(run, all);
    if (all_known && run->shards == 1 &&
        !(cases_select(all, run->spec->cases, error) && check_metric(run, suites, error)))
        return NULL;
    if (trials->len == 0 && run->shards == 1)
        return fail_null(error, ERROR_FAILED, "no case of the harness has the values that the axes ask for");
    return g_steal_pointer(&trials);
}

/* Reads `measure`. */
#include "schema/metrics.h"
#include "schema/spec/parts.h"
#include "schema/util/text.h"

static const char only_for_calls[] = "applies to native and Python workloads, not to a command or a harness";

static bool read_rounds(const SpecReader *reader, const Node *measure, GError **error)
{
    static const char *const keys[] = { "min", "max", NULL };
    const Node *node = node_get(measure, "rounds");
    int64_t min = 0, max = 0;
    if (node && node->kind == NODE_SCALAR) {
        if (!field_int(&reader->fields, measure, "rounds", 1, SPEC_MAX_ROUNDS, &max, error))
            return false;
        min = max;
    } else if (!node_check_map(node, keys, error) ||
               !field_int(&reader->fields, node, "min", 1, SPEC_MAX_ROUNDS, &min, error) ||
               !field_int(&reader->fields, node, "max", 1, SPEC_MAX_ROUNDS, &max, error)) {
        return false;
    }
    if (node && max && min > max)
        return node_fail(node, error, "min is greater than max: lower min, or raise max");
    if (reader->submission->rounds != NO_INT) {
        max = reader->submission->rounds;
        if (max < 1 || max > SPEC_MAX_ROUNDS)
            return fail(error, ERROR_INPUT, "--rounds: expected a whole number from 1 to %d",
                        SPEC_MAX_ROUNDS);
    }
    min = min ? min : 6;
    max = max ? max : SPEC_MAX_ROUNDS; /* which leaves it to the budget */
    reader->spec->measure.min_rounds = MIN(min, max);
    reader->spec->measure.max_rounds = max;
    return true;
}

static bool limits_a_counter(const Node *map)
{
    const Node *limits = node_get(map, "max_increase");
    g_autofree const char **counters = metric_names(COUNTER_METRICS);
    for (const char **name = counters; *name; name++)
        if (node_get(limits, *name))
            return true;
    return false;
}

static bool gates_a_counter(const SpecReader *reader)
{
    const Node *gate = node_get(reader->root, "gate"), *cases = node_get(gate, "cases");
    for (guint i = 0; cases && cases->kind == NODE_MAP && i < cases->items->len; i++)
        if (limits_a_counter(cases->items->pdata[i]))
            return true;
    return limits_a_counter(gate);
}

static bool read_gpu_options(const SpecReader *reader, const Node *map, GError **error)
{
    static const char *const streams[] = { "own", "default", NULL };
    Spec *spec = reader->spec;
    int stream = 0;
    spec->measure.trace = gates_a_counter(reader) || !streq(spec->device, "cpu");
    if (!field_bool(&reader->fields, map, "trace", &spec->measure.trace, error) ||
        !field_bool(&reader->fields, map, "flush_l2", &spec->measure.flush_l2, error) ||
        !field_choice(&reader->fields, map, "stream", streams, &stream, error) ||
        !field_text(&reader->fields, map, "trace_range", &spec->measure.trace_range, error))
        return false;
    spec->measure.default_stream = stream == 1;
    bool timed_on_gpu = spec->measure.metric == TIME_EVENT || spec->measure.metric == TIME_DEVICE;
    EACH(const Variant, variant, spec->variants) {
        bool is_command = workload_is_program(&variant->workload);
        bool compared = variant_index == spec->baseline || variant_index != spec->reference;
        if (timed_on_gpu && compared && (!variant->on_gpu || is_command))
            return node_fail(node_get(map, "metric"), error,
                             "%s needs a native or Python workload on a GPU, "
                             "which variant \"%s\" is not: use completed_ns",
                             metric_table[spec->measure.metric].name, variant->name);
        if (spec->measure.flush_l2 && is_command)
            return node_fail(node_get(map, "flush_l2"), error, "%s", only_for_calls);
        if (spec->measure.default_stream && is_command)
            return node_fail(node_get(map, "stream"), error, "%s", only_for_calls);
        if (spec->measure.block_ns && is_command)
            return node_fail(node_get(map, "block"), error, "%s", only_for_calls);
        if (spec->measure.trace_range && !is_command)
            return node_fail(node_get(map, "trace_range"), error,
                             "applies to commands and harnesses: in other workloads the call is the range");
    }
    if (timed_on_gpu && !spec->measure.trace)
        return node_fail(node_get(map, "trace"), error,
                         "must be on for %s, since only a trace shows all of a call's work on the GPU",
                         metric_table[spec->measure.metric].name);
    return true;
}

/* A harness's figures are known only once it has run. */
static bool read_metric(const SpecReader *reader, const Node *map, GError **error)
{
    g_autofree const char **times = metric_names(TIME_METRICS);
    static const char *const directions[] = { "lower", "higher", NULL };
    Spec *spec = reader->spec;
    const Fields *fields = &reader->fields;
    int metric = TIME_COMPLETED, better = -1;
    spec->measure.figure = spec_is_harness(spec) ? "time_ns" : NULL;
    if (!spec->measure.figure && node_get(map, "better"))
        return node_fail(node_get(map, "better"), error,
                         "applies to a harness's figures: times are better lower");
    if (!(spec->measure.figure ? field_text(fields, map, "metric", &spec->measure.figure, error)
                               : field_choice(fields, map, "metric", times, &metric, error)) ||
        !field_choice(fields, map, "better", directions, &better, error))
        return false;
    spec->measure.metric = (TimeMetric)metric;
    spec->measure.better = better < 0 ? NULL : directions[better];
    return true;
}

static bool read_profile(const SpecReader *reader, const Node *map, GError **error)
{
    bool wanted = true;
    int scope = PROFILE_CHANGED;
    if (!field_bool(&reader->fields, map, "profile", &wanted, NULL) &&
        !field_choice(&reader->fields, map, "profile", profile_scope_names, &scope, error))
        return false;
    reader->spec->measure.profile =
        wanted && !reader->submission->verdicts_only ? (ProfileScope)scope : PROFILE_NONE;
    return true;
}

bool spec_read_measure(const SpecReader *reader, GError **error)
{
    static const char *const keys[] = { "threshold",    "budget", "rounds",  "metric",      "better",
                                        "case_timeout", "seed",   "trace",   "trace_range", "flush_l2",
                                        "stream",       "block",  "profile", NULL };
    Spec *spec = reader->spec;
    const Fields *fields = &reader->fields;
    const Node *map = node_get(reader->root, "measure");
    spec->measure.threshold = 0.02;
    spec->measure.budget_ns = 600 * SECOND_NS;
    spec->measure.seed = -1;
    if (!node_check_map(map, keys, error) || !read_rounds(reader, map, error) ||
        !field_number(fields, map, "threshold", 0, &spec->measure.threshold, error) ||
        !field_duration(fields, map, "budget", &spec->measure.budget_ns, error) ||
        !field_duration(fields, map, "case_timeout", &spec->measure.case_timeout_ns, error) ||
        !field_duration(fields, map, "block", &spec->measure.block_ns, error) ||
        !field_int(fields, map, "seed", 0, UINT32_MAX, &spec->measure.seed, error) ||
        !read_metric(reader, map, error) || !read_profile(reader, map, error) ||
        !read_gpu_options(reader, map, error))
        return false;
    if (spec->measure.threshold >= 1)
        return node_fail(node_get(map, "threshold"), error,
                         "must be below 100%%: write a percentage with its sign, as in 2%%");
    if (reader->submission->seed != NO_INT) {
        spec->measure.seed = reader->submission->seed;
        if (spec->measure.seed < 0 || spec->measure.seed > UINT32_MAX)
            return fail(error, ERROR_INPUT, "--seed: expected a whole number from 0 to %u", UINT32_MAX);
    }
    return true;
}

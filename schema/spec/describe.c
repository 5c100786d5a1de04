/* Writes a parsed spec back out, for `matrixctl validate`. */
#include "schema/case_limits.h"
#include "schema/spec/launcher.h"
#include "schema/spec/spec.h"
#include "schema/spec/template.h"

static json_t *expanded(const char *template, const json_t *variables)
{
    g_autofree char *text = template ? template_expand(template, variables, NULL) : NULL;
    return json_text(text ? text : template);
}

static json_t *describe_workload(const Workload *workload, const json_t *variables)
{
    if (workload->is_whole)
        return json_pack("{ss sb}", "run", workload->text, "whole", true);
    if (!workload->list)
        return workload_is_program(workload) ? json_text(workload->text)
                                             : expanded(workload->text, variables);
    json_t *targets = json_array();
    EACH(const GRegex, filter, workload->targets)
        json_array_append_new(targets, json_text(g_regex_get_pattern(filter)));
    return json_pack("{ss ss* ss* ss so}", "list", workload->list, "build", workload->build, "kind",
                     workload->choose, "run", workload->text, "targets", targets);
}

static json_t *describe_variant(const Spec *spec, guint position, const json_t *variables)
{
    const Variant *variant = spec->variants->pdata[position];
    json_t *env = json_object(), *value;
    const char *name;
    json_object_foreach(variant->env, name, value)
        json_object_set_new(env, name, expanded(json_string_value(value), variables));
    json_t *description = json_pack(
        "{ss ss ss* ss* ss* sb ss* so so}", "name", variant->name, "role", spec_role(spec, position),
        "source", variant->source, "ref", variant->ref, "path", variant->path, "in_place", variant->in_place,
        "build", variant->build, "python", expanded(variant->python, variables), "env", env);
    json_set_text(description, "device", variant->on_gpu ? spec->device : "cpu");
    g_autofree char *launcher = spec_describe_launcher(variant);
    if (launcher)
        json_set_text(description, "launcher", launcher);
    const Workload *workload = &variant->workload;
    if (workload->kind != WORKLOAD_NONE)
        json_object_set_new(json_ensure_object(description, "workload"), workload_kind_names[workload->kind],
                            describe_workload(workload, variables));
    return description;
}

static json_t *accepted_globs(const Spec *spec)
{
    json_t *globs = json_array();
    EACH(const Variant, variant, spec->variants)
        EACH(const char, glob, variant->accept)
            json_append_once(globs, glob);
    return globs;
}

json_t *spec_settings(const Spec *spec)
{
    const Variant *reference = spec->variants->pdata[spec->reference];
    json_t *parity =
        json_pack("{ss sf sf sb sb sb}", "reference", reference->name, "rtol", spec->parity.rtol.usual,
                  "atol", spec->parity.atol.usual, "output", spec->parity.output, "files", spec->parity.files,
                  "time_reference", spec->parity.time_reference);
    json_object_update_new(parity, json_pack("{so* so*}", "rtol_by_type",
                                             tolerance_describe_types(&spec->parity.rtol), "atol_by_type",
                                             tolerance_describe_types(&spec->parity.atol)));
    const char *metric =
        spec->measure.figure ? spec->measure.figure : metric_table[spec->measure.metric].name;
    json_t *measure =
        json_pack("{ss sf sf s{sI sI}}", "metric", metric, "threshold", spec->measure.threshold, "budget_s",
                  (double)spec->measure.budget_ns / 1e9, "rounds", "min",
                  (json_int_t)spec->measure.min_rounds, "max", (json_int_t)spec->measure.max_rounds);
    json_t *gate = json_pack("{so ss sb}", "max_regression", json_finite(spec->gate.max_regression), "unsure",
                             spec->gate.unsure_passes ? "pass" : "incomplete", "require_complete",
                             spec->gate.require_complete);
    json_object_update_new(measure, json_pack("{ss* sb ss* sb}", "better", spec->measure.better, "trace",
                                              spec->measure.trace, "trace_range", spec->measure.trace_range,
                                              "flush_l2", spec->measure.flush_l2));
    json_set_text(measure, "stream", spec->measure.default_stream ? "default" : "own");
    json_object_set_new(measure, "profile",
                        spec->measure.profile == PROFILE_NONE
                            ? json_false()
                            : json_string(profile_scope_names[spec->measure.profile]));
    if (spec->measure.block_ns)
        json_object_set_new(measure, "block_s", json_real((double)spec->measure.block_ns / 1e9));
    json_set_int(parity, "status", spec->parity.status);
    json_set_text(gate, "lost", spec->gate.lost_passes ? "pass" : "incomplete");
    json_object_set_new(gate, "accept", accepted_globs(spec));
    json_t *max_increase = json_copy(spec->gate.max_increase);
    json_object_update(max_increase, spec->gate.max_kernel_increase);
    json_object_set_new(gate, "max_increase", max_increase);
    json_object_set(gate, "max_ratio", spec->gate.max_ratio);
    EACH(const CaseLimits, entry, spec->gate.cases) {
        json_t *limits = case_limits_to_json(entry);
        json_object_del(limits, "glob");
        json_object_set_new(json_ensure_object(gate, "cases"), entry->glob, limits);
    }
    json_t *report = json_pack("{ss*}", "columns", spec->report_columns);
    EACH(const char, name, spec->report_metrics)
        json_array_append_new(json_ensure_array(report, "metrics"), json_text(name));
    return json_pack("{ss* so so so so}", "compare", spec->compare, "parity", parity, "measure", measure,
                     "gate", gate, "report", report);
}

json_t *spec_describe(const Spec *spec)
{
    g_autoptr(json_t) variables = spec_symbolic_variables(spec);
    json_t *variants = json_array(), *axes = json_object();
    for (guint i = 0; i < spec->variants->len; i++)
        json_array_append_new(variants, describe_variant(spec, i, variables));
    EACH(const Axis, axis, spec->axes)
        for (guint i = 0; i < axis->values->len; i++)
            json_array_append_new(json_ensure_array(axes, axis->name),
                                  json_text(g_array_index(axis->values, AxisValue, i).text));

    json_t *description =
        json_pack("{ss ss sO so so ss? so so sI sf}", "name", spec->name, "device", spec->device, "vars",
                  spec->vars, "files", json_texts(spec->files), "variants", variants, "check", spec->check,
                  "axes", axes, "cases", json_texts(spec->cases), "priority", (json_int_t)spec->priority,
                  "timeout_s", (double)spec->timeout_ns / 1e9);
    json_object_update_new(description, spec_settings(spec));
    json_object_update_new(description,
                           json_pack("{sO ss*}", "sweep", spec->sweep, "executor", spec->executor));
    if (spec->data->len)
        json_object_set_new(description, "data", json_texts(spec->data));
    if (spec->diff)
        json_object_set_new(description, "diff", json_true());
    if (spec->suite_place)
        json_object_set_new(description, "suite", json_texts(spec->suite));
    if (spec->executor)
        json_set_int(description, "shards", spec->shards);
    if (spec->schedule.cron)
        json_object_set_new(description, "schedule",
                            json_pack("{ss ss sb sb ss*}", "cron", spec->schedule.cron, "timezone",
                                      spec->schedule.timezone, "bisect", spec->schedule.bisect, "always",
                                      spec->schedule.always, "notify", spec->schedule.notify));
    return description;
}

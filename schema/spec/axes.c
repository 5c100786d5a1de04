/* Reads `axes`, and --axis. */
#include "schema/spec/cases.h"
#include "schema/spec/parts.h"
#include "schema/util/text.h"

enum { MAX_AXES = 32 };

void spec_free_axis(void *axis)
{
    g_array_unref(((Axis *)axis)->values);
    g_free(axis);
}

static Axis *add_axis(Spec *spec, const char *name)
{
    Axis *axis = g_new(Axis, 1);
    *axis = (Axis){ spec_keep(spec, name), g_array_new(false, false, sizeof(AxisValue)) };
    g_ptr_array_add(spec->axes, axis);
    return axis;
}

static bool all_workloads_are(const Spec *spec, WorkloadKindId kind)
{
    EACH(const Variant, variant, spec->variants)
        if (variant->workload.kind != kind)
            return false;
    return true;
}

static bool all_workloads_are_python(const Spec *spec)
{
    EACH(const Variant, variant, spec->variants)
        if (!workload_is_python(&variant->workload))
            return false;
    return true;
}

static bool read_axis(const SpecReader *reader, const Node *key, Node *list, GError **error)
{
    g_autoptr(GPtrArray) nodes = node_scalars(list, error);
    if (!nodes || !spec_check_variable_name(key, error))
        return false;
    if (nodes->len == 0)
        return node_fail(list, error, "has no values: list some, or remove the axis");
    Axis *axis = add_axis(reader->spec, key->text);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const Node, node, nodes) {
        const char *text = field_expand(&reader->fields, node, error);
        if (!text)
            return false;
        if (!g_hash_table_add(seen, (void *)text))
            return node_fail(node, error, "\"%s\" is listed twice: remove one", text);
        /* YAML makes people quote "${n}", so those quotes do not ask for a string. */
        AxisValue value = { text, text_is_integer(text) && (node->plain || !streq(text, node->text)) };
        g_array_append_val(axis->values, value);
    }
    return true;
}

/* A value that the spec lists keeps its type, and may contain commas. Any other is split at them. */
static void add_override(Spec *spec, GArray *values, const Axis *axis, const char *text)
{
    const AxisValue *listed = axis_find_value(axis, text);
    if (!listed && strchr(text, ',')) {
        g_auto(GStrv) parts = g_strsplit(text, ",", -1);
        for (char **part = parts; *part; part++)
            add_override(spec, values, axis, *part);
        return;
    }
    AxisValue value = listed ? *listed : (AxisValue){ spec_keep(spec, text), text_is_integer(text) };
    if (!axis_find_value(&(Axis){ .values = values }, text))
        g_array_append_val(values, value);
}

static Axis *axis_to_override(Spec *spec, const char *name, GError **error)
{
    const char *names[MAX_AXES + 1] = { 0 };
    EACH(Axis, axis, spec->axes) {
        if (streq(axis->name, name))
            return axis;
        names[axis_index] = axis->name;
    }
    /* A Python module's cases(), and a suite's parameters, can have axes that the spec never mentions. */
    if (all_workloads_are_python(spec) && text_is_identifier(name) && !text_nearest(name, names) &&
        spec->axes->len < MAX_AXES)
        return add_axis(spec, name);
    g_autofree char *message = text_unknown("axis", name, names);
    return fail_null(error, ERROR_INPUT, "--axis: %s", message);
}

static bool apply_overrides(const SpecReader *reader, GError **error)
{
    enum { MAX_OVERRIDE_VALUES = 1000 };
    EACH(const AxisOverride, override, reader->submission->axes) {
        const char *name = override->name;
        Axis *axis = axis_to_override(reader->spec, name, error);
        if (!axis)
            return false;
        g_autoptr(GArray) values = g_array_new(false, false, sizeof(AxisValue));
        for (guint i = 0; i < override->values->len && i < MAX_OVERRIDE_VALUES; i++)
            add_override(reader->spec, values, axis, override->values->pdata[i]);
        if (values->len == 0 || override->values->len > MAX_OVERRIDE_VALUES)
            return fail(error, ERROR_INPUT, "--axis: \"%s\" needs from 1 to %d values", name,
                        MAX_OVERRIDE_VALUES);
        g_array_unref(axis->values);
        axis->values = g_steal_pointer(&values);
    }
    return true;
}

/* A command's cases are known without running anything, so a bad selector is refused before it is queued. */
static bool check_command_selectors(const SpecReader *reader, GError **error)
{
    g_autoptr(GPtrArray) cases = cases_new();
    g_autoptr(GError) problem = NULL;
    cases_expand(cases, "command", reader->spec->axes);
    if (cases_select(cases, reader->spec->cases, &problem))
        return true;
    if (reader->submission->cases->len)
        return fail(error, ERROR_INPUT, "--case: %s", problem->message);
    return node_fail(node_get(reader->root, "cases"), error, "%s", problem->message);
}

bool spec_read_axes(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    const Node *map = node_get(reader->root, "axes");
    if (!node_check_map(map, NULL, error))
        return false;
    if (!node_is_null(map) && map->keys->len > MAX_AXES)
        return node_fail(map, error, "%u axes are more than the limit of %d", map->keys->len, MAX_AXES);
    for (guint i = 0; !node_is_null(map) && i < map->keys->len; i++)
        if (!read_axis(reader, map->keys->pdata[i], map->items->pdata[i], error))
            return false;
    if (!apply_overrides(reader, error) || !spec_read_compare(reader, error))
        return false;
    if (spec->cases->len > SPEC_MAX_GLOBS)
        return node_fail(node_get(reader->root, "cases") ? node_get(reader->root, "cases") : reader->root,
                         error, "%u globs for cases are more than the limit of %d: use * or axes",
                         spec->cases->len, SPEC_MAX_GLOBS);
    double count = cases_per_benchmark(spec->axes);
    if (count > SPEC_MAX_CASES)
        return node_fail(map ? map : reader->root, error,
                         "the axes give %.0f cases, more than the limit of %d: split the job", count,
                         SPEC_MAX_CASES);
    return spec->cases->len == 0 || !all_workloads_are(spec, WORKLOAD_COMMAND) ||
           check_command_selectors(reader, error);
}

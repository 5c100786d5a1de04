/* Reads `workload.harness`, and the kinds that are written like it. */
#include "schema/spec/parts.h"

static bool read_targets(const SpecReader *reader, Node *list, GPtrArray *filters, GError **error)
{
    g_autoptr(GPtrArray) nodes = node_scalars(list, error);
    if (!nodes)
        return false;
    EACH(const Node, node, nodes) {
        const char *pattern = field_expand(&reader->fields, node, error);
        if (!pattern)
            return false;
        g_autoptr(GError) problem = NULL;
        GRegex *filter = g_regex_new(pattern, 0, 0, &problem);
        if (!filter)
            return node_fail(node, error, "expected a regular expression: %s", problem->message);
        g_ptr_array_add(filters, filter);
    }
    return true;
}

bool spec_read_harness(const SpecReader *reader, const Node *node, Workload *workload, GError **error)
{
    static const char *const keys[] = { "list", "build", "kind", "run", "targets", NULL };
    const Fields *verbatim = &reader->verbatim;
    if (!node_check_map(node, keys, error) || !field_text(verbatim, node, "list", &workload->list, error) ||
        !field_text(verbatim, node, "build", &workload->build, error) ||
        !field_text(verbatim, node, "kind", &workload->choose, error) ||
        !field_text(verbatim, node, "run", &workload->text, error))
        return false;
    if (!workload->text)
        return node_fail(node, error, "needs \"run\", the command that %s",
                         workload->kind == WORKLOAD_HARNESS ? "writes $MATRIX_OUTPUT" : "starts the program");
    const char *of_targets = workload->build ? "build" : workload->choose ? "kind" : "targets";
    if (!workload->list && node_get(node, of_targets))
        return node_fail(node_get(node, of_targets), error,
                         "needs \"list\", a command that prints the targets, one a line");
    workload->targets = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    return read_targets(reader, node_get(node, "targets"), workload->targets, error);
}

bool spec_check_harnesses(const SpecReader *reader, const Node *variants, GError **error)
{
    const Variant *first = reader->spec->variants->pdata[0];
    EACH(const Variant, variant, reader->spec->variants) {
        const Node *node = node_get(variants, variant->entry);
        if (workload_is_harness(&variant->workload) != workload_is_harness(&first->workload))
            return node_fail(
                node, error,
                "cannot be compared with \"%s\", since only one is a harness: a harness does its "
                "own timing",
                first->name);
        if (workload_is_harness(&first->workload) && variant->workload.kind != first->workload.kind)
            return node_fail(node, error,
                             "cannot be compared with \"%s\", since %s and %s are timed in different ways: "
                             "give both one kind",
                             first->name, workload_kind_names[variant->workload.kind],
                             workload_kind_names[first->workload.kind]);
        if (!variant->workload.list != !first->workload.list)
            return node_fail(
                node, error,
                "cannot be compared with \"%s\", since only one lists targets: give both \"list\"",
                first->name);
    }
    return true;
}

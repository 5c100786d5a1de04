#include "daemon/runner/job/measurement.h"

#include "schema/util/fs.h"

typedef struct {
    char *name;
    GHashTable *coverable, *covered; /* sets of interned names */
    GPtrArray *in_order;             /* of `coverable` */
} Group;

static void group_free(void *data)
{
    Group *group = data;
    g_free(group->name);
    g_ptr_array_unref(group->in_order);
    g_hash_table_unref(group->coverable);
    g_hash_table_unref(group->covered);
    g_free(group);
}

Measurement *measurement_new(Attempt *attempt)
{
    Measurement *measurement = g_new0(Measurement, 1);
    measurement->attempt = attempt;
    measurement->cases = g_ptr_array_new();
    measurement->traced_names = records_new(traced_names_type());
    for (guint i = 0; i < attempt->variants->len; i++)
        measurement->variants[i] =
            (VariantFacts){ g_ptr_array_new_with_free_func(group_free), .unmeasured = pairs_new() };
    return measurement;
}

void measurement_free(Measurement *measurement)
{
    if (!measurement)
        return;
    for (guint i = 0; i < measurement->attempt->variants->len; i++) {
        g_ptr_array_unref(measurement->variants[i].coverage);
        g_ptr_array_unref(measurement->variants[i].unmeasured);
        g_free(measurement->variants[i].cupti);
    }
    g_ptr_array_unref(measurement->cases);
    g_clear_pointer(&measurement->unmatched, g_ptr_array_unref);
    g_clear_pointer(&measurement->self_checks, g_hash_table_unref);
    g_ptr_array_unref(measurement->traced_names);
    journal_free(measurement->timeline);
    journal_free(measurement->artifacts);
    g_free(measurement);
}

Journal *measurement_open_file(const Measurement *measurement, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(measurement->attempt->dir, name, NULL);
    return fs_remove(path, error) ? journal_open(path, error) : NULL;
}

void measurement_add_artifact(const Measurement *measurement, const char *path, const char *text)
{
    g_autofree char *data = g_base64_encode((const guchar *)text, strlen(text));
    journal_write(measurement->artifacts, "artifact",
                  json_pack("{so ss}", "path", json_text(path), "data", data));
}

void measurement_add_coverage(Measurement *measurement, const PlacedVariant *placed, const char *group_name,
                              char **names, bool covered)
{
    GPtrArray *groups = measurement->variants[placed->position].coverage;
    Group *group = list_find(groups, group_name);
    if (!group) {
        group = g_new(Group, 1);
        *group = (Group){ g_strdup(group_name), g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                          g_ptr_array_new() };
        g_ptr_array_add(groups, group);
    }
    for (; *names; names++) {
        void *name = (void *)g_intern_string(*names);
        bool is_new = g_hash_table_add(covered ? group->covered : group->coverable, name);
        if (is_new && !covered)
            g_ptr_array_add(group->in_order, name);
    }
}

void measurement_record_coverage(const Measurement *measurement)
{
    g_autoptr(GPtrArray) all = records_new(coverage_type());
    EACH(const PlacedVariant, placed, measurement->attempt->variants) {
        EACH(const Group, group, measurement->variants[placed_index].coverage) {
            if (group->in_order->len == 0)
                continue;
            Coverage *coverage = coverage_new();
            coverage->variant = g_strdup(placed->variant->name);
            coverage->group = g_strdup(group->name);
            coverage->total = group->in_order->len;
            EACH(const char, name, group->in_order)
                if (!g_hash_table_contains(group->covered, name))
                    texts_add(coverage->gaps, name);
            g_ptr_array_add(all, coverage);
        }
    }
    attempt_record_findings(measurement->attempt, &(Findings){ .coverage = all });
}

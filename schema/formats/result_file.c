#include "schema/formats/result_file.h"

#include <math.h>

void result_file_free(ResultFile *file)
{
    if (!file)
        return;
    g_ptr_array_unref(file->runs);
    g_string_chunk_free(file->strings);
    g_free(file->document);
    g_free(file);
}

const Figure *result_case_figure(const ResultCase *self, const char *metric)
{
    for (guint i = 0; i < self->figures->len; i++)
        if (streq(g_array_index(self->figures, Figure, i).metric, metric))
            return &g_array_index(self->figures, Figure, i);
    return NULL;
}

double result_case_value(const ResultCase *self, const char *metric)
{
    const Figure *figure = result_case_figure(self, metric);
    return figure ? figure->value : NAN;
}

void result_case_describe_units(const ResultCase *self, json_t *units)
{
    for (guint i = 0; i < self->figures->len; i++) {
        const Figure *figure = &g_array_index(self->figures, Figure, i);
        const json_t *known = json_object_get(units, figure->metric);
        const char *better = better_names[figure->better];
        if (!streq(json_get_text(known, "unit"), figure->unit) ||
            g_strcmp0(json_get_text(known, "better"), better) != 0)
            json_object_set_new(units, figure->metric,
                                json_pack("{ss ss?}", "unit", figure->unit, "better", better));
    }
}

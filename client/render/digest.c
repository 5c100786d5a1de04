#include "client/render/digest.h"

#include <inttypes.h>
#include <math.h>

#include "client/lib/groups.h"
#include "client/render/values.h"
#include "schema/series.h"
#include "schema/util/text.h"

const char *const facet_names[] = { "device", "variant", "revision", "metric", "name", NULL };

/* The columns that say what a row is about. */
static const Facet labels[] = { BY_NAME, BY_CASE, BY_VARIANT, BY_METRIC, BY_DEVICE };

static char *text_of(const MeasuredValue *value, Facet facet)
{
    if (facet == BY_REVISION)
        return value->revision ? values_revision(value->revision, value->dirty) : g_strdup("-");
    const char *texts[] = { [BY_DEVICE] = value->device,
                            [BY_VARIANT] = value->variant,
                            [BY_METRIC] = value->metric,
                            [BY_NAME] = value->name,
                            [BY_CASE] = value->case_name };
    return g_strdup(texts[facet]);
}

/* The labels, less the one that goes `across`. */
static GPtrArray *label_row(const MeasuredValue *value, Facet across)
{
    GPtrArray *cells = texts_new();
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (labels[i] != across)
            g_ptr_array_add(cells, text_of(value, labels[i]));
    /* The members of a sweep over devices differ in name by that alone. */
    char *name = cells->pdata[0];
    if (across == BY_DEVICE && *name != '[' && strchr(name, '=') && !strchr(name, ','))
        name[strcspn(name, "[")] = '\0';
    return cells;
}

static Table *begin_table(Facet across)
{
    Table *table = table_new();
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (labels[i] != across)
            table_add_column(table, labels[i] == BY_CASE ? "case" : facet_names[labels[i]], false,
                             labels[i] == BY_CASE);
    return table;
}

static void begin_row(Table *table, const MeasuredValue *value, Facet across)
{
    g_autoptr(GPtrArray) cells = label_row(value, across);
    EACH(const char, cell, cells)
        table_add_cell(table, g_strdup(cell), TONE_PLAIN);
}

static void add_quantity(Table *table, const MeasuredValue *value)
{
    table_add_cell(table, value ? text_quantity(value->value, value->unit) : NULL, TONE_PLAIN);
}

/* The bars span at least a tenth, so that noise does not look like a change. */
static char *sparkline(const GPtrArray *values)
{
    enum { WIDTH = 60 };
    static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    size_t count = values->len, width = MIN(count, WIDTH);
    double means[WIDTH] = { 0 }, low = INFINITY, high = -INFINITY;
    bool edited[WIDTH] = { 0 };
    for (size_t bar = 0; bar < width; bar++) {
        size_t from = bar * count / width, to = (bar + 1) * count / width;
        for (size_t i = from; i < to; i++) {
            const MeasuredValue *value = values->pdata[count - 1 - i];
            means[bar] += value->value / (double)(to - from);
            edited[bar] = edited[bar] || (value->edited && i > 0);
        }
        low = fmin(low, means[bar]);
        high = fmax(high, means[bar]);
    }
    double span = fmax(high - low, fabs(high) / 10);
    GString *line = g_string_new(NULL);
    for (size_t bar = 0; bar < width; bar++) {
        if (edited[bar])
            g_string_append(line, DIGEST_EDIT_MARK);
        g_string_append(line, bars[span > 0 && isfinite(span) ? lround((means[bar] - low) / span * 7) : 0]);
    }
    return g_string_free(line, false);
}

Table *digest_trends(const GPtrArray *values)
{
    g_autoptr(Groups) by_series = groups_new();
    EACH(const MeasuredValue, value, values) {
        g_autofree char *series = g_strdup_printf("%" PRId64, value->series);
        groups_add(by_series, series, value);
    }
    if (by_series->list->len == values->len)
        return NULL;
    Table *table = begin_table(BY_REVISION);
    table_add_column(table, "oldest", true, false);
    table_add_column(table, "history", false, false);
    table_add_column(table, "newest", true, false);
    EACH(const Group, series, by_series->list) {
        const GPtrArray *own = series->items;
        if (own->len < 2)
            continue;
        begin_row(table, own->pdata[0], BY_REVISION);
        add_quantity(table, own->pdata[own->len - 1]);
        table_add_cell(table, sparkline(own), TONE_PLAIN);
        add_quantity(table, own->pdata[0]);
    }
    return table;
}

static Groups *group_by(const GPtrArray *values, Facet facet)
{
    Groups *groups = groups_new();
    EACH(const MeasuredValue, value, values) {
        g_autofree char *text = text_of(value, facet);
        groups_add(groups, text, value);
    }
    return groups;
}

Table *digest_pivot(const GPtrArray *values, Facet across)
{
    g_autoptr(Groups) lines = groups_new();
    EACH(const MeasuredValue, value, values) {
        g_autoptr(GPtrArray) cells = label_row(value, across);
        g_autofree char *identity = texts_join(cells, "\xff"); /* which no UTF-8 text has */
        groups_add(lines, identity, value);
    }
    Table *table = begin_table(across);
    g_autoptr(Groups) columns = group_by(values, across);
    EACH(const Group, column, columns->list)
        table_add_column(table, column->key, true, false);
    EACH(const Group, line, lines->list) {
        g_autoptr(Groups) cells = group_by(line->items, across);
        begin_row(table, line->items->pdata[0], across);
        EACH(const Group, column, columns->list)
            add_quantity(table, groups_first(cells, column->key));
    }
    return table;
}

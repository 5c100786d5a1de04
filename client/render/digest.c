#include "client/render/digest.h"

#include <math.h>

#include "client/render/values.h"
#include "schema/util/text.h"

static char *quantity_of(const json_t *row)
{
    return row ? text_quantity(json_get_number(row, "value"), json_get_text(row, "unit")) : NULL;
}

/* The bars span at least a tenth, so that noise does not look like a change. */
static char *sparkline(const json_t *rows)
{
    enum { WIDTH = 60 };
    static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    size_t count = json_array_size(rows), width = MIN(count, WIDTH);
    double means[WIDTH] = { 0 }, low = INFINITY, high = -INFINITY;
    for (size_t bar = 0; bar < width; bar++) {
        size_t from = bar * count / width, to = (bar + 1) * count / width;
        for (size_t i = from; i < to; i++)
            means[bar] += json_get_number(json_array_get(rows, count - 1 - i), "value") / (double)(to - from);
        low = fmin(low, means[bar]);
        high = fmax(high, means[bar]);
    }
    double span = fmax(high - low, fabs(high) / 10);
    GString *line = g_string_new(NULL);
    for (size_t bar = 0; bar < width; bar++)
        g_string_append(line, bars[span > 0 && isfinite(span) ? lround((means[bar] - low) / span * 7) : 0]);
    return g_string_free(line, false);
}

Table *digest_trends(const json_t *rows)
{
    static const char *const labels[] = { "name", "case", "variant", "metric", "device" };
    g_autoptr(json_t) by_series = json_object();
    json_t *row, *own;
    size_t index, shown = 0;
    json_array_foreach(rows, index, row) {
        g_autofree char *series = values_plain(json_object_get(row, "series"));
        json_array_append(json_ensure_array(by_series, series), row);
    }
    g_autoptr(Table) table = table_new();
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        table_add_column(table, labels[i], false, i == 1);
    table_add_column(table, "oldest", true, false);
    table_add_column(table, "history", false, false);
    table_add_column(table, "newest", true, false);
    const char *series;
    json_object_foreach(by_series, series, own) {
        if (json_array_size(own) < 2)
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
            table_add_cell(table, g_strdup(json_get_text(json_array_get(own, 0), labels[i])), TONE_PLAIN);
        table_add_cell(table, quantity_of(json_array_get(own, json_array_size(own) - 1)), TONE_PLAIN);
        table_add_cell(table, sparkline(own), TONE_PLAIN);
        table_add_cell(table, quantity_of(json_array_get(own, 0)), TONE_PLAIN);
        shown++;
    }
    return shown ? g_steal_pointer(&table) : NULL;
}

Table *digest_pivot(const json_t *rows, const char *key)
{
    static const char *const labels[] = { "name", "case", "variant", "metric", "device" };
    g_autoptr(json_t) lines = json_object();
    g_autoptr(json_t) titles = json_object();
    json_t *row, *line, *unused;
    size_t index;
    json_array_foreach(rows, index, row) {
        g_autofree char *title =
            streq(key, "revision") ? values_revision(row) : g_strdup(json_get_text(row, key));
        g_autoptr(json_t) cells = json_array();
        for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
            /* The members of a sweep over devices differ in name by that alone. */
            const char *text = json_get_text(row, labels[i]);
            if (!streq(labels[i], key))
                json_array_append_new(cells,
                                      json_stringn(text, i == 0 && streq(key, "device") && *text != '[' &&
                                                                 strstr(text, "=") && !strchr(text, ',')
                                                             ? strcspn(text, "[")
                                                             : strlen(text)));
        }
        g_autofree char *identity = json_to_line(cells);
        line = json_ensure_object(lines, identity);
        json_object_set(line, "cells", cells);
        json_object_update_missing_new(json_ensure_object(line, "rows"),
                                       json_pack("{sO}", title ? title : "-", row));
        json_object_set_new(titles, title ? title : "-", json_true());
    }
    Table *table = table_new();
    const char *identity, *title;
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (!streq(labels[i], key))
            table_add_column(table, labels[i], false, i == 1);
    json_object_foreach(titles, title, unused)
        table_add_column(table, title, true, false);
    json_object_foreach(lines, identity, line) {
        json_array_foreach(json_object_get(line, "cells"), index, row)
            table_add_cell(table, g_strdup(json_string_value(row)), TONE_PLAIN);
        json_object_foreach(titles, title, unused)
            table_add_cell(table, quantity_of(json_object_get(json_object_get(line, "rows"), title)),
                           TONE_PLAIN);
    }
    return table;
}

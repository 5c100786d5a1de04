#include "client/render/rows.h"

#include "client/render/table.h"
#include "client/render/values.h"
#include "schema/util/text.h"

struct Rows {
    FILE *out;
    Format format;
    const RecordType *type;
    GStrv keys;
    ColumnStyle *columns; /* one for each key, and then { 0 } */
    Table *table;
    size_t count;
};

/* A table is aligned a page at a time, so that a long one need not be held whole. */
enum { PAGE_ROWS = 5000 };

static void begin_page(Rows *rows)
{
    rows->table = table_new();
    for (const ColumnStyle *column = rows->columns; column->key; column++)
        table_add_column(rows->table, column->key, column->right, streq(column->key, "case"));
}

static void end_page(Rows *rows)
{
    if (rows->format == FORMAT_MARKDOWN || (rows->format == FORMAT_TABLE && rows->count))
        table_print(rows->table, rows->out, rows->format == FORMAT_MARKDOWN);
    table_free(rows->table);
}

Rows *rows_begin(FILE *out, Format format, const RowLayout *layout)
{
    Rows *rows = g_new(Rows, 1);
    GStrv keys = g_strsplit(layout->keys, ",", -1);
    *rows = (Rows){ out,
                    format,
                    layout->type ? layout->type() : NULL,
                    keys,
                    g_new0(ColumnStyle, g_strv_length(keys) + 1),
                    NULL,
                    0 };
    for (size_t i = 0; keys[i]; i++) {
        rows->columns[i].key = keys[i];
        for (const ColumnStyle *style = layout->styles; style && style->key; style++)
            if (streq(style->key, keys[i]))
                rows->columns[i] = *style;
    }
    begin_page(rows);
    if (format == FORMAT_CSV)
        fprintf(out, "%s\n", layout->keys);
    return rows;
}

/* A spreadsheet would run text that starts like a formula, so that gets its usual guard, an apostrophe. */
static void print_csv_field(FILE *out, const char *text, bool is_text)
{
    g_autofree char *safe = text_printable(text, true);
    g_autoptr(GString) field = g_string_new(is_text && *safe && strchr("=+-@\t", *safe) ? "'" : "");
    g_string_append(field, safe);
    bool quoted = strpbrk(safe, ",\"\n") != NULL;
    g_string_replace(field, "\"", "\"\"", 0);
    fprintf(out, quoted ? "\"%s\"" : "%s", field->str);
}

static void add_cells(Rows *rows, const json_t *row)
{
    void *record = NULL; /* made only if a column needs it */
    for (const ColumnStyle *column = rows->columns; column->key; column++) {
        if (column->show && !record)
            record = record_from_json(rows->type, row, NULL);
        const json_t *value = json_object_get(row, column->key);
        g_autofree char *text = column->show && record ? column->show(record) : values_plain(value);
        if (rows->format == FORMAT_CSV) {
            print_csv_field(rows->out, text ? text : "", !json_is_number(value));
            fputc(column[1].key ? ',' : '\n', rows->out);
        } else {
            table_add_cell(rows->table, g_steal_pointer(&text), TONE_PLAIN);
        }
    }
    record_free(rows->type, record);
}

void rows_add(Rows *rows, const json_t *row)
{
    if (rows->format == FORMAT_JSON)
        fputs(rows->count ? "," : "[\n ", rows->out);
    if ((rows->format == FORMAT_TABLE || rows->format == FORMAT_MARKDOWN) && rows->count &&
        rows->count % PAGE_ROWS == 0) {
        end_page(rows);
        fputc('\n', rows->out);
        begin_page(rows);
    }
    rows->count++;
    if (format_is_json(rows->format))
        cli_print_json(rows->out, row, FORMAT_JSONL);
    else
        add_cells(rows, row);
}

void rows_end(Rows *rows)
{
    if (rows->format == FORMAT_JSON)
        fputs(rows->count ? "]\n" : "[]\n", rows->out);
    end_page(rows);
    g_strfreev(rows->keys);
    g_free(rows->columns);
    g_free(rows);
}

void rows_print(Format format, const RowLayout *layout, const json_t *array)
{
    Rows *rows = rows_begin(stdout, format, layout);
    for (size_t i = 0; i < json_array_size(array); i++)
        rows_add(rows, json_array_get(array, i));
    rows_end(rows);
}

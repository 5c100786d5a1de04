#include "client/render/rows.h"

#include "client/render/table.h"
#include "client/render/values.h"
#include "schema/util/text.h"

struct Rows {
    FILE *out;
    Format format;
    const Column *columns;
    Table *table;
    size_t count;
};

/* A table is aligned a page at a time, so that a long one need not be held whole. */
enum { PAGE_ROWS = 5000 };

static Table *begin_page(const Column *columns)
{
    Table *table = table_new();
    for (const Column *column = columns; column->key; column++)
        table_add_column(table, column->key, column->right, streq(column->key, "case"));
    return table;
}

static void end_page(Rows *rows)
{
    if (rows->format == FORMAT_TABLE && rows->count)
        table_print(rows->table, rows->out);
    else if (rows->format == FORMAT_MARKDOWN)
        table_print_markdown(rows->table, rows->out);
    table_free(rows->table);
}

Rows *rows_begin(FILE *out, Format format, const Column *columns)
{
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){ out, format, columns, begin_page(columns), 0 };
    for (const Column *column = columns; format == FORMAT_CSV && column->key; column++)
        fprintf(out, "%s%c", column->key, column[1].key ? ',' : '\n');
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

void rows_add(Rows *rows, const json_t *row)
{
    if (rows->format == FORMAT_JSON)
        fputs(rows->count ? "," : "[\n ", rows->out);
    if ((rows->format == FORMAT_TABLE || rows->format == FORMAT_MARKDOWN) && rows->count &&
        rows->count % PAGE_ROWS == 0) {
        end_page(rows);
        fputc('\n', rows->out);
        rows->table = begin_page(rows->columns);
    }
    rows->count++;
    if (rows->format == FORMAT_JSON || rows->format == FORMAT_JSONL) {
        cli_print_json(rows->out, row, FORMAT_JSONL);
        return;
    }
    for (const Column *column = rows->columns; column->key; column++) {
        const json_t *value = json_object_get(row, column->key);
        g_autofree char *text = column->show ? column->show(row) : values_plain(value);
        if (rows->format == FORMAT_CSV) {
            print_csv_field(rows->out, text ? text : "", !json_is_number(value));
            fputc(column[1].key ? ',' : '\n', rows->out);
        } else {
            table_add_cell(rows->table, g_steal_pointer(&text), TONE_PLAIN);
        }
    }
}

void rows_end(Rows *rows)
{
    if (rows->format == FORMAT_JSON)
        fputs(rows->count ? "]\n" : "[]\n", rows->out);
    end_page(rows);
    g_free(rows);
}

size_t rows_print(FILE *out, Format format, const Column *columns, const json_t *array)
{
    Rows *rows = rows_begin(out, format, columns);
    for (size_t i = 0; i < json_array_size(array); i++)
        rows_add(rows, json_array_get(array, i));
    rows_end(rows);
    return json_array_size(array);
}

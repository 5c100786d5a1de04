#include "client/render/report.h"

#include <math.h>

#include "client/pages/report_page.h"
#include "client/render/causes.h"
#include "client/render/prose.h"
#include "client/render/rows.h"
#include "client/render/values.h"

static const RowLayout csv_layout = {
    .keys =
        "job,name,case,variant,parity,baseline_parity,verdict,ratio,low,high,rounds,metric,baseline,value,"
        "gate,detail,accepted,changes,cause,cause_file,cause_line,cause_ns,cause_low_ns,cause_high_ns,"
        "cause_touched,why_no_cause,changed_kernels"
};

static void add_first_cause(json_t *line, const ReportRow *row)
{
    json_set_text(line, "why_no_cause", causes_why_none(row));
    if (row->causes->len == 0)
        return;
    const Cause *cause = row->causes->pdata[0];
    json_set_text(line, "cause", cause->name);
    json_set_text(line, "cause_file", cause->file ? cause->file : cause->library);
    if (cause->line != NO_INT)
        json_set_int(line, "cause_line", cause->line);
    json_object_set_new(line, "cause_ns", json_finite(cause->delta_ns));
    json_object_set_new(line, "cause_low_ns", json_finite(cause->low_ns));
    json_object_set_new(line, "cause_high_ns", json_finite(cause->high_ns));
    if (cause->touched != MAYBE_UNKNOWN)
        json_object_set_new(line, "cause_touched", json_boolean(cause->touched == MAYBE_YES));
}

/* A line has its job's members, and then its row's. In CSV, only the main metric's figures stand for the
 * row's readings and samples, and the first cause for all. */
static json_t *describe_line(const Report *report, ReportRow row, Format format)
{
    json_t *line = json_pack("{sI ss}", "job", (json_int_t)report->job, "name", report->name);
    if (format != FORMAT_CSV) {
        json_object_update_new(line, report_row_describe(&row));
        return line;
    }
    const char *metric = report_row_metric(&row, report->settings->measure->metric);
    const Reading *reading = report_row_reading(&row, metric);
    json_set_text(line, "metric", metric);
    json_object_set_new(line, "baseline", json_finite(reading ? reading->baseline : NAN));
    json_object_set_new(line, "value", json_finite(reading ? reading->value : NAN));
    add_first_cause(line, &row);
    const DeviceCode *code = list_find(report->device_code, row.variant);
    if (code && (code->changed || code->identical != MAYBE_UNKNOWN))
        json_set_int(line, "changed_kernels", code->changed);
    row.profile = NULL;
    row.readings = NULL;
    row.samples = NULL;
    json_object_update_new(line, report_row_to_json(&row));
    g_autofree char *changes = values_phrases(row.changes);
    json_set_text(line, "changes", changes);
    return line;
}

static void add_rows(Rows *rows, const Report *report, Format format)
{
    EACH(const ReportRow, row, report->cases) {
        g_autoptr(json_t) line = describe_line(report, *row, format);
        rows_add(rows, line);
    }
    EACH(const Report, member, report->jobs)
        add_rows(rows, member, format);
}

static void print_html(FILE *out, const Report *report, const ReportStyle *style)
{
    g_autofree char *plain = NULL;
    size_t size;
    FILE *memory = open_memstream(&plain, &size);
    if (memory) {
        prose_print(&(Page){ memory, false, style->all, style->columns }, report);
        fclose(memory);
    }
    report_page_print(out, report, plain ? plain : "");
}

void render_report(FILE *out, const Report *report, const ReportStyle *style)
{
    if (style->format == FORMAT_JSONL || style->format == FORMAT_CSV) {
        Rows *rows = rows_begin(out, style->format, &csv_layout);
        add_rows(rows, report, style->format);
        rows_end(rows);
    } else if (style->format == FORMAT_HTML) {
        print_html(out, report, style);
    } else {
        prose_print(&(Page){ out, style->format == FORMAT_MARKDOWN, style->all, style->columns }, report);
    }
}

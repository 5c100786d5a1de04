#include "client/render/report.h"

#include <math.h>

#include "client/pages/report_page.h"
#include "client/render/prose.h"
#include "client/render/rows.h"
#include "client/render/values.h"

static const RowLayout csv_layout = { .keys = "job,name,case,variant,parity,baseline_parity,verdict,ratio,"
                                              "low,high,rounds,metric,baseline,value,gate,detail,accepted" };

/* A line of CSV or JSON Lines has its job's members, and then its row's. One of CSV also has the figures of
 * the metric that the verdict is about. */
#define LINE_JOB(X) X(INT, job) X(TEXT, name)
DECLARE_RECORD(LineJob, line_job, LINE_JOB)
#define LINE_FIGURES(X) X(TEXT, metric) X(NUMBER, baseline) X(NUMBER, value)
DECLARE_RECORD(LineFigures, line_figures, LINE_FIGURES)

static json_t *describe_line(const Report *report, ReportRow row, Format format)
{
    json_t *line = line_job_to_json(&(LineJob){ report->job, report->name });
    if (format == FORMAT_CSV) {
        char *metric = report->settings->measure->metric;
        const Reading *reading = report_row_reading(&row, metric);
        LineFigures figures = { metric, reading ? reading->baseline : NAN, reading ? reading->value : NAN };
        json_object_update_new(line, line_figures_to_json(&figures));
        /* They are long, and no column shows them. */
        row.readings = NULL;
        row.samples = NULL;
    }
    json_object_update_new(line, format == FORMAT_CSV ? report_row_to_json(&row) : report_row_describe(&row));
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

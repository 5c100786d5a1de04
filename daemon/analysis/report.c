/* A report is written as its head, then a list, then what was counted on the way. The list is `cases`, or for
 * a sweep `jobs`, each of which has a writer of its own. Between two steps, that list is open. */
#include "daemon/analysis/report.h"

#include "daemon/analysis/stored_job.h"
#include "daemon/analysis/summary.h"

struct ReportWriter {
    StoredJob *job;         /* it has one of */
    Comparison *comparison; /* these two */
    const Report *head;
    bool with_samples;
    enum { WRITE_HEAD, WRITE_FIRST_ITEM, WRITE_ITEMS, WRITE_NOTHING } next;
    int64_t position; /* of the next case, or the id of the latest member */
    Summary *summary;
    GPtrArray *best;
    ReportWriter *sweep;  /* that it is a member of, or NULL */
    ReportWriter *member; /* that is being written, or NULL */
};

static ReportWriter *writer_new(ReportWriter source)
{
    ReportWriter *writer = g_memdup2(&source, sizeof source);
    writer->summary = summary_new();
    writer->best = records_new(best_variant_type());
    return writer;
}

ReportWriter *report_writer_for_job(Store *store, int64_t id, bool with_samples, GError **error)
{
    StoredJob *job = stored_job_load(store, id, error);
    return job ? writer_new((ReportWriter){ .job = job, .head = job->head, .with_samples = with_samples })
               : NULL;
}

ReportWriter *report_writer_for_comparison(Comparison *comparison)
{
    return writer_new((ReportWriter){ .comparison = comparison, .head = comparison_head(comparison) });
}

void report_writer_free(ReportWriter *writer)
{
    if (!writer)
        return;
    report_writer_free(writer->member);
    stored_job_free(writer->job);
    comparison_free(writer->comparison);
    summary_free(writer->summary);
    g_ptr_array_unref(writer->best);
    g_free(writer);
}

/* Takes `json`. */
static void append(GString *text, const char *before, json_t *json)
{
    g_autofree char *line = json_to_line(json);
    g_string_append(g_string_append(text, before), line);
    json_decref(json);
}

static void write_head(ReportWriter *writer, GString *text)
{
    json_t *head = report_to_json(writer->head);
    json_object_del(head, "cases");
    json_object_del(head, "summary");
    append(text, "", head);
    g_string_truncate(text, text->len - strlen("}"));
    g_string_append(text, writer->head->members ? ",\"cases\":[],\"jobs\":[" : ",\"cases\":[");
    writer->next = WRITE_FIRST_ITEM;
}

static void begin_item(ReportWriter *writer, GString *text)
{
    if (writer->next == WRITE_ITEMS)
        g_string_append_c(text, ',');
    writer->next = WRITE_ITEMS;
}

static void write_end(ReportWriter *writer, GString *text)
{
    append(text, "],\"summary\":", report_summary_to_json(summary_finish(writer->summary)));
    if (writer->head->settings->compare)
        append(text, ",\"best\":", records_to_json(best_variant_type(), writer->best));
    g_string_append_c(text, '}');
    writer->next = WRITE_NOTHING;
}

static bool write_case(ReportWriter *writer, GString *text, GError **error)
{
    g_autoptr(GPtrArray) rows =
        writer->job ? stored_job_rows(writer->job, &writer->position, writer->with_samples, error)
                    : comparison_rows(writer->comparison, writer->position, error);
    if (!rows)
        return false;
    if (rows->len == 0) {
        write_end(writer, text);
        return true;
    }
    writer->position++;
    EACH(const ReportRow, row, rows) {
        begin_item(writer, text);
        append(text, "", report_row_describe(row));
        summary_add(writer->summary, row);
        if (writer->sweep)
            summary_add(writer->sweep->summary, row);
    }
    /* All of a case's rows name the same one. */
    ReportRow *first = rows->pdata[0];
    if (first->best) {
        set_text(&first->best->name, first->name);
        g_ptr_array_add(writer->best, g_steal_pointer(&first->best));
    }
    return true;
}

static bool begin_member(ReportWriter *sweep, GString *text, GError **error)
{
    report_writer_free(g_steal_pointer(&sweep->member));
    sweep->position = reports_next_member(sweep->job->store, sweep->head->job, sweep->position, error);
    if (sweep->position < 0)
        return false;
    if (!sweep->position) {
        write_end(sweep, text);
        return true;
    }
    sweep->member = report_writer_for_job(sweep->job->store, sweep->position, sweep->with_samples, error);
    if (!sweep->member)
        return false;
    sweep->member->sweep = sweep;
    begin_item(sweep, text);
    write_head(sweep->member, text);
    return true;
}

static bool write_item(ReportWriter *writer, GString *text, GError **error)
{
    bool written;
    if (!writer->head->members)
        written = write_case(writer, text, error);
    else if (writer->member && !report_writer_has_ended(writer->member))
        written = write_item(writer->member, text, error);
    else
        written = begin_member(writer, text, error);
    if (!written) {
        g_string_append(text, "]}");
        writer->next = WRITE_NOTHING;
    }
    return written;
}

bool report_writer_write(ReportWriter *writer, GString *text, size_t size_bytes, GError **error)
{
    if (writer->next == WRITE_HEAD)
        write_head(writer, text);
    while (!report_writer_has_ended(writer) && text->len < size_bytes)
        if (!write_item(writer, text, error))
            return false;
    return true;
}

bool report_writer_has_ended(const ReportWriter *writer)
{
    return writer->next == WRITE_NOTHING;
}

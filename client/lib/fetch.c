#include "client/lib/fetch.h"

#include <inttypes.h>

#include "client/lib/cli.h"

json_t *fetch_report_request(const char *job, bool with_samples)
{
    return json_pack("{ss ss sb}", "op", "report", "job", job, "samples", with_samples);
}

Report *fetch_report(Link *link, const char *job, bool with_samples, GError **error)
{
    return link_ask_record(link, fetch_report_request(job, with_samples), "report", report_type(), error);
}

Report *fetch_report_as_json(Link *link, json_t *request, FILE *out, GError **error)
{
    g_autoptr(json_t) reply = link_ask(link, request, error);
    if (!reply)
        return NULL;
    json_t *report = json_object_get(reply, "report");
    cli_print_json(out, report, FORMAT_JSON);
    json_object_del(report, "cases");
    json_object_del(report, "jobs");
    return report_from_json(report, error);
}

static bool copy(Link *link, const char *op, const char *job, FILE *out, bool until_finished, GError **error)
{
    g_autoptr(json_t) request = json_pack("{ss ss}", "op", op, "job", job);
    for (;;) {
        g_autoptr(json_t) reply = link_ask(link, json_incref(request), error);
        if (!reply)
            return false;
        size_t size;
        g_autofree guchar *bytes = g_base64_decode(json_get_text_or(reply, "data", ""), &size);
        fwrite(bytes, 1, size, out);
        fflush(out);
        if (size == 0 && (!until_finished || json_get_bool(reply, "finished")))
            return true;
        if (size == 0)
            g_usleep(200000);
        /* A name could come to mean a later job. */
        json_object_set(request, "job", json_object_get(reply, "job"));
        json_object_set(request, "offset", json_object_get(reply, "offset"));
    }
}

bool fetch_file(Link *link, const char *op, const char *job, FILE *out, GError **error)
{
    return copy(link, op, job, out, false, error);
}

bool fetch_logs(Link *link, const char *job, FILE *out, bool until_finished, GError **error)
{
    g_autoptr(JobStatus) status = link_ask_record(link, json_pack("{ss ss}", "op", "status", "job", job),
                                                  "status", job_status_type(), error);
    if (!status)
        return false;
    /* A sweep's members have the ids after its own. */
    for (int64_t i = status->members ? 1 : 0; i <= status->members; i++) {
        g_autofree char *id = g_strdup_printf("%" PRId64, status->job + i);
        if (status->members)
            fprintf(out, "== job %s\n", id);
        if (!copy(link, "logs", id, out, until_finished, error))
            return false;
    }
    return true;
}

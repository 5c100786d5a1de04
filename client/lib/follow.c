#include "client/lib/follow.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "client/lib/artifacts.h"
#include "client/lib/timeline.h"
#include "client/render/report.h"
#include "schema/util/text.h"

typedef struct {
    bool live; /* rewrites one line of a terminal */
    int64_t round_shown_ns;
} Progress;

void viewing_init(Viewing *viewing)
{
    *viewing =
        (Viewing){ .entries = {
                       TEXT_OPTION("artifacts", &viewing->artifacts,
                                   "Also save the report, the samples and the log in DIR", "DIR"),
                       TEXT_OPTION("columns", &viewing->columns, "Put the values of an axis side by side",
                                   "AXIS"),
                       FLAG_OPTION("all", 0, &viewing->all, "Show every case of a long report"),
                       FLAG_OPTION("samples", 0, &viewing->samples, "Include every round's samples in JSON"),
                   } };
}

void viewing_clear(Viewing *viewing)
{
    g_free(viewing->artifacts);
    g_free(viewing->columns);
}

static void show_progress(void *data, const json_t *event)
{
    Progress *progress = data;
    const char *text = json_get_text(event, "text"), *state = json_get_text(event, "state");
    if (!text)
        return;
    g_autofree char *safe = text_printable(text, false);
    g_autofree char *line =
        g_strdup_printf("job %" PRId64 " %s: %s", json_get_int(event, "job"), state, safe);
    if (progress->live) {
        struct winsize size = { 0 };
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
        g_autofree char *cut =
            g_utf8_substring(line, 0, MIN(g_utf8_strlen(line, -1), size.ws_col ? size.ws_col - 1 : 79));
        fprintf(stderr, "\r\033[K%s", cut);
        return;
    }
    /* A log needs the first round's estimate, and then a sign of life now and then. */
    bool is_round = g_str_has_prefix(text, "round ");
    if (is_round && progress->round_shown_ns && monotonic_ns() - progress->round_shown_ns < 5 * SECOND_NS)
        return;
    if (is_round)
        progress->round_shown_ns = monotonic_ns();
    fprintf(stderr, "%s\n", line);
}

json_t *follow_progress(Link *link, const char *job, bool cancel_on_exit, GError **error)
{
    Progress progress = { .live = isatty(STDERR_FILENO) && !streq(g_getenv("TERM"), "dumb") };
    json_t *request =
        json_pack("{ss ss sb}", "op", "wait", "job", job, "cancel_on_disconnect", cancel_on_exit);
    g_autoptr(json_t) reply = link_stream(link, request, show_progress, &progress, error);
    if (progress.live)
        fputs("\r\033[K", stderr);
    return json_incref(json_object_get(reply, "status"));
}

bool follow_job(Cli *cli, Link *link, const char *job, bool cancel_on_exit, const Viewing *viewing,
                GError **error)
{
    g_autoptr(json_t) status = follow_progress(link, job, cancel_on_exit, error);
    g_autofree char *id = g_strdup_printf("%" PRId64, json_get_int(status, "job"));
    return status && follow_report(cli, link, id, viewing, error);
}

bool follow_file(Link *link, const char *op, const char *job, FILE *out, bool until_finished, GError **error)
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
        json_object_update_existing(request, reply);
        json_object_set(request, "offset", json_object_get(reply, "offset"));
    }
}

bool follow_logs(Link *link, const char *job, FILE *out, bool until_finished, GError **error)
{
    g_autoptr(json_t) reply = link_ask(link, json_pack("{ss ss}", "op", "status", "job", job), error);
    const json_t *status = json_object_get(reply, "status");
    int64_t members = json_get_int(status, "members");
    /* A sweep's members have the ids after its own. */
    for (int64_t i = members > 0; reply && i <= members; i++) {
        g_autofree char *id = g_strdup_printf("%" PRId64, json_get_int(status, "job") + i);
        if (members)
            fprintf(out, "== job %s\n", id);
        if (!follow_file(link, "logs", id, out, until_finished, error))
            return false;
    }
    return reply != NULL;
}

json_t *follow_fetch_report(Link *link, const char *job, bool with_samples, GError **error)
{
    g_autoptr(json_t) reply =
        link_ask(link, json_pack("{ss ss sb}", "op", "report", "job", job, "samples", with_samples), error);
    return json_incref(json_object_get(reply, "report"));
}

static bool save_artifacts(Link *link, int64_t id, const Viewing *viewing, GError **error)
{
    const char *dir = viewing->artifacts;
    static const struct {
        const char *name;
        Format format;
    } files[] = { { "report.json", FORMAT_JSON },
                  { "report.md", FORMAT_MARKDOWN },
                  { "report.html", FORMAT_HTML },
                  { "report.csv", FORMAT_CSV },
                  { "job.log", FORMAT_TABLE } };
    g_autofree char *job = g_strdup_printf("%" PRId64, id);
    g_autoptr(json_t) report = follow_fetch_report(link, job, true, error);
    if (!report || (g_mkdir_with_parents(dir, 0777) < 0 && !fail_errno(error, "create", dir)))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(dir, files[i].name, NULL);
        FILE *out = fopen(path, "we");
        if (!out)
            return fail_errno(error, "write", path);
        bool complete = true;
        if (files[i].format == FORMAT_TABLE)
            complete = follow_logs(link, job, out, false, error);
        else
            render_report(out, report, &(ReportStyle){ files[i].format, true, viewing->columns });
        bool written = !ferror(out);
        if (fclose(out) != 0 || !written || !complete)
            return complete && fail_errno(error, "write", path);
    }
    if (!artifacts_save_harness(link, job, report, dir, error))
        return false;
    g_autoptr(json_t) timeline = timeline_fetch(link, job, NULL, error);
    g_autofree char *path = g_build_filename(dir, "timeline.json", NULL);
    return timeline && (json_array_size(json_object_get(timeline, "traceEvents")) == 0 ||
                        json_write_file(path, timeline, error));
}

int follow_exit_status(const json_t *report)
{
    const char *gate = streq(json_get_text(report, "state"), "done") ? json_get_text(report, "gate") : NULL;
    if (streq(gate, "pass") || json_object_get(report, "imported"))
        return EXIT_PASSED;
    return streq(gate, "fail") ? EXIT_GATE_FAILED : ERROR_FAILED;
}

bool follow_report(Cli *cli, Link *link, const char *job, const Viewing *viewing, GError **error)
{
    g_autoptr(json_t) report =
        follow_fetch_report(link, job, viewing->samples || cli->format == FORMAT_HTML, error);
    if (!report)
        return false;
    render_report(stdout, report, &(ReportStyle){ cli->format, viewing->all, viewing->columns });
    const json_t *failure = json_object_get(report, "error");
    if (cli->format != FORMAT_TABLE && json_is_object(failure)) {
        const char *log = json_get_text_or(failure, "log", "");
        cli_say("error: %s%s%s", json_get_text(failure, "message"), *log ? "\n" : "", log);
    }
    cli->status = follow_exit_status(report);
    return !viewing->artifacts || save_artifacts(link, json_get_int(report, "job"), viewing, error);
}

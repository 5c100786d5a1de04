#include "client/lib/follow.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "client/lib/artifacts.h"
#include "client/render/report.h"
#include "schema/util/text.h"

typedef struct {
    bool live; /* rewrites one line of a terminal */
    char *previous;
    int64_t shown_ns;
} Progress;

/* The count is the first number, with words on both sides: one at either end may be a variant's name. */
bool follow_counts_on(const char *previous, const char *text)
{
    size_t start = strcspn(text, G_CSET_DIGITS);
    if (!previous || start == 0 || text[start - 1] != ' ' || strncmp(previous, text, start) != 0)
        return false;
    char *rest;
    guint64 count = g_ascii_strtoull(text + start, &rest, 10);
    return *rest && count == g_ascii_strtoull(previous + start, NULL, 10) + 1;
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
    /* Of a count, a log needs the first line, and then a sign of life now and then. */
    if (!follow_counts_on(progress->previous, text) || monotonic_ns() - progress->shown_ns >= 5 * SECOND_NS) {
        fprintf(stderr, "%s\n", line);
        progress->shown_ns = monotonic_ns();
    }
    set_text(&progress->previous, text);
}

int64_t follow_progress(Link *link, const char *job, bool cancel_on_exit, GError **error)
{
    Progress progress = { .live = isatty(STDERR_FILENO) && !streq(g_getenv("TERM"), "dumb") };
    json_t *request =
        json_pack("{ss ss sb}", "op", "wait", "job", job, "cancel_on_disconnect", cancel_on_exit);
    g_autoptr(json_t) reply = link_stream(link, request, show_progress, &progress, error);
    g_free(progress.previous);
    if (progress.live)
        fputs("\r\033[K", stderr);
    g_autoptr(JobStatus) status = job_status_from_json(json_object_get(reply, "status"), error);
    return status ? status->job : 0;
}

int follow_exit_status(const Report *report)
{
    if (report->state != JOB_DONE)
        return ERROR_FAILED;
    if (report->gate == GATE_PASS || report->imported)
        return EXIT_PASSED;
    return report->gate == GATE_FAIL ? EXIT_GATE_FAILED : ERROR_FAILED;
}

static Report *print_report(const Cli *cli, const char *job, const Viewing *viewing, GError **error)
{
    if (cli->format == FORMAT_JSON)
        return fetch_report_as_json(cli->link, fetch_report_request(job, viewing->samples), stdout, error);
    Report *report = fetch_report(cli->link, job, viewing->samples || cli->format == FORMAT_HTML, error);
    if (report)
        render_report(stdout, report, &(ReportStyle){ cli->format, viewing->all, viewing->columns });
    return report;
}

bool follow_report(Cli *cli, const char *job, const Viewing *viewing, GError **error)
{
    g_autoptr(Report) report = print_report(cli, job, viewing, error);
    if (!report)
        return false;
    if (cli->format != FORMAT_TABLE && report->error) {
        const char *log = report->error->log ? report->error->log : "";
        cli_say("error: %s%s%s", report->error->message, *log ? "\n" : "", log);
    }
    cli->status = follow_exit_status(report);
    g_autofree char *id = g_strdup_printf("%" PRId64, report->job);
    report_free(g_steal_pointer(&report)); /* the artifacts need as much memory again */
    return !viewing->artifacts || artifacts_save(cli->link, id, viewing->artifacts, viewing->columns, error);
}

bool follow_job(Cli *cli, const char *job, bool cancel_on_exit, const Viewing *viewing, GError **error)
{
    int64_t ended = follow_progress(cli->link, job, cancel_on_exit, error);
    g_autofree char *id = g_strdup_printf("%" PRId64, ended);
    return ended && follow_report(cli, id, viewing, error);
}

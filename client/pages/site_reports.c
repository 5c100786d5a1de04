/* Reading a report takes far longer than reading its points. So each page has a stamp of all that it was made
 * from, and is made again only when that changes. */
#include "client/pages/site_reports.h"

#include <inttypes.h>

#include "client/lib/fetch.h"
#include "client/pages/page.h"
#include "client/pages/report_page.h"
#include "client/pages/site_folder.h"

#define FOLDER "reports"

/* Samples are most of the cost of a larger report. */
enum { MOST_CASES_WITH_SAMPLES = 200 };

struct SiteReports {
    const char *dir, *title;
    GPtrArray *stamps; /* a ReportStamp for each job; its `stamp` is the page's, or NULL if that is current */
    GHashTable *names; /* of their files */
    GHashTable *commits; /* those in `stamps`, by revision */
};

void site_reports_free(SiteReports *reports)
{
    if (!reports)
        return;
    g_hash_table_unref(reports->commits);
    g_hash_table_unref(reports->names);
    g_ptr_array_unref(reports->stamps);
    g_free(reports);
}

static char *name_of(int64_t job)
{
    return g_strdup_printf(FOLDER "/%" PRId64 ".html", job);
}

static bool plan_report(SiteReports *reports, ReportStamp *entry, const char *design, GError **error)
{
    char *name = name_of(entry->job);
    g_hash_table_add(reports->names, name);
    g_autofree char *written = NULL;
    if (!site_folder_check(reports->dir, name, &written, error))
        return false;
    g_autoptr(json_t) inputs = json_pack("[s o]", design, report_stamp_to_json(entry));
    g_autofree char *text = json_to_line(inputs);
    g_autofree char *stamp = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    set_text(&entry->stamp, streq(stamp, written) ? NULL : stamp);
    EACH(Commit, commit, entry->commits)
        if (commit->revision)
            g_hash_table_replace(reports->commits, commit->revision, commit);
    return true;
}

SiteReports *site_reports_plan(History *history, const GArray *jobs, const char *dir, const char *title,
                               GError **error)
{
    GPtrArray *stamps = history_stamps(history, jobs, error);
    if (!stamps)
        return NULL;
    g_autoptr(SiteReports) reports = g_new(SiteReports, 1);
    *reports =
        (SiteReports){ dir, title, stamps, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                       g_hash_table_new(g_str_hash, g_str_equal) };
    g_autofree char *blank = page_compose(PAGE_REPORT, title, "null", MATRIX_VERSION, "");
    g_autofree char *design = g_compute_checksum_for_string(G_CHECKSUM_SHA256, blank, -1);
    EACH(ReportStamp, entry, stamps)
        if (!plan_report(reports, entry, design, error))
            return NULL;
    return g_steal_pointer(&reports);
}

const Commit *site_reports_commit(const SiteReports *reports, const char *revision)
{
    return revision ? g_hash_table_lookup(reports->commits, revision) : NULL;
}

static bool write_report(const SiteReports *reports, const ReportStamp *entry, Link *link, GError **error)
{
    g_autofree char *job = g_strdup_printf("%" PRId64, entry->job);
    g_autoptr(Report) report = fetch_report(link, job, entry->cases <= MOST_CASES_WITH_SAMPLES, error);
    if (!report) {
        g_prefix_error(error, "the report of job %s: ", job);
        return false;
    }
    EACH(ReportVariant, variant, report->variants) {
        const Commit *commit = site_reports_commit(reports, variant->revision);
        for (guint i = 0; commit && i < commit->tags->len; i++)
            texts_add_once(variant->tags, commit->tags->pdata[i]);
    }
    g_autofree char *name = name_of(entry->job);
    g_autofree char *page = report_page_for_site(report, reports->title, entry->stamp);
    return site_folder_write(reports->dir, name, page, error);
}

bool site_reports_write(const SiteReports *reports, Link *link, GError **error)
{
    enum { MANY = 100 };
    guint count = 0;
    EACH(const ReportStamp, entry, reports->stamps)
        count += entry->stamp != NULL;
    if (count > MANY)
        cli_say("writing the reports of %u jobs", count);
    EACH(const ReportStamp, entry, reports->stamps)
        if (entry->stamp && !write_report(reports, entry, link, error))
            return false;
    return true;
}

bool site_reports_prune(const SiteReports *reports, GError **error)
{
    return site_folder_prune(reports->dir, FOLDER, reports->names, error);
}

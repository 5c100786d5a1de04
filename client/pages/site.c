/* index.html has a digest of every series. The points are in history/NN.html, so that no page grows with both
 * the number of cases and their age. The reports are in reports/JOB.html. A case's page follows from its name
 * alone, so links to it outlive the next run. */
#include "client/pages/site.h"

#include <inttypes.h>

#include "client/pages/page.h"
#include "client/pages/site_folder.h"
#include "client/pages/site_reports.h"
#include "client/render/causes.h"
#include "client/render/names.h"

enum { HISTORY_PAGES = 64, TREND_POINTS = 40, NAME_WIDTH = 60 };

/* Series are kept as JSON text, which takes a fraction of the memory of a tree. */
typedef struct {
    GString *series;
    json_t *runs;          /* the job, revision and time of each run that a point refers to */
    GHashTable *positions; /* in `runs`, by job and revision */
} HistoryPage;

struct Site {
    char *title;
    GString *digests;
    GHashTable *cases;
    GHashTable *jobs; /* the ids of those whose reports are linked to */
    SiteCounts counts;
    HistoryPage pages[HISTORY_PAGES];
};

static GHashTable *table_of_texts(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

Site *site_new(const char *title)
{
    Site *site = g_new0(Site, 1);
    site->title = g_strdup(title);
    site->digests = g_string_new(NULL);
    site->cases = table_of_texts();
    site->jobs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (size_t i = 0; i < HISTORY_PAGES; i++)
        site->pages[i] = (HistoryPage){ g_string_new(NULL), json_array(), table_of_texts() };
    return site;
}

void site_free(Site *site)
{
    if (!site)
        return;
    for (size_t i = 0; i < HISTORY_PAGES; i++) {
        g_string_free(site->pages[i].series, true);
        json_decref(site->pages[i].runs);
        g_hash_table_unref(site->pages[i].positions);
    }
    g_string_free(site->digests, true);
    g_hash_table_unref(site->cases);
    g_hash_table_unref(site->jobs);
    g_free(site->title);
    g_free(site);
}

static void append_element(GString *list, const json_t *element)
{
    g_autofree char *text = json_to_line(element);
    g_string_append(g_string_append(list, list->len ? "," : ""), text);
}

static size_t position_of_run(HistoryPage *page, const SeriesPoint *point)
{
    g_autofree char *key =
        g_strdup_printf("%" PRId64 " %s", point->job, point->revision ? point->revision : "");
    if (!g_hash_table_contains(page->positions, key)) {
        g_hash_table_insert(page->positions, g_strdup(key), GSIZE_TO_POINTER(json_array_size(page->runs)));
        json_array_append_new(page->runs, json_pack("{sI ss? ss?}", "job", (json_int_t)point->job, "revision",
                                                    point->revision, "time", point->time));
    }
    return GPOINTER_TO_SIZE(g_hash_table_lookup(page->positions, key));
}

/* Only what a line of text needs: the rest is in the report. */
static json_t *describe_causes(const SeriesStep *step)
{
    json_t *causes = json_array();
    EACH(const Cause, cause, step->causes) {
        g_autofree char *amount = causes_amount(cause);
        g_autofree char *name = names_shorten(cause->name, NAME_WIDTH);
        json_array_append_new(causes,
                              json_pack("{ss so so sI}", "amount", amount, "name", json_text(name), "file",
                                        json_text(cause->file), "line", (json_int_t)MAX(cause->line, 0)));
    }
    return causes;
}

static json_t *without_points(SeriesHistory series)
{
    series.points = NULL;
    json_t *json = series_history_to_json(&series);
    EACH(const SeriesStep, step, series.steps)
        json_object_set_new(json_array_get(json_object_get(json, "steps"), step_index), "causes",
                            describe_causes(step));
    return json;
}

static void add_history(HistoryPage *page, const SeriesHistory *series)
{
    g_autoptr(json_t) whole = without_points(*series);
    json_t *runs = json_ensure_array(whole, "runs"), *values = json_ensure_array(whole, "values");
    EACH(const SeriesPoint, point, series->points) {
        json_array_append_new(runs, json_integer((json_int_t)position_of_run(page, point)));
        json_array_append_new(values, page_number(point->value));
        if (point->edited)
            json_array_append_new(json_ensure_array(whole, "edits"), json_integer(point_index));
    }
    append_element(page->series, whole);
}

/* Means of equal stretches, for a sparkline. */
static json_t *trend_of(const GPtrArray *points)
{
    json_t *trend = json_array();
    size_t count = points->len, width = MIN(count, TREND_POINTS);
    for (size_t stretch = 0; stretch < width; stretch++) {
        size_t from = stretch * count / width, to = (stretch + 1) * count / width;
        double mean = 0;
        for (size_t i = from; i < to; i++)
            mean += ((const SeriesPoint *)points->pdata[i])->value / (double)(to - from);
        json_array_append_new(trend, page_number(mean));
    }
    return trend;
}

static char *history_name(size_t page)
{
    return g_strdup_printf("history/%02zu.html", page);
}

static void add_job(Site *site, int64_t job)
{
    if (job && !g_hash_table_contains(site->jobs, &job))
        g_hash_table_add(site->jobs, g_memdup2(&job, sizeof job));
}

static void add_jobs(Site *site, const SeriesHistory *series)
{
    EACH(const SeriesPoint, point, series->points)
        add_job(site, point->job);
    EACH(const SeriesStep, step, series->steps) {
        add_job(site, step->causes_job);
        if (step->blame)
            add_job(site, step->blame->revision ? step->blame->job : step->blame->bisection);
    }
}

void site_add(Site *site, const SeriesHistory *series)
{
    g_autofree char *identity = g_strjoin("\n", series->name, series->case_name, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    size_t page =
        (size_t)(16 * g_ascii_xdigit_value(hash[0]) + g_ascii_xdigit_value(hash[1])) % HISTORY_PAGES;
    add_history(&site->pages[page], series);
    add_jobs(site, series);

    const GPtrArray *points = series->points;
    g_autofree char *name = history_name(page);
    g_autoptr(json_t) digest = without_points(*series);
    json_object_update_new(digest, json_pack("{ss sI so so}", "page", name, "count", (json_int_t)points->len,
                                             "last", series_point_to_json(points->pdata[points->len - 1]),
                                             "trend", trend_of(points)));
    append_element(site->digests, digest);

    site->counts.cases += g_hash_table_add(site->cases, g_steal_pointer(&identity));
    site->counts.series++;
    site->counts.steps += series->steps->len;
}

const SiteCounts *site_count(const Site *site)
{
    return &site->counts;
}

static json_t *describe_runs(const HistoryPage *page, const SiteReports *reports)
{
    json_t *runs = json_deep_copy(page->runs), *run;
    size_t index;
    json_array_foreach(runs, index, run) {
        const Commit *commit = site_reports_commit(reports, json_get_text(run, "revision"));
        if (commit && (commit->subject || commit->tags->len))
            json_object_update_new(run, commit_to_json(commit));
    }
    return runs;
}

/* Takes `about`. */
static bool write_page(const Site *site, PageKind kind, json_t *about, const GString *series, const char *dir,
                       const char *name, GError **error)
{
    json_set_text(about, "title", site->title);
    g_autofree char *about_text = json_to_line(about);
    json_decref(about);
    g_autofree char *data = g_strconcat("{\"site\":", about_text, ",\"series\":[", series->str, "]}", NULL);
    g_autofree char *page = page_compose(
        kind, site->title, data,
        "These plots need JavaScript. `matrixctl results` and `matrixctl changes` print the same "
        "figures as text.",
        "");
    return site_folder_write(dir, name, page, error);
}

/* Only the index has the counts, so that a page whose cases gained nothing stays the same. */
static bool write_pages(const Site *site, const SiteReports *reports, const char *dir, GError **error)
{
    for (size_t i = 0; i < HISTORY_PAGES; i++) {
        const HistoryPage *page = &site->pages[i];
        g_autofree char *name = history_name(i);
        if (page->series->len &&
            !write_page(site, PAGE_HISTORY, json_pack("{so}", "runs", describe_runs(page, reports)),
                        page->series, dir, name, error))
            return false;
    }
    return write_page(site, PAGE_INDEX, json_pack("{so}", "counts", site_counts_to_json(&site->counts)),
                      site->digests, dir, "index.html", error);
}

static GArray *list_jobs(const Site *site)
{
    GArray *jobs = g_array_new(false, false, sizeof(int64_t));
    GHashTableIter iterator;
    void *job;
    for (g_hash_table_iter_init(&iterator, site->jobs); g_hash_table_iter_next(&iterator, &job, NULL);)
        g_array_append_vals(jobs, job, 1);
    return jobs;
}

/* Each file is replaced whole, and in such an order that no page links to one that is not there. */
bool site_write(const Site *site, History *history, Link *link, const char *dir, GError **error)
{
    if (!site_folder_check(dir, "index.html", NULL, error))
        return false;
    g_autoptr(GHashTable) names = table_of_texts();
    for (size_t i = 0; i < HISTORY_PAGES; i++) {
        if (site->pages[i].series->len == 0)
            continue;
        char *name = history_name(i);
        g_hash_table_add(names, name);
        if (!site_folder_check(dir, name, NULL, error))
            return false;
    }
    g_autoptr(GArray) jobs = list_jobs(site);
    g_autoptr(SiteReports) reports = site_reports_plan(history, jobs, dir, site->title, error);
    return reports && site_reports_write(reports, link, error) && write_pages(site, reports, dir, error) &&
           site_folder_prune(dir, "history", names, error) && site_reports_prune(reports, error);
}

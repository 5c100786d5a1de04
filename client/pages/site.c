/* index.html has a digest of every series. The points are in history/NN.html, so that no page grows with both
 * the number of cases and their age. A case's page follows from its name alone, so links to it outlive the
 * next run. */
#include "client/pages/site.h"

#include <fcntl.h>
#include <inttypes.h>

#include "client/pages/page.h"
#include "schema/util/fs.h"

enum { HISTORY_PAGES = 64, TREND_POINTS = 40 };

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

static json_t *without_points(SeriesHistory series)
{
    series.points = NULL;
    return series_history_to_json(&series);
}

static void add_history(HistoryPage *page, const SeriesHistory *series)
{
    g_autoptr(json_t) whole = without_points(*series);
    json_t *runs = json_ensure_array(whole, "runs"), *values = json_ensure_array(whole, "values");
    EACH(const SeriesPoint, point, series->points) {
        json_array_append_new(runs, json_integer((json_int_t)position_of_run(page, point)));
        json_array_append_new(values, page_number(point->value));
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

void site_add(Site *site, const SeriesHistory *series)
{
    g_autofree char *identity = g_strjoin("\n", series->name, series->case_name, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    size_t page =
        (size_t)(16 * g_ascii_xdigit_value(hash[0]) + g_ascii_xdigit_value(hash[1])) % HISTORY_PAGES;
    add_history(&site->pages[page], series);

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

typedef enum { PLACE_FREE, PLACE_OURS, PLACE_TAKEN } Place;

static Place place_of(const char *path)
{
    char start[512] = { 0 };
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR ? PLACE_FREE : PLACE_TAKEN;
    return read(fd, start, sizeof start - 1) > 0 && page_is_of_site(start) ? PLACE_OURS : PLACE_TAKEN;
}

static bool check_place(const char *path, GError **error)
{
    return place_of(path) != PLACE_TAKEN ||
           fail(error, ERROR_INPUT,
                "%s is not a page that `matrixctl site` wrote\nhint: move it, or choose another folder",
                path);
}

static bool write_page(const Site *site, const char *path, const HistoryPage *history, GError **error)
{
    /* Only the index has the counts, so that a page whose cases gained nothing stays the same. */
    g_autoptr(json_t) about =
        history ? json_pack("{ss sO}", "title", site->title, "runs", history->runs)
                : json_pack("{ss so}", "title", site->title, "counts", site_counts_to_json(&site->counts));
    g_autofree char *about_text = json_to_line(about);
    g_autofree char *data = g_strconcat("{\"site\":", about_text, ",\"series\":[",
                                        history ? history->series->str : site->digests->str, "]}", NULL);
    g_autofree char *page = page_compose(
        history ? PAGE_HISTORY : PAGE_INDEX, site->title, data,
        "These plots need JavaScript. `matrixctl results` and `matrixctl changes` print the same "
        "figures as text.");
    return fs_write(path, page, strlen(page), error);
}

/* Each file is replaced whole, and in such an order that the index never links to a page that is not there.
 */
bool site_write(const Site *site, const char *dir, GError **error)
{
    g_autofree char *index = g_build_filename(dir, "index.html", NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!check_place(index, error))
        return false;
    for (size_t i = 0; i < HISTORY_PAGES; i++) {
        g_autofree char *name = history_name(i);
        g_ptr_array_add(paths, g_build_filename(dir, name, NULL));
        if (site->pages[i].series->len && !check_place(paths->pdata[i], error))
            return false;
    }
    g_autofree char *folder = g_path_get_dirname(paths->pdata[0]);
    if (g_mkdir_with_parents(folder, 0777) < 0)
        return fail_errno(error, "create", folder);
    EACH(const char, path, paths)
        if (site->pages[path_index].series->len && !write_page(site, path, &site->pages[path_index], error))
            return false;
    if (!write_page(site, index, NULL, error))
        return false;
    EACH(const char, path, paths)
        if (!site->pages[path_index].series->len && place_of(path) == PLACE_OURS && unlink(path) < 0)
            return fail_errno(error, "remove", path);
    return true;
}

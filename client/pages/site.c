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
    json_t *runs;      /* the job, revision and time of each run that a point refers to */
    json_t *positions; /* in `runs`, by job and revision */
} HistoryPage;

struct Site {
    char *title;
    GString *digests;
    json_t *cases, *counts;
    HistoryPage pages[HISTORY_PAGES];
};

Site *site_new(const char *title)
{
    Site *site = g_new0(Site, 1);
    site->title = g_strdup(title);
    site->digests = g_string_new(NULL);
    site->cases = json_object();
    site->counts = json_pack("{si si si}", "cases", 0, "series", 0, "steps", 0);
    for (size_t i = 0; i < HISTORY_PAGES; i++)
        site->pages[i] = (HistoryPage){ g_string_new(NULL), json_array(), json_object() };
    return site;
}

void site_free(Site *site)
{
    if (!site)
        return;
    for (size_t i = 0; i < HISTORY_PAGES; i++) {
        g_string_free(site->pages[i].series, true);
        json_decref(site->pages[i].runs);
        json_decref(site->pages[i].positions);
    }
    g_string_free(site->digests, true);
    json_decref(site->cases);
    json_decref(site->counts);
    g_free(site->title);
    g_free(site);
}

static void append_element(GString *list, const json_t *element)
{
    g_autofree char *text = page_json(element);
    g_string_append(g_string_append(list, list->len ? "," : ""), text);
}

static json_t *position_of_run(HistoryPage *page, const json_t *point)
{
    g_autofree char *key = g_strdup_printf("%" PRId64 " %s", json_get_int(point, "job"),
                                           json_get_text_or(point, "revision", ""));
    if (!json_object_get(page->positions, key)) {
        json_set_int(page->positions, key, (int64_t)json_array_size(page->runs));
        json_t *run = json_copy((json_t *)point);
        json_object_del(run, "value");
        json_array_append_new(page->runs, run);
    }
    return json_object_get(page->positions, key);
}

static void add_history(HistoryPage *page, json_t *series)
{
    g_autoptr(json_t) whole = json_copy(series);
    const json_t *point;
    size_t index;
    json_object_del(whole, "points");
    json_array_foreach(json_object_get(series, "points"), index, point) {
        json_array_append(json_ensure_array(whole, "runs"), position_of_run(page, point));
        json_array_append_new(json_ensure_array(whole, "values"),
                              page_number(json_get_number(point, "value")));
    }
    append_element(page->series, whole);
}

/* Means of equal stretches, for a sparkline. */
static json_t *trend_of(const json_t *points)
{
    json_t *trend = json_array();
    size_t count = json_array_size(points), width = MIN(count, TREND_POINTS);
    for (size_t stretch = 0; stretch < width; stretch++) {
        size_t from = stretch * count / width, to = (stretch + 1) * count / width;
        double mean = 0;
        for (size_t i = from; i < to; i++)
            mean += json_get_number(json_array_get(points, i), "value") / (double)(to - from);
        json_array_append_new(trend, page_number(mean));
    }
    return trend;
}

static char *history_name(size_t page)
{
    return g_strdup_printf("history/%02zu.html", page);
}

void site_add(Site *site, json_t *series)
{
    g_autofree char *identity =
        g_strjoin("\n", json_get_text(series, "name"), json_get_text(series, "case"), NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    size_t page =
        (size_t)(16 * g_ascii_xdigit_value(hash[0]) + g_ascii_xdigit_value(hash[1])) % HISTORY_PAGES;
    add_history(&site->pages[page], series);

    const json_t *points = json_object_get(series, "points");
    size_t count = json_array_size(points), steps = json_array_size(json_object_get(series, "steps"));
    g_autofree char *name = history_name(page);
    g_autoptr(json_t) digest = json_copy(series);
    json_object_del(digest, "points");
    json_object_update_new(digest,
                           json_pack("{ss sI sO so}", "page", name, "count", (json_int_t)count, "last",
                                     json_array_get(points, count - 1), "trend", trend_of(points)));
    append_element(site->digests, digest);

    json_object_set_new(site->cases, identity, json_true());
    json_set_int(site->counts, "cases", (int64_t)json_object_size(site->cases));
    json_set_int(site->counts, "series", json_get_int(site->counts, "series") + 1);
    json_set_int(site->counts, "steps", json_get_int(site->counts, "steps") + (int64_t)steps);
}

const json_t *site_counts(const Site *site)
{
    return site->counts;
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
    g_autoptr(json_t) about = json_pack("{ss sO sO*}", "title", site->title, "counts", site->counts, "runs",
                                        history ? history->runs : NULL);
    if (history)
        json_object_del(about, "counts"); /* so that a page whose cases gained nothing stays the same */
    g_autofree char *about_text = page_json(about);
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

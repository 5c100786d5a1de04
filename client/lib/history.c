#include "client/lib/history.h"

#include "client/lib/sources/notes.h"
#include "schema/secrets/secrets.h"
#include "schema/util/text.h"

enum { STAMPS_PER_REQUEST = 1000 };

struct History {
    Link *link;
    GHashTable *tags; /* lists of names, by commit */
};

History *history_new(Link *link)
{
    History *history = g_new(History, 1);
    *history = (History){ link, g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                      (GDestroyNotify)g_ptr_array_unref) };
    return history;
}

void history_free(History *history)
{
    if (!history)
        return;
    g_hash_table_unref(history->tags);
    g_free(history);
}

/* The daemon hears of tags only with a job, and a release is often tagged after its last one. */
static void read_tags(History *history, const char *checkout)
{
    g_autoptr(GPtrArray) tags = g_file_test(checkout, G_FILE_TEST_IS_DIR) ? notes_read_tags(checkout) : NULL;
    if (!tags)
        return;
    EACH(const Pair, tag, tags) {
        if (!g_hash_table_contains(history->tags, tag->text))
            g_hash_table_insert(history->tags, g_strdup(tag->text), texts_new());
        g_autofree char *name = secrets_mask_name(NULL, tag->name);
        texts_add_once(g_hash_table_lookup(history->tags, tag->text), name);
    }
}

static void add_tags(const History *history, const char *revision, GPtrArray *tags)
{
    const GPtrArray *names = revision ? g_hash_table_lookup(history->tags, revision) : NULL;
    if (!names)
        return;
    EACH(const char, name, names)
        texts_add_once(tags, name);
    text_sort(tags);
}

static void add_tags_to_step(const History *history, SeriesStep *step)
{
    if (step->range) {
        add_tags(history, step->range->from->revision, step->range->from->tags);
        add_tags(history, step->range->to->revision, step->range->to->tags);
    }
    if (!step->blame)
        return;
    add_tags(history, step->blame->revision, step->blame->tags);
    EACH(Commit, suspect, step->blame->suspects)
        add_tags(history, suspect->revision, suspect->tags);
}

bool history_visit(History *history, const SeriesFilter *filter, HistoryUse use,
                   void (*visit)(void *data, const SeriesHistory *series), void *data, GError **error)
{
    int64_t after = 0;
    do {
        json_t *request =
            json_pack("{ss sb sb sI ss* ss* ss* ss* ss*}", "op", "history", "points", use == HISTORY_FOR_SITE,
                      "without_ab", use == HISTORY_FOR_SITE && !filter->name, "after", (json_int_t)after,
                      "name", filter->name, "case", filter->cases, "variant", filter->variant, "device",
                      filter->device, "metric", filter->metric);
        g_autoptr(SeriesPage) page =
            link_ask_record(history->link, request, "history", series_page_type(), error);
        if (!page)
            return false;
        EACH(const char, checkout, page->checkouts)
            read_tags(history, checkout);
        EACH(const SeriesHistory, series, page->series) {
            EACH(SeriesStep, step, series->steps)
                add_tags_to_step(history, step);
            visit(data, series);
        }
        after = page->after;
    } while (after);
    return true;
}

GPtrArray *history_stamps(History *history, const GArray *jobs, GError **error)
{
    g_autoptr(GPtrArray) stamps = records_new(report_stamp_type());
    for (guint first = 0; first < jobs->len; first += STAMPS_PER_REQUEST) {
        json_t *ids = json_array();
        for (guint i = first; i < MIN(jobs->len, first + STAMPS_PER_REQUEST); i++)
            json_array_append_new(ids, json_integer(g_array_index(jobs, int64_t, i)));
        g_autoptr(json_t) reply =
            link_ask(history->link, json_pack("{ss so}", "op", "stamps", "jobs", ids), error);
        GPtrArray *more =
            reply ? records_from_json(report_stamp_type(), json_object_get(reply, "stamps"), error) : NULL;
        if (!more)
            return NULL;
        g_ptr_array_extend_and_steal(stamps, more);
    }
    EACH(const ReportStamp, entry, stamps)
        EACH(Commit, commit, entry->commits)
            add_tags(history, commit->revision, commit->tags);
    return g_steal_pointer(&stamps);
}

#include "daemon/analysis/report.h"

#include "daemon/analysis/summary.h"
#include "daemon/store/db.h"
#include "daemon/store/entries.h"
#include "daemon/store/jobs.h"
#include "daemon/store/sweeps.h"

enum { CASES_PER_PAGE = 200, SAMPLED_CASES_PER_PAGE = 4 };

typedef enum { PART_HEAD, PART_CASES, PART_MEMBERS } Part;

/* A report that is being written. */
typedef struct Writing {
    Store *store;
    bool with_samples;
    json_t *head;
    Part part; /* that comes next */
    CaseRange written;
    Summary *summary;
    struct Writing *sweep;  /* that it is written into, or NULL */
    struct Writing *member; /* that is being written into it, or NULL */
    size_t member_depth;    /* of the draft, while that one is open */
    json_t *members;        /* that have yet to be */
} Writing;

static bool load_variants(Store *store, int64_t job, json_t *report, GError **error)
{
    json_t *variants = db_rows(
        store, error,
        "SELECT v.name, role, ref, revision, dirty AS 'dirty:bool', snapshot, v.device, workload, method, "
        "check_result AS 'check:json', json_patch(j.environment, v.environment) AS 'environment:json' "
        "FROM variants v JOIN jobs j ON j.id = v.job WHERE job = ? ORDER BY position",
        "i", job);
    return variants && json_object_set_new(report, "variants", variants) == 0;
}

static bool load_rerun(Store *store, json_t *report, GError **error)
{
    g_autoptr(json_t) original = json_object();
    if (!json_get_int(report, "rerun_of") || !streq(json_get_text(report, "state"), "done"))
        return true;
    if (!load_variants(store, json_get_int(report, "rerun_of"), original, error))
        return false;
    g_autoptr(json_t) by_key = json_object();
    json_t *variant, *change, *changes = json_ensure_array(report, "changed_since");
    size_t position, index;
    json_array_foreach(json_object_get(report, "variants"), position, variant) {
        const json_t *before = json_array_get(json_object_get(original, "variants"), position);
        g_autoptr(json_t) own =
            summary_changes(json_object_get(before, "environment"), json_object_get(variant, "environment"));
        json_array_foreach(own, index, change) {
            g_autofree char *key = json_to_line(change);
            if (!json_object_get(by_key, key))
                json_array_append(changes, change);
            json_object_set(by_key, key, change);
        }
    }
    return true;
}

/* Whoever asks for a schedule's latest report should learn that a later night had nothing new to measure. */
static bool load_later_runs(Store *store, json_t *report, GError **error)
{
    if (!json_get_text(report, "schedule"))
        return true;
    g_autoptr(json_t) rows =
        db_rows(store, error,
                "SELECT outcome, detail, time AS 'time:time', (SELECT job FROM runs WHERE schedule = ?1 AND "
                "job IS NOT NULL ORDER BY id DESC LIMIT 1) AS job FROM runs WHERE schedule = ?1 ORDER BY id "
                "DESC LIMIT 1",
                "t", json_get_text(report, "schedule"));
    const json_t *run = json_array_get(rows, 0);
    if (streq(json_get_text(run, "outcome"), "skipped") &&
        json_get_int(run, "job") == json_get_int(report, "job"))
        json_append_printf(json_ensure_array(report, "notes"), "The latest run, at %s, was skipped: %s.",
                           json_get_text(run, "time"), json_get_text_or(run, "detail", ""));
    return rows != NULL;
}

json_t *report_load_head(Store *store, int64_t job, GError **error)
{
    g_autoptr(json_t) report = jobs_status(store, job, error);
    g_autoptr(json_t) rows = report ? db_rows(store, error,
                                              "SELECT coalesce(reasons, '[]') AS 'reasons:json', seed, "
                                              "rerun_of, settings AS 'settings:json' "
                                              ", findings AS 'findings:json' FROM jobs WHERE id = ?",
                                              "i", job)
                                    : NULL;
    if (!rows)
        return NULL;
    json_object_update(report, json_array_get(rows, 0));
    json_object_update(report, json_object_get(json_array_get(rows, 0), "findings"));
    json_object_del(report, "findings");
    if (!load_variants(store, job, report, error))
        return NULL;
    json_object_set_new(report, "differences", summary_differences(json_object_get(report, "variants")));
    if (!json_get_int(report, "members") && !load_rerun(store, report, error))
        return NULL;
    return load_later_runs(store, report, error) ? g_steal_pointer(&report) : NULL;
}

static Writing *writing_new(Store *store, int64_t job, bool with_samples, GError **error)
{
    json_t *head = report_load_head(store, job, error);
    if (!head)
        return NULL;
    Writing *report = g_new(Writing, 1);
    *report = (Writing){ .store = store,
                         .with_samples = with_samples,
                         .head = head,
                         .written = CASE_RANGE_START,
                         .summary = summary_new() };
    return report;
}

static void writing_free(void *state)
{
    Writing *report = state;
    if (!report)
        return;
    writing_free(report->member);
    json_decref(report->head);
    json_decref(report->members);
    summary_free(report->summary);
    g_free(report);
}

static void *report_open(Store *store, const json_t *request, GError **error)
{
    int64_t job = jobs_resolve(store, json_object_get(request, "job"), error);
    return job ? writing_new(store, job, json_get_bool(request, "samples"), error) : NULL;
}

static void write_head(Writing *report, Draft *draft)
{
    g_autoptr(json_t) shown = json_copy(report->head);
    json_object_del(shown, "unmeasured");
    draft_extend(draft, shown);
    draft_open_array(draft, "cases");
    report->part = PART_CASES;
}

static void write_end(const Writing *report, Draft *draft)
{
    g_autoptr(json_t) counts = summary_describe(report->summary);
    draft_add(draft, "summary", counts);
    if (json_get_text(json_object_get(report->head, "settings"), "compare"))
        draft_add(draft, "best", summary_best(report->summary));
    draft_close(draft);
}

static bool end_cases(Writing *report, Draft *draft, GError **error)
{
    draft_close(draft);
    if (!json_get_int(report->head, "members")) {
        write_end(report, draft);
        return true;
    }
    draft_open_array(draft, "jobs");
    report->part = PART_MEMBERS;
    report->members = sweeps_members(report->store, json_get_int(report->head, "job"), error);
    return report->members != NULL;
}

static bool write_cases(Writing *report, Draft *draft, GError **error)
{
    int64_t count = report->with_samples ? SAMPLED_CASES_PER_PAGE : CASES_PER_PAGE;
    if (!entries_advance(report->store, json_get_int(report->head, "job"), count, &report->written, error))
        return false;
    if (report->written.last < report->written.first)
        return end_cases(report, draft, error);
    g_autoptr(json_t) entries =
        entries_load(report->store, report->head, report->written, report->with_samples, error);
    json_t *entry;
    size_t index;
    json_array_foreach(entries, index, entry) {
        summary_add(report->summary, entry);
        summary_add_best(report->summary, entry);
        if (report->sweep)
            summary_add(report->sweep->summary, entry);
    }
    draft_extend(draft, entries);
    return entries != NULL;
}

static bool begin_member(Writing *sweep, Draft *draft, GError **error)
{
    if (json_array_size(sweep->members) == 0) {
        draft_close(draft);
        write_end(sweep, draft);
        return true;
    }
    int64_t job = json_get_int(json_array_get(sweep->members, 0), "id");
    json_array_remove(sweep->members, 0);
    sweep->member = writing_new(sweep->store, job, sweep->with_samples, error);
    if (!sweep->member)
        return false;
    sweep->member->sweep = sweep;
    draft_open_object(draft, NULL);
    sweep->member_depth = draft_depth(draft);
    return true;
}

static bool report_write(void *state, Draft *draft, GError **error)
{
    Writing *report = state;
    if (report->part == PART_HEAD) {
        write_head(report, draft);
        return true;
    }
    if (report->part == PART_CASES)
        return write_cases(report, draft, error);
    if (report->member && draft_depth(draft) >= report->member_depth)
        return report_write(report->member, draft, error);
    writing_free(g_steal_pointer(&report->member));
    return begin_member(report, draft, error);
}

const Drafter report_drafter = { report_open, report_write, writing_free };

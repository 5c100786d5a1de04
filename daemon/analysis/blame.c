/* A step lies between two points that were measured apart. What is said of its commit comes from jobs that
 * measured two commits side by side: a bisection's, and the step's own if its baseline is the point before.
 */
#include "daemon/analysis/blame.h"

#include <math.h>

#include "daemon/analysis/ranges.h"
#include "daemon/analysis/stored_job.h"
#include "daemon/store/commits.h"
#include "daemon/store/evidence.h"

enum { MOST_CAUSES = 3 };

struct Blamer {
    Store *store;
    bool with_ab;
    Ranges *ranges;
    GHashTable *bisections; /* by the jobs' name: a list of StoredBisection */
    GHashTable *jobs;       /* StoredJobs, by id */
};

/* The step that is being explained. */
typedef struct {
    Blamer *blamer;
    const SeriesHistory *series;
    SeriesStep *step;
    const CasePosition *own_case; /* in its job */
    GHashTable *commits;          /* of its range, or NULL */
    bool is_cleared;              /* side by side, the range's ends do not differ */
    bool is_confirmed;            /* side by side, they show the step */
} Inquiry;

/* What one job saw of the series' case and metric. Without `row`, it saw nothing. */
typedef struct {
    GPtrArray *rows;
    const ReportRow *row;
    const ReportVariant *baseline, *variant;
    int64_t job;
    double ratio;
    bool is_main;  /* the row's verdict and causes are about that metric */
    bool is_same;  /* clearly, or to within a small part of the step */
    bool has_step; /* it clearly moved the way that the step did */
} Sight;

static void sight_clear(Sight *sight)
{
    g_clear_pointer(&sight->rows, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sight, sight_clear)

Blamer *blamer_new(Store *store, bool with_ab)
{
    Blamer *blamer = g_new(Blamer, 1);
    *blamer =
        (Blamer){ store, with_ab, ranges_new(store),
                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
                  g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)stored_job_free) };
    return blamer;
}

void blamer_free(Blamer *blamer)
{
    if (!blamer)
        return;
    ranges_free(blamer->ranges);
    g_hash_table_unref(blamer->bisections);
    g_hash_table_unref(blamer->jobs);
    g_free(blamer);
}

static const StoredJob *load_job(Blamer *blamer, int64_t id, GError **error)
{
    StoredJob *job = g_hash_table_lookup(blamer->jobs, &id);
    if (job)
        return job;
    job = stored_job_load(blamer->store, id, error);
    if (job)
        g_hash_table_insert(blamer->jobs, &job->head->job, job);
    return job;
}

static const GPtrArray *load_bisections(Blamer *blamer, const char *name, GError **error)
{
    GPtrArray *bisections = g_hash_table_lookup(blamer->bisections, name);
    if (bisections)
        return bisections;
    bisections = evidence_bisections(blamer->store, name, blamer->with_ab, error);
    if (bisections)
        g_hash_table_insert(blamer->bisections, g_strdup(name), bisections);
    return bisections;
}

/* As in a bisection, a commit that makes under a quarter of the change is not the one. That is any change, if
 * the step is from or to zero. */
static double least_share(const Inquiry *inquiry)
{
    double whole = fabs(log(inquiry->step->ratio));
    return isfinite(whole) ? whole / 4 : 0;
}

static bool shows_step(const Inquiry *inquiry, const Sight *sight)
{
    return sight->has_step && fabs(log(sight->ratio)) > least_share(inquiry);
}

/* A count has no verdict, and needs none. */
static void read_row(const Inquiry *inquiry, const Report *head, Sight *sight)
{
    const ReportRow *row = sight->row;
    const char *metric = inquiry->series->metric;
    const Reading *reading = report_row_reading(row, metric);
    if (!reading || isnan(reading->value) || isnan(reading->baseline)) {
        sight->row = NULL;
        return;
    }
    sight->is_main = streq(metric, report_row_metric(row, head->settings->measure->metric));
    sight->ratio = sight->is_main ? row->ratio : reading->ratio;
    if (isnan(sight->ratio))
        sight->ratio = reading->value / reading->baseline;
    Verdict verdict = sight->is_main ? row->verdict : reading->verdict;
    const Metric *known = metric_find(metric);
    bool is_count = verdict == VERDICT_NONE && known && known->gateable;
    bool has_moved = is_count ? fabs(reading->value - reading->baseline) > known->noise * reading->baseline
                              : verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER;
    double low = sight->is_main ? row->low : reading->low, high = sight->is_main ? row->high : reading->high;
    bool is_slight = fabs(log(low)) < least_share(inquiry) && fabs(log(high)) < least_share(inquiry);
    sight->is_same = is_count ? !has_moved : verdict == VERDICT_SAME || is_slight;
    sight->has_step =
        has_moved && (reading->value > reading->baseline) == (inquiry->step->after > inquiry->step->before);
}

/* Looks at the row of `variant`, or at any if that is NULL, provided that it measured `revision`. A finding
 * may name any job, even one that does not exist. */
static bool look(const Inquiry *inquiry, int64_t id, const char *variant, const char *revision, Sight *sight,
                 GError **error)
{
    int64_t position = inquiry->own_case->position;
    if (id != inquiry->step->job && !evidence_find_case(inquiry->blamer->store, inquiry->series, id,
                                                        inquiry->own_case->name, &position, error))
        return false;
    if (position == NO_INT)
        return true;
    const StoredJob *job = load_job(inquiry->blamer, id, error);
    sight->rows = job ? stored_job_rows(job, &position, false, error) : NULL;
    if (!sight->rows)
        return false;
    sight->job = id;
    sight->baseline = report_find_variant(job->head, ROLE_BASELINE);
    if (!sight->baseline || sight->baseline->dirty)
        return true;
    EACH(const ReportRow, row, sight->rows) {
        sight->variant = list_find(job->head->variants, row->variant);
        if (streq(row->name, inquiry->own_case->name) && (!variant || streq(row->variant, variant)) &&
            streq(sight->variant->revision, revision)) {
            sight->row = row;
            read_row(inquiry, job->head, sight);
            break;
        }
    }
    return true;
}

static bool look_at_commit(const Inquiry *inquiry, const Bisection *result, const char *revision,
                           Sight *sight, GError **error)
{
    const BisectionStep *tried = revision ? list_find(result->steps, revision) : NULL;
    return !tried || look(inquiry, tried->job, NULL, revision, sight, error);
}

static bool have_same_fact(const json_t *first, const json_t *second, const char *key)
{
    const json_t *one = json_object_get(first, key), *other = json_object_get(second, key);
    return one == other || json_equal(one, other);
}

static bool are_made_alike(const ReportVariant *first, const ReportVariant *second)
{
    return have_same_fact(first->environment, second->environment, "variables") &&
           have_same_fact(first->environment, second->environment, "build_command");
}

/* A bisection builds every commit as one variant of a spec, and says nothing of those that are made
 * otherwise.
 */
static bool is_of_another_variant(const Inquiry *inquiry, const Report *own, const Sight *sight)
{
    const ReportVariant *stepped = list_find(own->variants, inquiry->series->variant);
    if (are_made_alike(stepped, sight->variant))
        return false;
    EACH(const ReportVariant, variant, own->variants)
        if (are_made_alike(variant, sight->variant))
            return true;
    return false;
}

static bool has_same_ends(const Inquiry *inquiry, const Bisection *result)
{
    return streq(result->good, inquiry->step->previous) && streq(result->bad, inquiry->step->revision);
}

static bool is_in_range(const Inquiry *inquiry, const Bisection *result, const char *commit)
{
    if (inquiry->commits)
        return g_hash_table_contains(inquiry->commits, commit);
    return has_same_ends(inquiry, result) || streq(commit, inquiry->step->revision);
}

static bool ends_in_range(const Inquiry *inquiry, const Bisection *result)
{
    if (result->revision)
        return is_in_range(inquiry, result, result->revision);
    EACH(const char, suspect, result->range)
        if (!is_in_range(inquiry, result, suspect))
            return false;
    return result->range->len > 0;
}

/* Whether the search judged its commits by this very case and metric, and in the step's direction. */
static bool has_sought(const Inquiry *inquiry, const Bisection *result, const Sight *ends)
{
    return ends->has_step && streq(result->case_name, inquiry->own_case->name) &&
           (result->counter ? streq(result->counter, inquiry->series->metric) : ends->is_main);
}

/* For a case or a metric that was not sought: sets `*shown` to whether the job saw the step at the commit,
 * and it is known not to have been at its parent. */
static bool check_bystander(const Inquiry *inquiry, const Bisection *result, const Sight *sight, bool *shown,
                            GError **error)
{
    const char *parent = NULL;
    g_auto(Sight) before = { 0 };
    *shown = false;
    if (!shows_step(inquiry, sight))
        return true;
    if (!ranges_parent(inquiry->blamer->ranges, result->revision, &parent, error) ||
        !look_at_commit(inquiry, result, parent, &before, error))
        return false;
    *shown = before.is_same || (parent && streq(sight->baseline->revision, parent));
    return true;
}

static void take_causes(SeriesStep *step, const Sight *sight)
{
    if (!sight->has_step || !sight->is_main)
        return;
    EACH(const Cause, cause, sight->row->causes)
        if (step->causes->len < MOST_CAUSES) {
            g_ptr_array_add(step->causes, cause_copy(cause));
            step->causes_job = sight->job;
        }
}

/* Replaces the step's blame by one for `revision`, which may be NULL. */
static bool blame_commit(const Inquiry *inquiry, const char *revision, GError **error)
{
    g_autoptr(Commit) commit = commits_describe(inquiry->blamer->store, revision, error);
    if (!commit)
        return false;
    step_blame_free(inquiry->step->blame);
    inquiry->step->blame = step_blame_copy(&(StepBlame){ .revision = commit->revision,
                                                         .subject = commit->subject,
                                                         .tags = commit->tags,
                                                         .url = commit->url,
                                                         .ratio = NAN });
    return true;
}

static bool blame_suspects(const Inquiry *inquiry, const StoredBisection *stored, GError **error)
{
    if (!blame_commit(inquiry, NULL, error))
        return false;
    inquiry->step->blame->bisection = stored->job;
    EACH(const char, suspect, stored->result->range) {
        Commit *commit = commits_describe(inquiry->blamer->store, suspect, error);
        if (!commit)
            return false;
        g_ptr_array_add(inquiry->step->blame->suspects, commit);
    }
    return true;
}

/* Of two commits that bisections found in one range, the one that made more of the step is blamed. */
static bool blame_culprit(const Inquiry *inquiry, const StoredBisection *stored, const Sight *sight,
                          GError **error)
{
    SeriesStep *step = inquiry->step;
    if (step->blame && step->blame->revision) {
        if (streq(step->blame->revision, stored->result->revision) && step->causes->len == 0)
            take_causes(step, sight);
        if (streq(step->blame->revision, stored->result->revision) ||
            fabs(log(step->blame->ratio)) >= fabs(log(sight->ratio)))
            return true;
    }
    if (!blame_commit(inquiry, stored->result->revision, error))
        return false;
    StepBlame *blame = step->blame;
    if (!blame->subject)
        blame->subject = g_strdup(stored->result->subject);
    blame->bisection = stored->job;
    blame->job = sight->job;
    blame->ratio = sight->ratio;
    g_ptr_array_set_size(step->causes, 0);
    step->causes_job = 0;
    take_causes(step, sight);
    return true;
}

static bool consult(Inquiry *inquiry, const Report *own, const StoredBisection *stored, GError **error)
{
    const Bisection *result = stored->result;
    bool is_inside = ends_in_range(inquiry, result);
    if (!is_inside && !has_same_ends(inquiry, result))
        return true;
    g_auto(Sight) ends = { 0 };
    if (!look_at_commit(inquiry, result, result->bad, &ends, error))
        return false;
    if (ends.row && is_of_another_variant(inquiry, own, &ends))
        return true;
    inquiry->is_cleared = inquiry->is_cleared || (ends.is_same && has_same_ends(inquiry, result));
    bool is_sought = has_sought(inquiry, result, &ends);
    if (!is_inside)
        return true;
    if (!result->revision)
        return !is_sought || inquiry->step->blame || blame_suspects(inquiry, stored, error);

    g_auto(Sight) culprit = { 0 };
    if (!look_at_commit(inquiry, result, result->revision, &culprit, error))
        return false;
    if (is_sought && culprit.row)
        return blame_culprit(inquiry, stored, &culprit, error);
    g_auto(Sight) confirmed = { 0 };
    if (!look(inquiry, result->confirmation, NULL, result->revision, &confirmed, error))
        return false;
    const Sight *sight = confirmed.row ? &confirmed : &culprit;
    bool shown;
    if (!check_bystander(inquiry, result, sight, &shown, error))
        return false;
    return !shown || is_of_another_variant(inquiry, own, sight) ||
           blame_culprit(inquiry, stored, sight, error);
}

static bool describe_range(Inquiry *inquiry, GError **error)
{
    Store *store = inquiry->blamer->store;
    SeriesStep *step = inquiry->step;
    StepRange *range = step_range_new();
    step->range = range;
    range->from = commits_describe(store, step->previous, error);
    range->to = range->from ? commits_describe(store, step->revision, error) : NULL;
    if (!range->to ||
        !ranges_list(inquiry->blamer->ranges, step->previous, step->revision, &inquiry->commits, error))
        return false;
    if (inquiry->commits)
        range->commits = g_hash_table_size(inquiry->commits);
    return range->commits == 0 ||
           commits_compare_url(store, step->previous, step->revision, &range->url, error);
}

/* The step's own job may have measured the range's two ends side by side. */
static bool consult_own_job(Inquiry *inquiry, GError **error)
{
    SeriesStep *step = inquiry->step;
    g_auto(Sight) night = { 0 };
    if (!look(inquiry, step->job, inquiry->series->variant, step->revision, &night, error))
        return false;
    if (!night.row || !streq(night.baseline->revision, step->previous) ||
        !are_made_alike(night.baseline, night.variant))
        return true;
    inquiry->is_cleared = inquiry->is_cleared || night.is_same;
    inquiry->is_confirmed = shows_step(inquiry, &night);
    if (step->causes->len == 0)
        take_causes(step, &night);
    return true;
}

bool blamer_explain(Blamer *blamer, const SeriesHistory *series, SeriesStep *step, bool is_sharp,
                    GError **error)
{
    if (!step->previous || !step->revision)
        return true;
    g_autoptr(CasePosition) own_case = evidence_own_case(blamer->store, series, step->job, error);
    const StoredJob *own = own_case ? load_job(blamer, step->job, error) : NULL;
    const GPtrArray *bisections = own ? load_bisections(blamer, series->name, error) : NULL;
    Inquiry inquiry = { blamer, series, step, own_case, NULL, false, false };
    if (!bisections || !describe_range(&inquiry, error))
        return false;
    EACH(const StoredBisection, stored, bisections)
        if (!consult(&inquiry, own->head, stored, error))
            return false;
    if (!consult_own_job(&inquiry, error))
        return false;
    bool is_unexplained = is_sharp && step->environment->len == 0;
    bool is_alone = step->range->commits == 1 && !inquiry.is_cleared && !step->edited &&
                    (inquiry.is_confirmed || is_unexplained);
    return step->blame || !is_alone || blame_commit(&inquiry, step->revision, error);
}

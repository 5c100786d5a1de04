/* What the daemon makes of finished jobs, for bisections, backfills and scheduled runs. That takes all of a
 * job's rows, so it is done in an errand. */
#include <malloc.h>

#include "daemon/analysis/outcome.h"
#include "daemon/analysis/regression.h"
#include "daemon/analysis/stored_job.h"
#include "daemon/server/session.h"
#include "daemon/store/backfills.h"
#include "daemon/store/jobs.h"

typedef json_t *Answer(Store *store, const json_t *request, GError **error);

static bool is_gated(const ReportRow *row, const GateSettings *gate, const char *metric)
{
    const CaseLimits *own = row->limits;
    return (gate && (list_find(gate->max_increase, metric) || list_find(gate->max_ratio, metric))) ||
           (own && (list_find(own->max_increase, metric) || list_find(own->max_ratio, metric)));
}

/* Readings are most of a row's memory, and only those of gated metrics are judged. */
static void drop_readings(ReportRow *row, const GateSettings *gate)
{
    for (guint i = row->readings->len; i > 0; i--) {
        const Reading *reading = row->readings->pdata[i - 1];
        if (!is_gated(row, gate, reading->name))
            g_ptr_array_remove_index(row->readings, i - 1);
    }
    g_clear_pointer(&row->trace, row_trace_free);
}

static Report *load_report(Store *store, int64_t id, GError **error)
{
    g_autoptr(StoredJob) job = id ? stored_job_load(store, id, error) : NULL;
    if (!job)
        return NULL;
    for (int64_t position = 0;; position++) {
        g_autoptr(GPtrArray) rows = stored_job_rows(job, &position, false, error);
        if (!rows)
            return NULL;
        if (rows->len == 0)
            return g_steal_pointer(&job->head);
        EACH(ReportRow, row, rows)
            drop_readings(row, job->head->settings->gate);
        g_ptr_array_extend_and_steal(job->head->cases, g_steal_pointer(&rows));
    }
}

/* A sweep's has no members yet. */
static Report *load_requested(Store *store, const json_t *request, const char *key, GError **error)
{
    return load_report(store, jobs_resolve(store, json_object_get(request, key), error), error);
}

static json_t *find_ends(Store *store, const json_t *request, GError **error)
{
    g_autoptr(Report) report = load_requested(store, request, "job", error);
    if (!report)
        return NULL;
    g_autoptr(BisectionEnds) ends = regression_find_ends(report);
    return json_pack("{so}", "ends", bisection_ends_to_json(ends));
}

static json_t *judge_step(Store *store, const json_t *request, GError **error)
{
    g_autoptr(Report) ends = load_requested(store, request, "ends", error);
    g_autoptr(Report) report = ends ? load_requested(store, request, "job", error) : NULL;
    if (!report)
        return NULL;
    g_autoptr(Judgement) judgement = regression_judge(ends, report, error);
    return judgement ? json_pack("{so}", "judgement", judgement_to_json(judgement)) : NULL;
}

static json_t *decide_outcome(Store *store, const json_t *request, GError **error)
{
    g_autoptr(Report) report = load_requested(store, request, "job", error);
    if (!report)
        return NULL;
    /* A sweep's members have the ids after its own. */
    for (int64_t i = 1; i <= report->members; i++) {
        Report *member = load_report(store, report->job + i, error);
        if (!member)
            return NULL;
        g_ptr_array_add(report->jobs, member);
    }
    g_autoptr(RunEnding) ending = outcome_decide(report);
    return json_pack("{so}", "ending", run_ending_to_json(ending));
}

static json_t *find_measuring(Store *store, const json_t *request, GError **error)
{
    g_autoptr(MeasuredRequest) asked = measured_request_from_json(request, error);
    g_autoptr(GPtrArray) jobs = asked ? backfills_find_measuring(store, asked, error) : NULL;
    return jobs ? json_pack("{so}", "jobs", records_to_json(measuring_job_type(), jobs)) : NULL;
}

static bool answer(Chore *chore, GError **error)
{
    Answer *function = *(Answer **)chore->data;
    g_autoptr(Store) store = store_open_reader(chore->session->config->database, error);
    chore->reply = store ? function(store, chore->request, error) : NULL;
    malloc_trim(0); /* glibc would keep what the errands' threads have freed */
    return chore->reply != NULL;
}

static bool ask(Session *session, json_t *request, Answer *function)
{
    Chore chore = { .run = answer, .data = g_memdup2(&function, sizeof function), .free_data = g_free };
    session_start_chore(session, request, NULL, chore);
    return true;
}

bool judging_ends(Session *session, json_t *request, GError **error)
{
    return ask(session, request, find_ends);
}

bool judging_step(Session *session, json_t *request, GError **error)
{
    return ask(session, request, judge_step);
}

bool judging_outcome(Session *session, json_t *request, GError **error)
{
    return ask(session, request, decide_outcome);
}

bool judging_measured(Session *session, json_t *request, GError **error)
{
    return ask(session, request, find_measuring);
}

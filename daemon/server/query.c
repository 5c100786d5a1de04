/* Reports and history. These can be large, so they are read and serialised in errands, each with a
 * database connection of its own. One piece is made only once the client has taken the last. */
#include <malloc.h>

#include "daemon/analysis/history.h"
#include "daemon/analysis/report.h"
#include "daemon/executors/errand.h"
#include "daemon/gpu/inventory.h"
#include "daemon/server/session.h"
#include "daemon/store/jobs.h"
#include "daemon/store/reports.h"
#include "daemon/store/results.h"
#include "schema/protocol.h"

enum { ROWS_PER_PAGE = 500, PART_BYTES = 256 << 10 };

typedef struct Query Query;
/* Returns the next piece of the reply, and says in `more` whether another follows. */
typedef char *ReadPiece(Query *query, GError **error);

struct Query {
    Connection *connection;
    uv_loop_t *loop;
    const char *database;
    json_t *request;
    ReadPiece *read;
    Store *store;
    Results *results;     /* whose pieces are lines */
    ReportWriter *writer; /* whose pieces are parts of one line */
    char *piece;
    bool more;
    bool is_long; /* it has taken several pieces */
    GError *error;
};

static void query_free(Query *query)
{
    results_free(query->results);
    report_writer_free(query->writer);
    store_free(query->store);
    json_decref(query->request);
    g_clear_error(&query->error);
    connection_release(query->connection);
    /* glibc would keep what the errands' threads have freed. */
    if (query->is_long)
        malloc_trim(0);
    g_free(query);
}

static void read_piece(void *data)
{
    Query *query = data;
    if (!query->store)
        query->store = store_open_reader(query->database, &query->error);
    if (query->store)
        query->piece = query->read(query, &query->error);
}

static void request_piece(void *data);

static void deliver(void *data)
{
    Query *query = data;
    if (query->error) {
        connection_fail(query->connection, query->error);
        query_free(query);
    } else if (query->more) {
        query->is_long = true;
        if (query->writer)
            connection_send_part(query->connection, query->piece, request_piece, query);
        else
            connection_send_line(query->connection, query->piece, request_piece, query);
    } else {
        connection_reply_line(query->connection, query->piece);
        query_free(query);
    }
}

static void request_piece(void *data)
{
    Query *query = data;
    if (connection_is_open(query->connection))
        errand_start(NULL, query->loop, LANE_REQUESTS, read_piece, deliver, query);
    else
        query_free(query);
}

static bool start(const Session *session, const json_t *request, ReadPiece *read)
{
    Query *query = g_new(Query, 1);
    *query = (Query){ .connection = session->connection,
                      .loop = session->server->listener.loop,
                      .database = session->config->database,
                      .request = json_deep_copy(request),
                      .read = read };
    connection_keep(query->connection);
    request_piece(query);
    return true;
}

static void *read_request(const Query *query, const RecordType *type, GError **error)
{
    void *request = record_from_json(type, query->request, error);
    g_prefix_error(error, "the request's ");
    return request;
}

static int64_t resolve(const Query *query, const char *key, GError **error)
{
    return jobs_resolve(query->store, json_object_get(query->request, key), error);
}

/* Leaves `*job` alone if the request names none. */
static bool resolve_optional(const Query *query, int64_t *job, GError **error)
{
    if (!json_object_get(query->request, "job"))
        return true;
    *job = resolve(query, "job", error);
    return *job != 0;
}

/* Takes `value`, which is NULL after a failure. */
static char *reply_with(const char *member, json_t *value)
{
    g_autoptr(json_t) reply = value ? json_pack("{so sb}", member, value, "ok", true) : NULL;
    return reply ? json_to_line(reply) : NULL;
}

/* `ok` comes last, so that a failure half way through can be told. */
static char *read_part(Query *query, GError **error)
{
    GString *text = g_string_new(query->is_long ? "" : "{\"report\":");
    g_autoptr(GError) problem = NULL;
    report_writer_write(query->writer, text, PART_BYTES, &problem);
    query->more = !report_writer_has_ended(query->writer);
    query->read = read_part;
    if (!query->more) {
        g_autoptr(json_t) ending = problem ? protocol_error_reply(problem) : json_pack("{sb}", "ok", true);
        g_autofree char *members = json_to_line(ending);
        g_string_append_printf(text, ",%s", members + strlen("{"));
    }
    return g_string_free(text, false);
}

static char *read_report(Query *query, GError **error)
{
    int64_t job = resolve(query, "job", error);
    if (job)
        query->writer =
            report_writer_for_job(query->store, job, json_get_bool(query->request, "samples"), error);
    return query->writer ? read_part(query, error) : NULL;
}

static char *read_comparison(Query *query, GError **error)
{
    g_autoptr(CompareOptions) options = read_request(query, compare_options_type(), error);
    int64_t baseline = options ? resolve(query, "baseline", error) : 0;
    int64_t job = baseline ? resolve(query, "job", error) : 0;
    Comparison *comparison = job ? comparison_new(query->store, baseline, job, options, error) : NULL;
    if (!comparison)
        return NULL;
    query->writer = report_writer_for_comparison(comparison);
    return read_part(query, error);
}

static char *read_page(Query *query, GError **error)
{
    g_autoptr(json_t) rows = json_array();
    while (json_array_size(rows) < ROWS_PER_PAGE) {
        const MeasuredValue *row;
        if (!results_next(query->results, &row, error))
            return NULL;
        if (!row)
            break;
        json_array_append_new(rows, measured_value_to_json(row));
    }
    query->more = json_array_size(rows) == ROWS_PER_PAGE;
    query->read = read_page;
    g_autoptr(json_t) event = query->more ? json_pack("{ss sO}", "event", "rows", "rows", rows) : NULL;
    return event ? json_to_line(event) : reply_with("rows", json_incref(rows));
}

static char *read_results(Query *query, GError **error)
{
    int64_t job = 0;
    g_autoptr(ResultsFilter) filter = read_request(query, results_filter_type(), error);
    if (!filter || !resolve_optional(query, &job, error))
        return NULL;
    query->results = results_open(query->store, filter, job, error);
    return query->results ? read_page(query, error) : NULL;
}

static char *read_documents(Query *query, GError **error)
{
    int64_t job = 0;
    if (!resolve_optional(query, &job, error))
        return NULL;
    g_autoptr(GPtrArray) documents =
        reports_documents(query->store, job, json_get_int(query->request, "after"), error);
    return documents ? reply_with("documents", records_to_json(stored_document_type(), documents)) : NULL;
}

static char *read_history(Query *query, GError **error)
{
    g_autoptr(HistoryRequest) request = read_request(query, history_request_type(), error);
    g_autoptr(SeriesPage) page = request ? history_page(query->store, request, error) : NULL;
    return page ? reply_with("history", series_page_to_json(page)) : NULL;
}

static char *read_stamps(Query *query, GError **error)
{
    enum { MOST_JOBS = 1000 };
    const json_t *jobs = json_object_get(query->request, "jobs");
    if (json_array_size(jobs) > MOST_JOBS)
        return fail_null(error, ERROR_INPUT, "the request's \"jobs\" may list up to %d", MOST_JOBS);
    g_autoptr(GPtrArray) stamps = records_new(report_stamp_type());
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        ReportStamp *stamp = reports_stamp(query->store, json_integer_value(json_array_get(jobs, i)), error);
        if (!stamp)
            return NULL;
        g_ptr_array_add(stamps, stamp);
    }
    return reply_with("stamps", records_to_json(report_stamp_type(), stamps));
}

static char *read_last(Query *query, GError **error)
{
    const char *device = json_get_text_or(query->request, "device", "cpu");
    g_autoptr(GpuChoice) gpus = NULL;
    if (!streq(device, "cpu") && !json_get_text(query->request, "executor")) {
        g_autoptr(Inventory) inventory = inventory_take();
        if (!inventory_leaves_cpu(inventory, device)) {
            gpus = inventory_match(inventory, device, error);
            if (!gpus)
                return NULL;
        }
    }
    return reply_with("pin", jobs_last_pin(query->store, query->request, gpus ? gpus->model : NULL, error));
}

bool query_report(Session *session, json_t *request, GError **error)
{
    return start(session, request, read_report);
}

bool query_compare(Session *session, json_t *request, GError **error)
{
    return start(session, request, read_comparison);
}

bool query_results(Session *session, json_t *request, GError **error)
{
    return start(session, request, read_results);
}

bool query_documents(Session *session, json_t *request, GError **error)
{
    return start(session, request, read_documents);
}

bool query_history(Session *session, json_t *request, GError **error)
{
    return start(session, request, read_history);
}

bool query_stamps(Session *session, json_t *request, GError **error)
{
    return start(session, request, read_stamps);
}

bool query_last(Session *session, json_t *request, GError **error)
{
    return start(session, request, read_last);
}

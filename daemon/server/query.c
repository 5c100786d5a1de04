/* Reports and history. These can be large, so they are read and serialised in the thread pool, each on a
 * connection of its own. */
#include "daemon/gpu/inventory.h"
#include "daemon/server/session.h"
#include "daemon/store/compare.h"
#include "daemon/store/history.h"
#include "daemon/store/imports.h"
#include "daemon/store/report.h"
#include "daemon/store/results.h"

enum { ROWS_PER_PAGE = 500 };

typedef json_t *Answer(Store *store, const json_t *request, GError **error);

typedef struct {
    Connection *connection;
    const char *database;
    json_t *request;
    Store *store;
    Answer *answer;
    const char *member; /* of the reply, for the answer */
    Results *results;
    char *line;
    bool more; /* `line` is a page, not the reply */
    GError *error;
} Query;

static Query *query_new(const Session *session, const json_t *request)
{
    Query *query = g_new(Query, 1);
    *query = (Query){ .connection = session->connection,
                      .database = session->config->database,
                      .request = json_deep_copy(request) };
    return query;
}

static void query_free(Query *query)
{
    results_free(query->results);
    store_free(query->store);
    json_decref(query->request);
    g_clear_error(&query->error);
    g_free(query);
}

static void read_answer(void *data)
{
    Query *query = data;
    query->store = store_open_reader(query->database, &query->error);
    json_t *answer = query->store ? query->answer(query->store, query->request, &query->error) : NULL;
    g_autoptr(json_t) reply = answer ? json_pack("{so sb}", query->member, answer, "ok", true) : NULL;
    query->line = reply ? json_to_line(reply) : NULL;
}

static void read_page(void *data)
{
    Query *query = data;
    if (!query->store && (query->store = store_open_reader(query->database, &query->error)))
        query->results = results_open(query->store, query->request, &query->error);
    json_t *rows = query->results ? results_next(query->results, ROWS_PER_PAGE, &query->error) : NULL;
    if (!rows)
        return;
    query->more = json_array_size(rows) == ROWS_PER_PAGE;
    g_autoptr(json_t) message = query->more ? json_pack("{ss so}", "event", "rows", "rows", rows)
                                            : json_pack("{so sb}", "rows", rows, "ok", true);
    query->line = json_to_line(message);
}

static void request_page(void *data);

static void deliver(void *data)
{
    Query *query = data;
    if (query->error) {
        connection_fail(query->connection, query->error);
    } else if (query->more) {
        connection_send_line(query->connection, query->line, request_page, query);
        return;
    } else {
        connection_reply_line(query->connection, query->line);
    }
    query_free(query);
}

static void request_page(void *data)
{
    static const ConnectionWork work = { read_page, deliver };
    Query *query = data;
    if (connection_is_open(query->connection))
        connection_work(query->connection, &work, query);
    else
        query_free(query);
}

static bool answer_with(Session *session, const json_t *request, const char *member, Answer *answer)
{
    static const ConnectionWork work = { read_answer, deliver };
    Query *query = query_new(session, request);
    query->member = member;
    query->answer = answer;
    connection_work(session->connection, &work, query);
    return true;
}

static json_t *read_report(Store *store, const json_t *request, GError **error)
{
    int64_t job = jobs_resolve(store, json_object_get(request, "job"), error);
    return job ? report_load(store, job, json_get_bool(request, "samples"), error) : NULL;
}

bool query_report(Session *session, json_t *request, GError **error)
{
    return answer_with(session, request, "report", read_report);
}

bool query_compare(Session *session, json_t *request, GError **error)
{
    return answer_with(session, request, "report", compare_jobs);
}

bool query_documents(Session *session, json_t *request, GError **error)
{
    return answer_with(session, request, "documents", imports_documents);
}

bool query_history(Session *session, json_t *request, GError **error)
{
    return answer_with(session, request, "history", history_page);
}

static json_t *read_last(Store *store, const json_t *request, GError **error)
{
    const char *device = json_get_text_or(request, "device", "cpu");
    g_autoptr(json_t) inventory =
        streq(device, "cpu") || json_get_text(request, "executor") ? NULL : inventory_take();
    g_autoptr(json_t) gpus = inventory ? inventory_match(inventory, device, error) : NULL;
    return gpus || !inventory ? jobs_last_pin(store, request, json_get_text(gpus, "model"), error) : NULL;
}

bool query_last(Session *session, json_t *request, GError **error)
{
    return answer_with(session, request, "pin", read_last);
}

bool query_results(Session *session, json_t *request, GError **error)
{
    request_page(query_new(session, request));
    return true;
}

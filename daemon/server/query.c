/* Reports and history. These can be large, so they are read and serialised in the thread pool, each on a
 * connection of its own. One piece is made only once the client has taken the last. */
#include <malloc.h>

#include "daemon/analysis/compare.h"
#include "daemon/analysis/report.h"
#include "daemon/gpu/inventory.h"
#include "daemon/server/session.h"
#include "daemon/store/history.h"
#include "daemon/store/imports.h"
#include "daemon/store/results.h"
#include "schema/protocol.h"

enum { ROWS_PER_PAGE = 500, PART_BYTES = 256 << 10 };

typedef json_t *Answer(Store *store, const json_t *request, GError **error);

typedef struct {
    Connection *connection;
    const char *database;
    json_t *request;
    Store *store;
    Answer *answer;
    const char *member; /* of the reply, for the answer */
    Results *results;
    const Drafter *drafter;
    void *drafting; /* its state */
    Draft *draft;
    char *line;
    bool more;    /* `line` is a page or a part, and not the end of the reply */
    bool is_long; /* it has taken several pieces */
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
    if (query->drafting)
        query->drafter->free(query->drafting);
    draft_free(query->draft);
    store_free(query->store);
    json_decref(query->request);
    g_clear_error(&query->error);
    /* glibc would keep what the pool's threads have freed. */
    if (query->is_long)
        malloc_trim(0);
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

static bool begin_report(Query *query)
{
    query->store = store_open_reader(query->database, &query->error);
    query->drafting = query->store ? query->drafter->open(query->store, query->request, &query->error) : NULL;
    if (!query->drafting)
        return false;
    query->draft = draft_new();
    draft_open_object(query->draft, NULL);
    draft_open_object(query->draft, "report");
    return true;
}

/* The reply is still one line. `ok` comes last, so that a failure half way through can be told. */
static void read_part(void *data)
{
    Query *query = data;
    if (!query->draft && !begin_report(query))
        return;
    Draft *draft = query->draft;
    g_autoptr(GError) problem = NULL;
    while (!problem && draft_depth(draft) > 1 && draft_size_bytes(draft) < PART_BYTES)
        query->drafter->write(query->drafting, draft, &problem);
    query->more = !problem && draft_depth(draft) > 1;
    if (!query->more) {
        g_autoptr(json_t) ending = problem ? protocol_error_reply(problem) : json_pack("{sb}", "ok", true);
        while (draft_depth(draft) > 1)
            draft_close(draft);
        draft_extend(draft, ending);
        draft_close(draft);
    }
    query->line = draft_take(draft);
}

static void request_piece(void *data);

static void deliver(void *data)
{
    Query *query = data;
    if (query->error) {
        connection_fail(query->connection, query->error);
    } else if (query->more) {
        query->is_long = true;
        if (query->drafter)
            connection_send_part(query->connection, query->line, request_piece, query);
        else
            connection_send_line(query->connection, query->line, request_piece, query);
        return;
    } else {
        connection_reply_line(query->connection, query->line);
    }
    query_free(query);
}

static void request_piece(void *data)
{
    static const ConnectionWork page = { read_page, deliver }, part = { read_part, deliver };
    Query *query = data;
    if (connection_is_open(query->connection))
        connection_work(query->connection, query->drafter ? &part : &page, query);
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

static bool answer_in_parts(Session *session, const json_t *request, const Drafter *drafter)
{
    Query *query = query_new(session, request);
    query->drafter = drafter;
    request_piece(query);
    return true;
}

bool query_report(Session *session, json_t *request, GError **error)
{
    return answer_in_parts(session, request, &report_drafter);
}

bool query_compare(Session *session, json_t *request, GError **error)
{
    return answer_in_parts(session, request, &compare_drafter);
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
    g_autoptr(Inventory) inventory =
        streq(device, "cpu") || json_get_text(request, "executor") ? NULL : inventory_take();
    g_autoptr(GpuChoice) gpus = inventory ? inventory_match(inventory, device, error) : NULL;
    return gpus || !inventory ? jobs_last_pin(store, request, gpus ? gpus->model : NULL, error) : NULL;
}

bool query_last(Session *session, json_t *request, GError **error)
{
    return answer_with(session, request, "pin", read_last);
}

bool query_results(Session *session, json_t *request, GError **error)
{
    request_piece(query_new(session, request));
    return true;
}

#include "daemon/runner/workloads/request.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/runner/job/footprint.h"
#include "daemon/runner/workloads/traces.h"

/* All of a case's workers share one list of the files that its command writes. */
static void send_products(Worker *worker, const Case *id)
{
    const PlacedVariant *placed = worker_variant(worker);
    bool compared = placed->attempt->spec->parity.files;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, id->name, -1);
    g_autofree char *path = g_strconcat(placed->attempt->scratch_dir, "/products-", digest, NULL);
    /* /dev/null is a list that is there already, and empty. */
    worker_send(worker, "products", compared ? path : "/dev/null",
                compared && !placed->variant->in_place ? "1" : "0");
}

void request_open(Worker *worker, const Case *id, bool recheck)
{
    const PlacedVariant *placed = worker_variant(worker);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    strv_add(builder, "open", recheck ? "recheck" : worker_purpose(worker)->name,
             workload_kind(placed)->names_cases ? id->name : id->benchmark);
    for (guint i = 0; i < id->values->len; i++) {
        const CaseValue *value = &g_array_index(id->values, CaseValue, i);
        strv_add(builder, value->axis, value->is_integer ? "int" : "text", value->text);
    }
    const AxisValue *setting = &placed->variant->setting;
    if (setting->text)
        strv_add(builder, placed->attempt->spec->compare, setting->is_integer ? "int" : "text",
                 setting->text);
    g_auto(GStrv) fields = g_strv_builder_end(builder);
    worker_begin_case(worker);
    if (workload_kind(placed)->whole_process)
        send_products(worker, id);
    worker_send_fields(worker, (const char *const *)fields);
}

void request_restore(const CaseResult *case_result, Worker *worker)
{
    const PlacedVariant *placed = worker_variant(worker);
    if (case_result->conduct.restored && !workload_kind(placed)->whole_process &&
        !result_is_untimed(&case_result->results[placed->position]))
        worker_send(worker, "restore", case_result->conduct.restored);
}

void request_reading(Worker *worker)
{
    if (workload_kind(worker_variant(worker))->has_lazy_results)
        worker_send(worker, "read");
}

void request_conduct(const CaseResult *case_result, Worker *worker)
{
    request_restore(case_result, worker);
    if (case_result->conduct.counts_reading)
        request_reading(worker);
}

static void send_run(Worker *worker, int64_t dropped, int64_t calls, const char *clock)
{
    char numbers[2][24];
    snprintf(numbers[0], sizeof numbers[0], "%" PRId64, dropped);
    snprintf(numbers[1], sizeof numbers[1], "%" PRId64, calls);
    worker_send(worker, "run", numbers[0], numbers[1], clock);
}

void request_run(Worker *worker, int64_t dropped, int64_t calls, bool own_time)
{
    send_run(worker, dropped, calls, own_time ? "own" : NULL);
}

void request_metered_run(Worker *worker, int64_t dropped, int64_t calls)
{
    send_run(worker, dropped, calls, "cpu");
}

/* A worker reports the times that come before device_ns. */
enum { REPORTED_TIMES = TIME_DEVICE };

/* A negative figure is none. */
static double read_figure(char **fields, guint index)
{
    double value = index < g_strv_length(fields) && *fields[index] ? g_ascii_strtod(fields[index], NULL) : -1;
    return value >= 0 && isfinite(value) ? value : NAN;
}

bool request_await_used(Worker *worker, int64_t limit_ns, double total_ns[TIME_N_METRICS], Used *used,
                        GError **error)
{
    enum { CPU = 1 + REPORTED_TIMES + 1, OWN, PEAK }; /* after the counters */
    g_auto(GStrv) fields = worker_receive_fields(worker, REPORTED_TIMES, limit_ns, error);
    if (!fields)
        return false;
    for (guint i = 0; i < REPORTED_TIMES; i++)
        total_ns[i] = read_figure(fields, 1 + i);
    total_ns[TIME_DEVICE] = NAN;
    *used = (Used){ read_figure(fields, CPU), read_figure(fields, OWN), read_figure(fields, PEAK) };
    return true;
}

bool request_await_times(Worker *worker, int64_t limit_ns, double total_ns[TIME_N_METRICS], GError **error)
{
    return request_await_used(worker, limit_ns, total_ns, &(Used){ 0 }, error);
}

bool request_others(Worker *worker, int64_t limit_ns, Others *others, GError **error)
{
    worker_send(worker, "usage");
    g_auto(GStrv) fields = worker_receive_fields(worker, 2, limit_ns, error);
    if (fields)
        *others = (Others){ fmax(read_figure(fields, 1), 0), fmax(read_figure(fields, 2), 0) };
    return fields != NULL;
}

bool request_await_counters(Worker *worker, int64_t limit_ns, GPtrArray *figures, GError **error)
{
    g_auto(GStrv) fields = worker_receive_fields(worker, REPORTED_TIMES, limit_ns, error);
    if (!fields)
        return false;
    const char *text = fields[1 + REPORTED_TIMES], *metric;
    g_autoptr(json_t) counters = text ? json_loads(text, 0, NULL) : NULL;
    json_t *value;
    json_object_foreach(counters, metric, value)
        figures_set(figures, metric, json_number_value(value), json_string_value(value));
    return true;
}

static void set_remark(Remarks *remarks, const char *name, const char *text)
{
    for (const Member *member = remarks_type()->members; member->name; member++) {
        if (!streq(member->key ? member->key : member->name, name))
            continue;
        void *field = (char *)remarks + member->offset;
        if (member->kind == MEMBER_TEXT)
            set_text(field, text);
        else if (member->kind == MEMBER_BOOL)
            *(bool *)field = true;
        else
            *(int64_t *)field = g_ascii_strtoll(text, NULL, 10);
    }
}

Remarks *request_await_remarks(Worker *worker, int64_t limit_ns, GError **error)
{
    g_auto(GStrv) fields = worker_receive_fields(worker, 0, limit_ns, error);
    if (!fields)
        return NULL;
    Remarks *remarks = remarks_new();
    for (char **field = fields + 1; field[0] && field[1]; field += 2)
        if (*field[1])
            set_remark(remarks, field[0], field[1]);
    return remarks;
}

bool request_close(Worker *worker, int64_t limit_ns, GError **error)
{
    worker_send(worker, "close");
    return worker_receive_ok(worker, limit_ns, error);
}

bool request_tracing(Worker *worker, GError **error)
{
    g_autofree char *dir = traces_reset(worker_variant(worker), error);
    if (!dir)
        return false;
    worker_set_purpose(worker, &for_tracing);
    worker_send(worker, "trace", dir);
    return worker_receive_ok(worker, worker_load_limit_ns(worker), error);
}

Remarks *request_call(const CaseResult *case_result, Worker *worker, int64_t calls, const char *path,
                      double *took_ns, GError **error)
{
    int64_t limit_ns = case_result_hang_limit_ns(case_result, case_result_verify_ns(case_result));
    double total_ns[TIME_N_METRICS];
    request_open(worker, case_result->id, false);
    if (!worker_receive_ok(worker, limit_ns, error))
        return NULL;
    request_restore(case_result, worker);
    footprint_mark_call(worker_variant(worker), true);
    request_run(worker, 0, calls, false);
    int64_t further_ns = 2 * (calls - 1) * (int64_t)case_result_baseline(case_result)->call_ns;
    bool called = request_await_times(worker, limit_ns + further_ns, total_ns, error);
    footprint_mark_call(worker_variant(worker), false);
    if (!called)
        return NULL;
    if (took_ns)
        *took_ns = total_ns[TIME_COMPLETED];
    worker_send(worker, "close", path);
    return request_await_remarks(worker, limit_ns, error);
}

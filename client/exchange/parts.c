#include "client/exchange/parts.h"

#include <math.h>

enum { CASES_PER_PART = 250, SAMPLES_PER_PART = 50000, DOCUMENT_BYTES_PER_PART = 1 << 20 };

static const char *first_of(const char *given, const char *own, const char *fallback)
{
    return given ? given : own ? own : fallback;
}

static const char *variant_of(const ResultRun *run, const Origin *origin)
{
    return first_of(origin->variant, run->variant, "default");
}

static json_t *describe_variant(const ResultFile *file, const ResultRun *run, const Origin *origin)
{
    g_autofree char *method = g_strconcat("import/", file->format, NULL);
    return json_pack("{so so sb ss ss sO}", "device",
                     json_text(first_of(origin->device, run->device, "unknown")), "revision",
                     json_text(first_of(origin->revision, run->revision, NULL)), "dirty",
                     run->dirty && !origin->revision, "workload",
                     json_get_text_or(run->environment, "workload_sha256", ""), "method",
                     first_of(run->method, method, NULL), "environment", run->environment);
}

/* More samples than a part holds are thinned evenly. */
static json_t *describe_samples(const GArray *samples_ns, size_t most)
{
    json_t *samples = json_array();
    for (size_t i = 0; i < samples_ns->len; i += (samples_ns->len + most - 1) / most)
        json_array_append_new(samples, json_real(g_array_index(samples_ns, double, i)));
    return json_pack("{so}", MAIN_METRIC, samples);
}

static json_t *describe_result(const ResultCase *result, size_t most_samples)
{
    json_t *description = json_object(), *metrics = json_ensure_object(description, "metrics");
    for (guint i = 0; i < result->figures->len; i++) {
        const Figure *figure = &g_array_index(result->figures, Figure, i);
        json_object_set_new(metrics, figure->metric,
                            figure->why ? json_string(figure->why) : json_real(figure->value));
    }
    if (result->parity != PARITY_UNCHECKED)
        json_set_text(description, "parity", parity_names[result->parity]);
    if (result->detail)
        json_set_text(description, "detail", result->detail);
    if (result->samples_ns)
        json_object_set_new(description, "samples", describe_samples(result->samples_ns, most_samples));
    return description;
}

static json_t *case_entry(json_t *cases, const Case *id)
{
    json_t *entry = json_ensure_object(cases, id->name);
    if (json_object_size(entry))
        return entry;
    json_set_text(entry, "name", id->name);
    json_set_text(entry, "benchmark", id->benchmark);
    json_t *axes = json_ensure_object(entry, "axes");
    for (guint i = 0; i < id->values->len; i++)
        json_set_text(axes, g_array_index(id->values, CaseValue, i).axis,
                      g_array_index(id->values, CaseValue, i).text);
    return entry;
}

static size_t count_samples(json_t *entry)
{
    const char *variant;
    json_t *result;
    size_t count = 0;
    json_object_foreach(json_object_get(entry, "results"), variant, result)
        count += json_array_size(json_object_get(json_object_get(result, "samples"), MAIN_METRIC));
    return count;
}

/* Takes `body`, and keeps its members' text. */
static void add_body(GPtrArray *bodies, json_t *body)
{
    g_ptr_array_add(bodies, json_to_line(body));
    json_decref(body);
}

static void cut_cases(GPtrArray *bodies, json_t *cases, json_t *units)
{
    json_t *some = json_array(), *entry;
    size_t samples = 0;
    const char *name;
    json_object_foreach(cases, name, entry) {
        if (json_array_size(some) == CASES_PER_PART || samples >= SAMPLES_PER_PART) {
            add_body(bodies, json_pack("{so sO}", "cases", some, "units", units));
            some = json_array();
            samples = 0;
        }
        json_array_append(some, entry);
        samples += count_samples(entry);
    }
    add_body(bodies, json_pack("{so sO}", "cases", some, "units", units));
}

static void cut_document(GPtrArray *bodies, const char *text, const char *variant, const char *name)
{
    for (const char *end = text + strlen(text), *cut; text < end; text = cut) {
        cut = end - text > DOCUMENT_BYTES_PER_PART ? g_utf8_prev_char(text + DOCUMENT_BYTES_PER_PART) : end;
        add_body(bodies, json_pack("{s{ss so ss%}}", "document", "variant", variant, "name", json_text(name),
                                   "text", text, (size_t)(cut - text)));
    }
}

static const char *main_metric(const json_t *units)
{
    static const char *const usual[] = { MAIN_METRIC, "completed_ns" };
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (json_object_get(units, usual[i]))
            return usual[i];
    return json_object_size(units) ? json_object_iter_key(json_object_iter((json_t *)units)) : MAIN_METRIC;
}

static void add_parts(GPtrArray *parts, json_t *header, const GPtrArray *bodies, const ResultRun *run,
                      const Origin *origin)
{
    /* A time that the file does not state is no part of what it is. */
    json_set_int(header, "time", run->time);
    g_autofree char *identity = json_to_line(header);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)identity, -1);
    EACH(const char, body, bodies)
        g_checksum_update(sum, (const guchar *)body, -1);
    g_autofree char *digest = g_strndup(g_checksum_get_string(sum), 32);
    g_autofree char *batch = origin->batch
                                 ? g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)origin->batch,
                                                             strlen(origin->batch), identity, -1)
                                 : NULL;
    json_set_text(header, "key", batch ? batch : digest);
    json_set_int(header, "time", run->time ? run->time : origin->time);
    g_autofree char *job = json_to_line(header);
    EACH(const char, body, bodies)
        g_ptr_array_add(
            parts, g_strdup_printf("{\"key\":\"%s/%u\",\"job\":%s,%s", digest, body_index, job, body + 1));
}

/* The runs from `first` up to `end` are one job. */
static void add_job(GPtrArray *parts, const ResultFile *file, guint first, guint end, const Origin *origin)
{
    const ResultRun *leader = file->runs->pdata[first];
    g_autoptr(json_t) cases = json_object();
    g_autoptr(json_t) units = json_object();
    json_t *variants = json_object();
    for (guint i = first; i < end; i++) {
        const ResultRun *run = file->runs->pdata[i];
        json_object_set_new(variants, variant_of(run, origin), describe_variant(file, run, origin));
        EACH(const ResultCase, result, run->cases) {
            json_object_set_new(json_ensure_object(case_entry(cases, result->id), "results"),
                                variant_of(run, origin),
                                describe_result(result, MAX(SAMPLES_PER_PART / (end - first), 1)));
            result_case_describe_units(result, units);
        }
    }
    g_autoptr(GPtrArray) bodies = g_ptr_array_new_with_free_func(g_free);
    cut_cases(bodies, cases, units);
    if (file->document)
        cut_document(bodies, file->document, variant_of(leader, origin), origin->document);

    /* Commands take a job's id or its name in the same place. */
    bool usable = leader->name && leader->name[strspn(leader->name, G_CSET_DIGITS)];
    g_autoptr(json_t) header =
        json_pack("{ss ss ss so}", "name", first_of(origin->name, usable ? leader->name : NULL, file->format),
                  "format", file->format, "metric", main_metric(units), "variants", variants);
    add_parts(parts, header, bodies, leader, origin);
}

GPtrArray *parts_make(const ResultFile *file, const Origin *origin)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
    const ResultRun *const *runs = (const ResultRun *const *)file->runs->pdata;
    for (guint first = 0, end; first < file->runs->len; first = end) {
        for (end = first; end < file->runs->len && runs[end]->job == runs[first]->job;)
            end++;
        add_job(parts, file, first, end, origin);
    }
    return parts;
}

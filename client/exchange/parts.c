/* The cases are written in the form that schema/protocol.h describes. */
#include "client/exchange/parts.h"

enum {
    SAMPLES_PER_CASE = 50000,
    CASE_BYTES_PER_PART = 32 << 10,
    USUAL_CASE_BYTES = 256,
    SAMPLE_BYTES = 20,
    DOCUMENT_BYTES_PER_PART = 1 << 20
};

static const char *first_of(const char *given, const char *own, const char *fallback)
{
    if (given)
        return given;
    return own ? own : fallback;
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

/* More samples than `most` are thinned evenly. */
static json_t *describe_samples(const GArray *samples_ns, size_t most)
{
    json_t *samples = json_array();
    for (size_t i = 0; i < samples_ns->len; i += (samples_ns->len + most - 1) / most)
        json_array_append_new(samples, json_real(g_array_index(samples_ns, double, i)));
    return json_pack("{so}", MAIN_METRIC, samples);
}

static void write_text(GString *out, const char *before, const char *text)
{
    json_quote(g_string_append(out, before), text, strlen(text));
}

/* NULL if the result has only figures. */
static char *describe_result(const ResultCase *result, size_t most_samples)
{
    if (result->parity == PARITY_UNCHECKED && !result->detail && !result->samples_ns && !result->version &&
        !result->edition && !result->metric)
        return NULL;
    g_autoptr(json_t) more =
        json_pack("{ss so* so* ss* ss* ss*}", "parity", parity_names[result->parity], "detail",
                  result->detail ? json_text(result->detail) : NULL, "samples",
                  result->samples_ns ? describe_samples(result->samples_ns, most_samples) : NULL, "workload",
                  result->version, "edition", result->edition, "metric", result->metric);
    /* Two cases may track figures of different units. */
    if (result->metric)
        result_case_describe_units(result, json_ensure_object(more, "units"));
    return json_to_line(more);
}

static void write_result(GString *out, const char *variant, const ResultCase *result, size_t most_samples)
{
    g_autofree char *text = describe_result(result, most_samples);
    write_text(out, ",[", variant);
    g_string_append(g_string_append_c(out, ','), text ? text : "null");
    for (guint i = 0; i < result->figures->len; i++) {
        const Figure *figure = &g_array_index(result->figures, Figure, i);
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        write_text(out, ",", figure->metric);
        if (figure->why)
            write_text(out, ",", figure->why);
        else
            g_string_append(g_string_append_c(out, ','),
                            g_ascii_formatd(number, sizeof number, "%.15g", figure->value));
    }
    g_string_append_c(out, ']');
}

/* The text of a case, which is still open for results, and how much of a part it fills. */
typedef struct {
    GString *text;
    size_t weight;
} Entry;

static void free_text(void *text)
{
    g_string_free(text, true);
}

static void free_entry(void *entry)
{
    free_text(((Entry *)entry)->text);
    g_free(entry);
}

static Entry *case_entry(GPtrArray *entries, GHashTable *by_name, const Case *id)
{
    Entry *entry = g_hash_table_lookup(by_name, id->name);
    if (entry)
        return entry;
    GString *text = g_string_sized_new(255);
    write_text(text, "[", id->name);
    write_text(text, ",", id->benchmark);
    g_string_append(text, ",[");
    for (guint i = 0; i < id->values->len; i++) {
        write_text(text, i ? "," : "", g_array_index(id->values, CaseValue, i).axis);
        write_text(text, ",", g_array_index(id->values, CaseValue, i).text);
    }
    entry = g_new0(Entry, 1);
    entry->text = g_string_append_c(text, ']');
    g_ptr_array_add(entries, entry);
    g_hash_table_insert(by_name, id->name, entry);
    return entry;
}

/* A file with a digest must be cut in the same places whatever other files say of its names and units. */
static size_t weigh_entry(const ResultFile *file, const Entry *entry, const ResultCase *result)
{
    if (!file->digest)
        return entry->text->len + strlen(",]");
    size_t weight =
        USUAL_CASE_BYTES + SAMPLE_BYTES * (result->samples_ns ? (size_t)result->samples_ns->len : 0);
    for (guint i = 0; i < result->id->values->len; i++)
        weight += strlen(g_array_index(result->id->values, CaseValue, i).text);
    return weight;
}

/* A body is the text of some of a part's members, each after a comma. */
static GString *add_body(GPtrArray *bodies)
{
    g_ptr_array_add(bodies, g_string_new(NULL));
    return bodies->pdata[bodies->len - 1];
}

static void cut_cases(GPtrArray *bodies, const GPtrArray *entries, const json_t *units)
{
    g_autofree char *described = json_to_line(units);
    guint next = 0;
    do {
        GString *body = add_body(bodies);
        g_string_append_printf(body, ",\"units\":%s,\"cases\":[", described);
        for (size_t filled = 0; next < entries->len && filled <= CASE_BYTES_PER_PART; next++) {
            const Entry *entry = entries->pdata[next];
            g_string_append(body, filled ? "," : "");
            g_string_append_c(g_string_append(body, entry->text->str), ']');
            filled += entry->weight;
        }
        g_string_append_c(body, ']');
    } while (next < entries->len);
}

/* Its first piece goes with the last cases, so that most files make one part. */
static void cut_document(GPtrArray *bodies, const char *whole, const char *variant, const char *name)
{
    for (const char *text = whole, *end = text + strlen(text), *cut; text < end; text = cut) {
        cut = end - text > DOCUMENT_BYTES_PER_PART ? g_utf8_prev_char(text + DOCUMENT_BYTES_PER_PART) : end;
        GString *body = text == whole ? bodies->pdata[bodies->len - 1] : add_body(bodies);
        write_text(body, ",\"document\":{\"variant\":", variant);
        write_text(body, ",\"name\":", name);
        json_quote(g_string_append(body, ",\"text\":"), text, (size_t)(cut - text));
        g_string_append_c(body, '}');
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

static char *digest_job(const ResultFile *file, const char *identity, const GPtrArray *bodies)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)identity, -1);
    if (file->digest)
        g_checksum_update(sum, (const guchar *)file->digest, -1);
    else
        EACH(const GString, body, bodies)
            g_checksum_update(sum, (const guchar *)body->str, (gssize)body->len);
    return g_strndup(g_checksum_get_string(sum), 32);
}

static void add_parts(GPtrArray *parts, json_t *header, const GPtrArray *bodies, const ResultFile *file,
                      const ResultRun *run, const Origin *origin)
{
    /* A time that the file does not state is no part of what it is. */
    json_set_int(header, "time", run->time);
    g_autofree char *identity = json_to_line(header);
    g_autofree char *digest = digest_job(file, identity, bodies);
    g_autofree char *batch = origin->batch
                                 ? g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)origin->batch,
                                                             strlen(origin->batch), identity, -1)
                                 : NULL;
    json_set_text(header, "key", batch ? batch : digest);
    json_set_int(header, "time", run->time || run->is_dated_by_commit ? run->time : origin->time);
    /* A daemon's own rows may be there already, under no key or another. And asv adds to a commit's file. */
    if (run->is_dated_by_commit || (run->time && streq(file->format, "matrixd")))
        json_object_set_new(header, "may_overlap", json_true());
    if (run->is_dated_by_commit)
        json_object_update_new(
            json_object_get(json_object_get(header, "variants"), variant_of(run, origin)),
            json_pack("{sb sI}", "by_commit", true, "ordinal", (json_int_t)origin->ordinal));
    g_autofree char *job = json_to_line(header);
    EACH(const GString, body, bodies) {
        g_autofree char *start = g_strdup_printf("{\"key\":\"%s/%u\",\"job\":%s", digest, body_index, job);
        g_ptr_array_add(parts, g_strconcat(start, body->str, "}", NULL));
    }
}

/* The runs from `first` up to `end` are one job. */
static void add_job(GPtrArray *parts, const ResultFile *file, guint first, guint end, const Origin *origin)
{
    const ResultRun *leader = file->runs->pdata[first];
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(free_entry);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(json_t) units = json_object();
    json_t *variants = json_object();
    for (guint i = first; i < end; i++) {
        const ResultRun *run = file->runs->pdata[i];
        json_object_set_new(variants, variant_of(run, origin), describe_variant(file, run, origin));
        EACH(const ResultCase, result, run->cases) {
            Entry *entry = case_entry(entries, by_name, result->id);
            write_result(entry->text, variant_of(run, origin), result,
                         MAX(SAMPLES_PER_CASE / (end - first), 1));
            entry->weight = weigh_entry(file, entry, result);
            result_case_describe_units(result, units);
        }
    }
    g_autoptr(GPtrArray) bodies = g_ptr_array_new_with_free_func(free_text);
    cut_cases(bodies, entries, units);
    if (file->document)
        cut_document(bodies, file->document, variant_of(leader, origin), origin->document);

    /* Commands take a job's id or its name in the same place. */
    bool usable = leader->name && leader->name[strspn(leader->name, G_CSET_DIGITS)];
    g_autoptr(json_t) header =
        json_pack("{ss ss ss so}", "name", first_of(origin->name, usable ? leader->name : NULL, file->format),
                  "format", file->format, "metric", main_metric(units), "variants", variants);
    add_parts(parts, header, bodies, file, leader, origin);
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

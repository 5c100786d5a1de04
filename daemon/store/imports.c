/* An import comes in parts, each small enough to store without keeping other clients waiting. A part and its
 * job each have a key, and one that is known is not stored again: so an import that was cut short can be
 * repeated. The cases go from the request to the database as they are, in the form that schema/protocol.h
 * describes. */
#include "daemon/store/imports.h"

#include "daemon/store/db.h"
#include "daemon/store/ingest.h"
#include "daemon/store/series.h"
#include "daemon/store/twins.h"
#include "schema/protocol.h"
#include "schema/util/text.h"

#define IMPORTED_VARIANT_FACTS(X)                                                                            \
    X(TEXT, name)                                                                                            \
    X(TEXT, device, .required = true)                                                                        \
    X(TEXT, revision)                                                                                        \
    X(BOOL, dirty)                                                                                           \
    X(TEXT, workload)                                                                                        \
    X(TEXT, method, .required = true)                                                                        \
    X(JSON, environment)                                                                                     \
    X(BOOL, by_commit) /* it stands where its revision does, if that is known, and not at its time */        \
    X(ID, ordinal)
DECLARE_RECORD(ImportedVariant, imported_variant, IMPORTED_VARIANT_FACTS)

#define IMPORTED_JOB(X)                                                                                      \
    X(TEXT, key, .required = true)                                                                           \
    X(TEXT, name, .required = true)                                                                          \
    X(TEXT, format, .required = true)                                                                        \
    X(TEXT, metric, .required = true)                                                                        \
    X(MAP, variants, imported_variant)                                                                       \
    X(INT, time)                                                                                             \
    X(BOOL, may_overlap) /* a daemon's own rows may be there already, under no key or another */
DECLARE_RECORD(ImportedJob, imported_job, IMPORTED_JOB)

#define IMPORTED_PART(X)                                                                                     \
    X(TEXT, key, .required = true)                                                                           \
    X(RECORD, job, ImportedJob, imported_job, .required = true)                                              \
    X(JSON, units)                                                                                           \
    X(JSON, cases)                                                                                           \
    X(RECORD, document, StoredDocument, stored_document)
DECLARE_RECORD(ImportedPart, imported_part, IMPORTED_PART)

/* A part that is being stored. Its job is made only once there is something to put in it. */
typedef struct {
    Store *store;
    const ImportedPart *part;
    int64_t owner;
    int64_t job, ordinal, next_position; /* 0 until then */
    int64_t holder;                      /* a job that has some of the part's values already */
    GHashTable *twins;                   /* by variant, if the job may overlap */
} Intake;

static void intake_clear(Intake *intake)
{
    g_hash_table_unref(intake->twins);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Intake, intake_clear)

static bool fail_malformed(const char *what, GError **error)
{
    return fail(error, ERROR_INPUT, "in an import, %s", what);
}

static bool look_up(Store *store, const char *key, int64_t *job, GError **error)
{
    *job = db_count(store, error, "SELECT job FROM imports WHERE key = ?", "t", key);
    return *job >= 0;
}

static bool remember(const Intake *intake, const char *key, GError **error)
{
    return db_run(intake->store, error, "REPLACE INTO imports VALUES (?, ?)", "ti", key, intake->job);
}

static bool add_job(Intake *intake, GError **error)
{
    const ImportedJob *job = intake->part->job;
    const ImportedVariant *first = job->variants->pdata[0];
    if (!db_run(intake->store, error,
                "INSERT INTO jobs (name, state, owner, priority, device, attached, seed, settings, findings, "
                "submitted_at, measured_at, finished_at) VALUES (?1, 'done', ?2, 0, ?3, 0, 0, "
                "json_object('measure', json_object('metric', ?4)), json_object('imported', ?5), ?6, ?7, ?6)",
                "titttii", job->name, intake->owner, first->device, job->metric, job->format,
                (int64_t)time(NULL), job->time))
        return false;
    intake->job = sqlite3_last_insert_rowid(intake->store->db);
    EACH(const ImportedVariant, variant, job->variants)
        if (!db_run(
                intake->store, error,
                "INSERT INTO variants (job, position, name, role, revision, dirty, device, workload, method, "
                "environment, ordinal) VALUES (?, ?, ?, 'imported', ?, ?, ?, ?, ?, ?, nullif(?, 0))",
                "iittitttji", intake->job, (int64_t)variant_index, variant->name, variant->revision,
                (int64_t)variant->dirty, variant->device, variant->workload, variant->method,
                variant->environment, variant->ordinal))
            return false;
    return remember(intake, job->key, error);
}

/* An earlier part may have made it. */
static bool ensure_job(Intake *intake, GError **error)
{
    if (intake->job)
        return true;
    if (!look_up(intake->store, intake->part->job->key, &intake->job, error))
        return false;
    if (!intake->job && !add_job(intake, error))
        return false;
    g_autoptr(json_t) rows =
        db_rows(intake->store, error,
                "SELECT measured_at, (SELECT max(position) FROM cases WHERE job = ?1) + 1 AS next "
                "FROM jobs WHERE id = ?1",
                "i", intake->job);
    intake->ordinal = json_get_int(json_array_get(rows, 0), "measured_at");
    intake->next_position = json_get_int(json_array_get(rows, 0), "next");
    return rows != NULL;
}

/* The text of an object, from its names and values in turn; NULL unless they are strings in pairs. */
static char *axes_text(const json_t *axes)
{
    g_autoptr(GString) text = g_string_new("{");
    for (size_t i = 0; i < json_array_size(axes); i += 2) {
        const char *name = json_text_at(axes, i), *value = json_text_at(axes, i + 1);
        if (!name || !value)
            return NULL;
        json_quote(g_string_append(text, i ? "," : ""), name, strlen(name));
        json_quote(g_string_append_c(text, ':'), value, strlen(value));
    }
    return g_strconcat(text->str, "}", NULL);
}

/* Stores the case, and says in `subject` where. */
static bool add_case(Intake *intake, const json_t *entry, Subject *subject, GError **error)
{
    const char *benchmark = json_text_at(entry, IMPORTED_BENCHMARK);
    g_autofree char *axes = axes_text(json_array_get(entry, IMPORTED_AXES));
    if (!subject->case_name || !benchmark || !axes)
        return fail_malformed("a case needs a name, a benchmark and axes", error);
    if (!ensure_job(intake, error))
        return false;
    subject->job = intake->job;
    subject->case_position = intake->next_position++;
    return db_run(intake->store, error, "INSERT INTO cases VALUES (?, ?, ?, ?, ?)", "iittt", subject->job,
                  subject->case_position, subject->case_name, benchmark, axes);
}

static const char *parity_of(const json_t *more)
{
    return json_get_text_or(more, "parity", parity_names[PARITY_UNCHECKED]);
}

static bool add_result(Store *store, const Subject *subject, const json_t *more, const GArray *figures,
                       GError **error)
{
    const char *parity = parity_of(more);
    if (text_index(parity, parity_names) < 0)
        return fail_malformed("a result needs a known \"parity\"", error);
    bool has_value = false, lacks_time = false;
    for (guint i = 0; i < figures->len; i++) {
        const Figure *figure = &g_array_index(figures, Figure, i);
        has_value = has_value || !figure->why;
        lacks_time = lacks_time || (figure->why && streq(figure->metric, MAIN_METRIC));
        if (!series_add(store, subject, figure, error))
            return false;
    }
    const json_t *samples = json_object_get(more, "samples");
    if (json_is_object(samples) &&
        !db_run(store, error, "INSERT INTO rounds VALUES (?, ?, ?, 1, 1, ?)", "iitj", subject->job,
                subject->case_position, subject->variant, samples))
        return false;
    return db_run(
        store, error,
        "INSERT INTO comparisons (job, case_position, variant, parity, detail, notes, gate, rounds, more) "
        "VALUES (?, ?, ?, ?, ?, '[]', 'pass', ?, iif(?7 IS NULL, NULL, json_object('metric', ?7)))",
        "iitttit", subject->job, subject->case_position, subject->variant, parity,
        json_get_text(more, "detail"), (int64_t)(has_value && !lacks_time), json_get_text(more, "metric"));
}

static GArray *read_figures(const json_t *result, const json_t *units, GError **error)
{
    const json_t *own_units = json_object_get(json_array_get(result, IMPORTED_MORE), "units");
    g_autoptr(GArray) figures = g_array_new(false, false, sizeof(Figure));
    for (size_t i = IMPORTED_VALUES; i < json_array_size(result); i += 2) {
        const json_t *value = json_array_get(result, i + 1);
        if (!json_text_at(result, i) || !(json_is_number(value) || json_is_string(value)))
            return fail_null(error, ERROR_INPUT,
                             "in an import, a result needs a value after each metric's name");
        Figure figure = ingest_figure(json_text_at(result, i), value, own_units ? own_units : units);
        g_array_append_val(figures, figure);
    }
    return g_steal_pointer(&figures);
}

static Subject subject_of(const ImportedJob *job, const ImportedVariant *variant)
{
    return (Subject){ .name = job->name,
                      .variant = variant->name,
                      .device = variant->device,
                      .workload = variant->workload,
                      .whole = variant->workload,
                      .method = variant->method,
                      .ordinal = job->time };
}

/* A case is left out if all its results are stored already. */
static bool add_entry(Intake *intake, const json_t *entry, GError **error)
{
    const ImportedJob *job = intake->part->job;
    Subject stored = { .case_name = json_text_at(entry, IMPORTED_NAME) };
    if (!job->may_overlap && !add_case(intake, entry, &stored, error))
        return false;
    for (size_t i = IMPORTED_RESULTS; i < json_array_size(entry); i++) {
        const json_t *result = json_array_get(entry, i), *more = json_array_get(result, IMPORTED_MORE);
        const ImportedVariant *variant = list_find(job->variants, json_text_at(result, IMPORTED_VARIANT));
        if (!variant)
            return fail_malformed("a result needs one of its job's variants", error);
        Subject subject = subject_of(job, variant);
        subject.case_name = stored.case_name;
        subject.workload = json_get_text_or(more, "workload", variant->workload);
        subject.edition = json_get_text(more, "edition");
        g_autoptr(GArray) figures = read_figures(result, intake->part->units, error);
        if (!figures)
            return false;
        Twins *twins = g_hash_table_lookup(intake->twins, variant);
        int64_t holder = twins ? twins_remove_stored(twins, &subject, parity_of(more), figures, error) : 0;
        if (holder < 0)
            return false;
        if (!intake->holder)
            intake->holder = holder;
        if (holder)
            continue;
        if (!stored.job && !add_case(intake, entry, &stored, error))
            return false;
        subject.job = stored.job;
        subject.case_position = stored.case_position;
        subject.ordinal = variant->ordinal ? variant->ordinal : intake->ordinal;
        if (!add_result(intake->store, &subject, more, figures, error))
            return false;
    }
    return true;
}

/* The job's own earlier parts are no twin. */
static bool find_twins(Intake *intake, GError **error)
{
    const ImportedJob *job = intake->part->job;
    int64_t own;
    if (!look_up(intake->store, job->key, &own, error))
        return false;
    EACH(ImportedVariant, variant, job->variants) {
        Subject subject = subject_of(job, variant);
        Twins *twins = twins_find(intake->store, &subject, variant->revision, own, error);
        if (!twins)
            return false;
        g_hash_table_insert(intake->twins, variant, twins);
    }
    return true;
}

/* Sets the variant's ordinal to the one that all jobs of its commit share. An earlier import may have lacked
 * it. */
static bool place_variant(const Intake *intake, ImportedVariant *variant, GError **error)
{
    Store *store = intake->store;
    if (variant->ordinal && variant->revision &&
        !db_run(store, error, "INSERT INTO commits VALUES (?, ?) ON CONFLICT DO NOTHING", "ti",
                variant->revision, variant->ordinal))
        return false;
    variant->ordinal =
        db_count(store, error, "SELECT max(ordinal, 0) FROM commits WHERE hash = ?", "t", variant->revision);
    if (variant->ordinal <= 0)
        return variant->ordinal == 0;
    Subject subject = subject_of(intake->part->job, variant);
    g_autoptr(Twins) twins = twins_find(store, &subject, variant->revision, 0, error);
    return twins && twins_place(twins, intake->owner, variant->ordinal, error);
}

static bool add_content(Intake *intake, GError **error)
{
    const ImportedPart *part = intake->part;
    if (part->job->may_overlap && !find_twins(intake, error))
        return false;
    for (size_t i = 0; i < json_array_size(part->cases); i++)
        if (!add_entry(intake, json_array_get(part->cases, i), error))
            return false;
    if (intake->holder && !intake->job)
        return true;
    if (!ensure_job(intake, error) || !remember(intake, part->key, error))
        return false;
    return !part->document ||
           db_run(intake->store, error,
                  "INSERT INTO documents VALUES (?, ?, ?, ?) ON CONFLICT (job, variant, name) "
                  "DO UPDATE SET text = text || excluded.text",
                  "ittt", intake->job, part->document->variant, part->document->name, part->document->text);
}

static bool add_part(Store *store, const ImportedPart *part, int64_t owner, json_t *receipts, GError **error)
{
    bool described = part->job->variants->len > 0;
    EACH(ImportedVariant, variant, part->job->variants) {
        described = described && json_is_object(variant->environment);
        if (!variant->workload)
            variant->workload = g_strdup("");
    }
    if (!described)
        return fail_malformed("a job needs \"variants\", each with an \"environment\"", error);
    g_auto(Intake) intake = { .store = store,
                              .part = part,
                              .owner = owner,
                              .twins = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)twins_free) };
    EACH(ImportedVariant, variant, part->job->variants)
        if (variant->by_commit && !place_variant(&intake, variant, error))
            return false;
    if (!look_up(store, part->key, &intake.holder, error))
        return false;
    if (!intake.holder && !add_content(&intake, error))
        return false;
    json_int_t job = intake.job ? intake.job : intake.holder;
    json_array_append_new(receipts, json_pack("{sI sb}", "job", job, "new", intake.job != 0));
    return true;
}

json_t *imports_add(Store *store, const json_t *request, int64_t owner, GError **error)
{
    if (!json_is_array(json_object_get(request, "parts")))
        return fail_null(error, ERROR_INPUT, "the request's \"parts\" must be an array");
    g_autoptr(GPtrArray) parts =
        records_from_json(imported_part_type(), json_object_get(request, "parts"), error);
    if (!parts) {
        g_prefix_error(error, "in an import, ");
        return NULL;
    }
    if (!db_begin(store, !json_get_bool(request, "more"), error))
        return NULL;
    g_autoptr(json_t) receipts = json_array();
    bool stored = true;
    for (guint i = 0; stored && i < parts->len; i++)
        stored = add_part(store, parts->pdata[i], owner, receipts, error);
    return db_end(store, stored, error) ? g_steal_pointer(&receipts) : NULL;
}

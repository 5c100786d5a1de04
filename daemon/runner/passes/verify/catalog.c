#include "daemon/runner/passes/verify/catalog.h"

struct Catalog {
    GPtrArray *cases;
    GHashTable *owners; /* by case name: for each variant, whether it has the case */
    GPtrArray *unloaded;
    GPtrArray *unread; /* the names of cases that each stand for a file whose own cases are not known */
};

/* A part of a variant's suite that did not load. It stands for the cases that others list there, and opening
 * one gives the cause. */
typedef struct {
    guint position;
    GStrv fields; /* "unloaded", the start of its dotted names, and the benchmarks that it seems to have */
} Unloaded;

static void unloaded_free(void *data)
{
    g_strfreev(((Unloaded *)data)->fields);
    g_free(data);
}

static bool list_cases(Catalog *catalog, const PlacedVariant *placed, Worker *worker, GPtrArray *cases,
                       GError **error)
{
    const Spec *spec = placed->attempt->spec;
    worker_send(worker, "list");
    for (;;) {
        g_auto(GStrv) fields = worker_receive(worker, worker_load_limit_ns(worker), error);
        if (!fields)
            return false;
        if (streq(fields[0], "ok") || !fields[1])
            break;
        if (streq(fields[0], "benchmark")) {
            cases_expand(cases, fields[1], spec->axes);
        } else if (streq(fields[0], "unloaded")) {
            Unloaded unloaded = { placed->position, g_steal_pointer(&fields) };
            g_ptr_array_add(catalog->unloaded, g_memdup2(&unloaded, sizeof unloaded));
        } else {
            g_autoptr(Case) own = case_new(fields[1]);
            bool has_setting = !spec->compare;
            for (char **field = fields + 2; field[0] && field[1]; field += 2)
                if (streq(field[0], spec->compare))
                    has_setting = streq(field[1], placed->variant->setting.text);
                else
                    case_add_value(own, field[0], field[1], false);
            if (streq(fields[0], "unread"))
                g_ptr_array_add(catalog->unread, g_strdup(own->name));
            else if (workload_kind(placed)->names_cases)
                case_set_name(own, fields[1]);
            if (has_setting && case_fits_axes(own, spec->axes))
                g_ptr_array_add(cases, g_steal_pointer(&own));
        }
        if (cases->len > SPEC_MAX_CASES)
            return fail(error, ERROR_FAILED, "it has more cases than the limit of %d: narrow the axes",
                        SPEC_MAX_CASES);
    }
    return true;
}

/* An axis that filters a module's own cases must be one that they have, and leave some. */
static bool check_axes(const Spec *spec, const GPtrArray *cases, GError **error)
{
    if (cases->len == 0)
        return fail(error, ERROR_FAILED, "no case of the workload has the values that the axes ask for");
    EACH(const Axis, axis, spec->axes) {
        bool used = false;
        EACH(const Case, id, cases)
            for (guint i = 0; !used && i < id->values->len; i++)
                used = streq(g_array_index(id->values, CaseValue, i).axis, axis->name);
        if (!used)
            return fail(error, ERROR_FAILED,
                        "no selected case has an axis \"%s\": they are named like \"%s\"", axis->name,
                        ((const Case *)cases->pdata[0])->name);
    }
    return true;
}

/* Moves the cases that `all` lacks into it, and records in `owners` that the variant has each. */
static bool merge(GPtrArray *all, GHashTable *owners, GPtrArray *own, const PlacedVariant *placed,
                  GError **error)
{
    for (guint i = 0; i < own->len; i++) {
        Case *id = own->pdata[i];
        bool *has = g_hash_table_lookup(owners, id->name);
        if (has && has[placed->position])
            return fail(error, ERROR_FAILED, "it has two cases named \"%s\": rename one", id->name);
        if (!has) {
            has = g_new0(bool, placed->attempt->variants->len);
            g_hash_table_insert(owners, g_strdup(id->name), has);
            g_ptr_array_add(all, g_steal_pointer(&own->pdata[i]));
        }
        has[placed->position] = true;
    }
    return true;
}

Catalog *catalog_new(void)
{
    Catalog *catalog = g_new(Catalog, 1);
    *catalog =
        (Catalog){ cases_new(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                   g_ptr_array_new_with_free_func(unloaded_free), g_ptr_array_new_with_free_func(g_free) };
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    if (!catalog)
        return;
    g_ptr_array_unref(catalog->cases);
    g_hash_table_unref(catalog->owners);
    g_ptr_array_unref(catalog->unloaded);
    g_ptr_array_unref(catalog->unread);
    g_free(catalog);
}

bool catalog_add(Catalog *catalog, const PlacedVariant *placed, Worker *worker, GError **error)
{
    g_autoptr(GPtrArray) own = cases_new();
    if (list_cases(catalog, placed, worker, own, error) &&
        merge(catalog->cases, catalog->owners, own, placed, error))
        return true;
    g_prefix_error(error, "the workload of variant \"%s\" is not usable: ", placed->variant->name);
    return false;
}

static bool stands_for(const Unloaded *unloaded, const char *benchmark)
{
    const char *prefix = unloaded->fields[1];
    size_t length = strlen(prefix);
    return g_str_has_prefix(benchmark, prefix) && (!benchmark[length] || benchmark[length] == '.');
}

static void add_unloaded(Catalog *catalog, const Attempt *attempt, const Unloaded *unloaded)
{
    bool is_listed = false;
    EACH(const Case, id, catalog->cases)
        is_listed = is_listed || stands_for(unloaded, id->benchmark);
    for (char **name = unloaded->fields + 2; !is_listed && *name; name++)
        if (g_hash_table_insert(catalog->owners, g_strdup(*name), g_new0(bool, attempt->variants->len)))
            g_ptr_array_add(catalog->cases, case_new(*name));
    EACH(const Case, id, catalog->cases)
        if (stands_for(unloaded, id->benchmark))
            ((bool *)g_hash_table_lookup(catalog->owners, id->name))[unloaded->position] = true;
}

static gboolean has_name(const void *id, const void *name)
{
    return streq(((const Case *)id)->name, name);
}

/* A file that was not read may hold cases that the globs ask for, so they cannot leave it out. */
static void keep_unread(Catalog *catalog)
{
    EACH(const char, name, catalog->unread)
        if (!g_ptr_array_find_with_equal_func(catalog->cases, name, has_name, NULL))
            g_ptr_array_add(catalog->cases, case_new(name));
}

bool catalog_finish(Catalog *catalog, Measurement *measurement, GError **error)
{
    const Attempt *attempt = measurement->attempt;
    GPtrArray *all = catalog->cases;
    EACH(const Unloaded, unloaded, catalog->unloaded)
        add_unloaded(catalog, attempt, unloaded);
    if (!check_axes(attempt->spec, all, error) || !cases_select(all, attempt->spec->cases, error))
        return false;
    keep_unread(catalog);
    for (guint i = attempt->shard; i < all->len; i += attempt->shards) {
        CaseResult *case_result = case_result_new(measurement, g_steal_pointer(&all->pdata[i]), NULL);
        const bool *has = g_hash_table_lookup(catalog->owners, case_result->id->name);
        EACH_RESULT(result, case_result)
            result->listed = has[result->placed->position];
    }
    return true;
}

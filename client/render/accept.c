#include "client/render/accept.h"

#include "schema/secrets/shapes.h"

typedef struct {
    GHashTable *passing;   /* every name that a case which does not block answers to */
    GHashTable *only_case; /* by benchmark, its one case that blocks; or NULL if several do */
    GHashTable *offered;
    GPtrArray *lines;
} Offer;

static bool blocks(Gate gate)
{
    return gate == GATE_FAIL || gate == GATE_INCOMPLETE;
}

/* Trailers are read from the commits that a variant has, and its baseline lacks. */
static bool can_accept(const Report *job, const char *variant, const char *name)
{
    const ReportVariant *own = list_find(job->variants, variant),
                        *baseline = report_find_variant(job, ROLE_BASELINE);
    return job->state == JOB_DONE && !job->baseline_job && own && baseline && own->revision &&
           baseline->revision && !streq(own->revision, baseline->revision) && !strstr(name, WITHHELD);
}

/* A sweep's members, or else the job itself. */
static GPtrArray *jobs_of(const Report *report)
{
    GPtrArray *jobs = g_ptr_array_new();
    g_ptr_array_extend(jobs, report->jobs, NULL, NULL);
    if (jobs->len == 0)
        g_ptr_array_add(jobs, (void *)report);
    return jobs;
}

static void survey(Offer *offer, const ReportRow *row)
{
    if (!blocks(row->gate)) {
        char *names[] = { row->name, row->benchmark, row->target };
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            if (names[i])
                g_hash_table_add(offer->passing, names[i]);
    } else if (row->benchmark) {
        void *first = row->name;
        g_hash_table_lookup_extended(offer->only_case, row->benchmark, NULL, &first);
        g_hash_table_insert(offer->only_case, row->benchmark, streq(first, row->name) ? first : NULL);
    }
}

/* Whether the name comes through a browser, an editor and git as it is, and then matches only itself. */
static bool is_plain(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!g_ascii_isprint(*c) || *c == '*' || *c == '?')
            return false;
    return *name && !strchr(" \"", *name) && !g_str_has_suffix(name, " ");
}

static bool may_go_bare(const Offer *offer, const char *name)
{
    return is_plain(name) && !g_hash_table_contains(offer->passing, name);
}

static void add_line(Offer *offer, const char *name)
{
    if (!g_hash_table_add(offer->offered, (void *)name))
        return;
    g_autoptr(json_t) text = json_text(name);
    g_autofree char *quoted = json_dumps(text, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    g_autoptr(GString) glob = g_string_new(may_go_bare(offer, name) ? name : quoted);
    g_string_replace(glob, "\x7f", "\\u007F", 0); /* the one control character that JSON leaves */
    texts_printf(offer->lines, "Matrix-Accept: %s", glob->str);
}

/* One line serves a benchmark of several cases, if all of them block. */
static const char *name_to_offer(const Offer *offer, const ReportRow *row)
{
    bool is_whole = row->benchmark && !g_hash_table_lookup(offer->only_case, row->benchmark) &&
                    may_go_bare(offer, row->benchmark);
    return is_whole ? row->benchmark : row->name;
}

static void add_lines(Offer *offer, const Report *job, Gate gate)
{
    EACH(const ReportRow, row, job->cases)
        if (row->gate == gate && can_accept(job, row->variant, row->name))
            add_line(offer, name_to_offer(offer, row));
    for (guint i = 0; job->kernels && i < job->kernels->len; i++) {
        const KernelChange *kernel = job->kernels->pdata[i];
        if (kernel->gate == gate && can_accept(job, kernel->variant, kernel->name))
            add_line(offer, kernel->name);
    }
}

GPtrArray *accept_trailers(const Report *report)
{
    g_autoptr(GPtrArray) jobs = jobs_of(report);
    g_autoptr(GHashTable) passing = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) only_case = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) offered = g_hash_table_new(g_str_hash, g_str_equal);
    Offer offer = { passing, only_case, offered, texts_new() };
    EACH(const Report, job, jobs)
        EACH(const ReportRow, row, job->cases)
            survey(&offer, row);
    for (Gate gate = GATE_FAIL; gate != GATE_PASS; gate--)
        EACH(const Report, job, jobs)
            add_lines(&offer, job, gate);
    return offer.lines;
}

bool accept_has_failed_check(const Report *report)
{
    EACH(const ReportVariant, variant, report->variants)
        if (variant->role == ROLE_CANDIDATE && report_variant_fails_check(variant))
            return true;
    EACH(const Report, member, report->jobs)
        if (accept_has_failed_check(member))
            return true;
    return false;
}

#include "tests/fuzz/archive.h"

#include "daemon/server/archive_check.h"
#include "daemon/store/archived_jobs.h"
#include "daemon/store/packing.h"
#include "schema/util/fs.h"
#include "tests/report.h"

/* Mutations would otherwise get no further than the checksums. */
static GString *reseal(const GString *input)
{
    GString *sealed = g_string_new(NULL);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_auto(GStrv) lines = g_strsplit(input->str, "\n", -1);
    for (char **text = lines; *text; text++) {
        if (g_str_has_prefix(*text, "{\"type\":\"begin\""))
            g_checksum_reset(checksum);
        bool is_end = g_str_has_prefix(*text, "{\"type\":\"end\"");
        g_autofree char *line = is_end ? archive_end_line(checksum) : g_strconcat(*text, "\n", NULL);
        g_string_append(sealed, line);
        if (is_end)
            g_checksum_reset(checksum);
        else
            g_checksum_update(checksum, (const guchar *)line, -1);
    }
    return sealed;
}

static bool place(int64_t scratch_job, int64_t job, void *data, GError **error)
{
    return true;
}

/* What was let in must give a report, and leave in an archive again. */
static void check_stored(Store *store, int64_t job)
{
    g_autoptr(GError) error = NULL;
    json_decref(report_load(store, job, true, &error));
    g_assert_no_error(error);
    g_autoptr(IdentityFilter) filter = identity_filter_new();
    filter->since = 0;
    identity_page_free(packing_list(store, filter, &error));
    g_assert_no_error(error);
    g_autoptr(Packing) packing = packing_new(store, job);
    g_autoptr(GString) text = g_string_new(NULL);
    do
        packing_write(packing, g_string_truncate(text, 0), &error);
    while (!error && text->len);
    g_assert_no_error(error);
}

bool feed_archive(const GString *input, GError **error)
{
    g_autoptr(GString) sealed = reseal(input);
    const GString *fed = input->len % 8 ? sealed : input;
    if (!fs_remove("unpacked", error) || !fs_write("unpacked/archive", fed->str, fed->len, error))
        return false;
    g_autoptr(GPtrArray) outcomes = archive_check("unpacked/archive", "unpacked/scratch", "unpacked", error);
    if (!outcomes) {
        g_assert((*error)->code == ERROR_INPUT);
        return false;
    }
    g_autoptr(Store) store = store_open(":memory:", NULL);
    archived_jobs_store(store, &(ImportOrder){ .scratch = "unpacked/scratch", .place = place }, outcomes,
                        error);
    g_assert_no_error(*error);
    EACH(const EntryOutcome, outcome, outcomes)
        if (!outcome->error)
            check_stored(store, outcome->job);
    EACH(const EntryOutcome, outcome, outcomes)
        if (outcome->error)
            return fail(error, ERROR_INPUT, "%s", outcome->error);
    return true;
}

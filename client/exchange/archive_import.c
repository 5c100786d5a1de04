/* Entries go to the daemon in batches, each a small archive of its own. They are sent as they are read, so
 * one that turns out to be damaged is left without its last line, and the daemon drops it. */
#include "client/exchange/archive_import.h"

#include "client/exchange/identities.h"
#include "schema/protocol.h"

enum { BATCH_BYTES = 2 << 20, BATCH_ENTRIES = 500 };

struct ArchiveImport {
    Link *link;
    ArchiveListener listener;
    Identities *stored;
    GString *unsent;
    size_t batch_bytes; /* 0 before the batch's first line */
    GPtrArray
        *news; /* an EntryOutcome for each entry since the last batch; one without a job is in this batch */
    size_t sent_entries;
};

ArchiveImport *archive_import_new(Link *link, ArchiveListener listener, GError **error)
{
    Identities *stored = identities_fetch(link, &(IdentityChoice){ .since = NO_INT }, error);
    if (!stored)
        return NULL;
    ArchiveImport *import = g_new(ArchiveImport, 1);
    *import = (ArchiveImport){
        link, listener, stored, g_string_new(NULL), 0, records_new(entry_outcome_type()), 0
    };
    return import;
}

void archive_import_free(ArchiveImport *import)
{
    if (!import)
        return;
    identities_free(import->stored);
    g_string_free(import->unsent, true);
    g_ptr_array_unref(import->news);
    g_free(import);
}

/* Sends pieces for as long as there are `least` bytes. */
static bool upload(ArchiveImport *import, size_t least, GError **error)
{
    size_t sent = 0;
    while (import->unsent->len - sent >= least) {
        size_t size = MIN(import->unsent->len - sent, PROTOCOL_CHUNK_BYTES);
        g_autofree char *data = g_base64_encode((const guchar *)import->unsent->str + sent, size);
        if (!link_tell(import->link,
                       json_pack("{ss ss ss}", "op", "upload", "file", ARCHIVE_UPLOAD, "data", data), error))
            return false;
        sent += size;
    }
    g_string_erase(import->unsent, 0, (gssize)sent);
    return true;
}

static bool add_line(ArchiveImport *import, const GString *line, GError **error)
{
    if (import->batch_bytes == 0)
        g_string_append(import->unsent, ARCHIVE_HEADER);
    g_string_append_len(import->unsent, line->str, (gssize)line->len);
    import->batch_bytes += line->len;
    return upload(import, PROTOCOL_CHUNK_BYTES, error);
}

static GPtrArray *store_batch(ArchiveImport *import, GError **error)
{
    if (import->batch_bytes == 0)
        return records_new(entry_outcome_type());
    import->batch_bytes = import->sent_entries = 0;
    g_string_append(import->unsent, ARCHIVE_FOOTER);
    g_autoptr(json_t) reply =
        upload(import, 1, error) ? link_ask(import->link, json_pack("{ss}", "op", "unpack"), error) : NULL;
    return records_from_json(entry_outcome_type(), json_object_get(reply, "outcomes"), error);
}

static bool flush(ArchiveImport *import, const char *name, GError **error)
{
    g_autoptr(GPtrArray) replies = store_batch(import, error);
    if (!replies)
        return false;
    guint next = 0;
    EACH(const EntryOutcome, own, import->news) {
        if (!own->job && next == replies->len)
            return fail(error, ERROR_FAILED, "the daemon did not say what became of the job %s", own->uid);
        const EntryOutcome *outcome = own->job ? own : replies->pdata[next++];
        g_autofree char *fault = outcome->error
                                     ? g_strdup_printf("%s: the job with the uid %s is left out: %s", name,
                                                       own->uid, outcome->error)
                                     : NULL;
        if (fault)
            import->listener.on_fault(import->listener.data, fault);
        else
            import->listener.on_job(import->listener.data, outcome);
    }
    g_ptr_array_set_size(import->news, 0);
    return true;
}

static bool end_entry(ArchiveImport *import, const char *name, const Identity *entry, const Identity *stored,
                      GError **error)
{
    g_ptr_array_add(import->news, entry_outcome_copy(
                                      &(EntryOutcome){ .uid = entry->uid, .job = stored ? stored->job : 0 }));
    import->sent_entries += !stored;
    bool is_full = import->batch_bytes >= BATCH_BYTES || import->sent_entries >= BATCH_ENTRIES;
    return !is_full || flush(import, name, error);
}

bool archive_import_read(ArchiveImport *import, const char *name, ArchiveReader *reader, size_t *cases,
                         GError **error)
{
    const Identity *stored = NULL; /* unless the entry is sent */
    size_t entry_cases = 0;
    g_autoptr(GError) problem = NULL;
    for (ArchiveStep step; archive_read(reader, &step, &problem) && step.event != ARCHIVE_FINISHED;) {
        if (step.fault) {
            import->listener.on_fault(import->listener.data, step.fault);
            continue;
        }
        if (step.event == ARCHIVE_BEGIN) {
            stored = g_hash_table_lookup(import->stored->by_uid, step.entry->uid);
            stored = stored && stored->stamp >= step.entry->stamp ? stored : NULL;
            entry_cases = 0;
        }
        entry_cases += g_str_has_prefix(step.line->str, "{\"type\":\"case\"");
        if (!stored && !add_line(import, step.line, error))
            return false;
        if (step.event != ARCHIVE_END)
            continue;
        *cases += entry_cases;
        if (!end_entry(import, name, step.entry, stored, error))
            return false;
    }
    if (problem)
        import->listener.on_fault(import->listener.data, problem->message);
    return flush(import, name, error);
}

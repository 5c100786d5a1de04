/* Entries go to the daemon in batches, each a small archive of its own. They are sent as they are read, so
 * one that turns out to be damaged is left without its last line, and the daemon drops it. */
#include "client/exchange/archive_import.h"

#include <inttypes.h>

#include "client/exchange/identities.h"
#include "schema/protocol.h"

enum { BATCH_BYTES = 2 << 20, BATCH_ENTRIES = 500 };

/* `title` names it in messages. `job` is the stored one that is up to date; without one, it is sent. */
#define READ_ENTRY(X) X(TEXT, title) X(ID, job) X(INT, cases)
DECLARE_RECORD(ReadEntry, read_entry, READ_ENTRY)

struct ArchiveImport {
    Link *link;
    ArchiveListener listener;
    Identities *stored;
    GString *unsent;
    size_t batch_bytes; /* 0 before the batch's first line */
    GPtrArray *entries; /* a ReadEntry for each whole one since the last batch */
    size_t sent_entries;
};

ArchiveImport *archive_import_new(Link *link, ArchiveListener listener, GError **error)
{
    Identities *stored = identities_fetch(link, &(IdentityChoice){ .since = NO_INT }, error);
    if (!stored)
        return NULL;
    ArchiveImport *import = g_new(ArchiveImport, 1);
    *import =
        (ArchiveImport){ link, listener, stored, g_string_new(NULL), 0, records_new(read_entry_type()), 0 };
    return import;
}

void archive_import_free(ArchiveImport *import)
{
    if (!import)
        return;
    identities_free(import->stored);
    g_string_free(import->unsent, true);
    g_ptr_array_unref(import->entries);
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

/* Takes `message`. */
static void report(const ArchiveImport *import, char *message)
{
    import->listener.on_fault(import->listener.data, message);
    g_free(message);
}

static bool flush(ArchiveImport *import, const char *name, GError **error)
{
    g_autoptr(GPtrArray) replies = store_batch(import, error);
    if (!replies)
        return false;
    guint next = 0;
    EACH(const ReadEntry, entry, import->entries) {
        if (!entry->job && next == replies->len)
            return fail(error, ERROR_FAILED, "the daemon did not say what became of %s", entry->title);
        const EntryOutcome stored = { .job = entry->job };
        const EntryOutcome *outcome = entry->job ? &stored : replies->pdata[next++];
        if (outcome->error)
            report(import, g_strdup_printf("%s: %s is left out: %s", name, entry->title, outcome->error));
        else
            import->listener.on_job(import->listener.data, outcome, entry->cases);
    }
    g_ptr_array_set_size(import->entries, 0);
    return true;
}

static ReadEntry *begin_entry(const ArchiveImport *import, const Identity *identity)
{
    const Identity *stored = g_hash_table_lookup(import->stored->by_uid, identity->uid);
    ReadEntry *entry = read_entry_new();
    entry->title = g_strdup_printf("the job with the uid %s", identity->uid);
    entry->job = stored && stored->stamp >= identity->stamp ? stored->job : 0;
    return entry;
}

/* The title stays as it is if the job's line is damaged. */
static void read_title(ReadEntry *entry, const GString *line)
{
    g_autoptr(json_t) job = json_loadb(line->str, line->len, 0, NULL);
    const json_t *origin = json_object_get(job, "origin");
    const char *name = json_get_text(job, "name"), *host = json_get_text(origin, "host");
    if (!name || !host)
        return;
    g_free(entry->title);
    entry->title =
        g_strdup_printf("job %" PRId64 " of %.200s (%.200s)", json_get_int(origin, "job"), host, name);
}

/* `entry` is the one that the fault is in, or NULL. */
static void report_fault(const ArchiveImport *import, const char *fault, const ReadEntry *entry)
{
    if (!entry)
        report(import, g_strdup(fault));
    else if (entry->job)
        report(import, g_strdup_printf("%s; that job is stored already, as job %" PRId64, fault, entry->job));
    else
        report(import, g_strdup_printf("%s; %s is left out", fault, entry->title));
}

/* Takes `entry`. */
static bool end_entry(ArchiveImport *import, const char *name, ReadEntry *entry, GError **error)
{
    g_ptr_array_add(import->entries, entry);
    import->sent_entries += !entry->job;
    bool is_full = import->batch_bytes >= BATCH_BYTES || import->sent_entries >= BATCH_ENTRIES;
    return !is_full || flush(import, name, error);
}

bool archive_import_read(ArchiveImport *import, const char *name, ArchiveReader *reader, GError **error)
{
    g_autoptr(ReadEntry) entry = NULL;
    g_autoptr(GError) problem = NULL;
    ArchiveEvent previous = ARCHIVE_FINISHED;
    for (ArchiveStep step; archive_read(reader, &step, &problem) && step.event != ARCHIVE_FINISHED;
         previous = step.event) {
        if (step.fault) {
            report_fault(import, step.fault, entry);
            g_clear_pointer(&entry, read_entry_free);
            continue;
        }
        if (!entry)
            entry = begin_entry(import, step.entry);
        else if (previous == ARCHIVE_BEGIN && !entry->job)
            read_title(entry, step.line);
        entry->cases += g_str_has_prefix(step.line->str, "{\"type\":\"case\"");
        if (!entry->job && !add_line(import, step.line, error))
            return false;
        if (step.event == ARCHIVE_END && !end_entry(import, name, g_steal_pointer(&entry), error))
            return false;
    }
    if (problem) {
        g_autofree char *fault = g_strconcat(problem->message, "; the file is not read further", NULL);
        report_fault(import, fault, entry);
    }
    return flush(import, name, error);
}

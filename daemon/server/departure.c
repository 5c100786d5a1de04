#include "daemon/server/departure.h"

#include "daemon/executors/vault.h"
#include "daemon/server/chunk.h"
#include "daemon/store/jobs.h"
#include "daemon/store/packing.h"
#include "schema/journal.h"

enum { PIECE_BYTES = 1 << 20, MAX_DATA_BYTES = 1 << 20 };

struct Departure {
    const Config *config;
    Store *store;
    GArray *entries;
    guint begun; /* how many of those have */
    GChecksum *checksum;
    const char *lane; /* interned */
    Job job;          /* that is being written; its id is 0 between entries */
    int64_t last;     /* the entry's last job */
    Packing *rows;    /* NULL once they are written */
    Secrets *secrets; /* NULL until its files are read */
    const char *const *file;
    int64_t offset;
};

Departure *departure_new(const Config *config, GArray *jobs)
{
    Departure *departure = g_new(Departure, 1);
    *departure =
        (Departure){ .config = config, .entries = jobs, .checksum = g_checksum_new(G_CHECKSUM_SHA256) };
    return departure;
}

void departure_free(Departure *departure)
{
    if (!departure)
        return;
    packing_free(departure->rows);
    store_free(departure->store);
    secrets_free(departure->secrets);
    g_checksum_free(departure->checksum);
    g_array_unref(departure->entries);
    g_free(departure);
}

const char *departure_lane(const Departure *departure)
{
    return departure->lane;
}

bool departure_has_ended(const Departure *departure)
{
    return !departure->job.id && departure->begun == departure->entries->len;
}

static bool begin_job(Departure *departure, int64_t id, GError **error)
{
    g_clear_pointer(&departure->secrets, secrets_free);
    departure->rows = packing_new(departure->store, id);
    departure->file = archive_files;
    departure->offset = 0;
    return jobs_get(departure->store, id, &departure->job, error);
}

static bool begin_entry(Departure *departure, GString *text, GError **error)
{
    int64_t id = g_array_index(departure->entries, int64_t, departure->begun++);
    g_autoptr(Identity) identity =
        begin_job(departure, id, error) ? packing_identity(departure->store, id, error) : NULL;
    if (!identity)
        return false;
    departure->last = id + departure->job.members;
    g_checksum_reset(departure->checksum);
    g_autofree char *line = archive_begin_line(identity);
    g_string_append(text, line);
    return true;
}

static bool write_row(Departure *departure, GString *text, GError **error)
{
    size_t before = text->len;
    if (!packing_write(departure->rows, text, error))
        return false;
    if (text->len == before)
        g_clear_pointer(&departure->rows, packing_free);
    return true;
}

/* The secrets are read first, because gc removes them last. A file of records that a crash has damaged cannot
 * be read here either, and must not stop every later export. */
static bool write_chunk(Departure *departure, GString *text, GError **error)
{
    g_autofree char *dir = config_job_dir(departure->config, departure->job.id);
    if (!departure->secrets)
        departure->secrets = vault_recall(dir);
    const char *file = *departure->file;
    g_autofree char *path = g_build_filename(dir, file, NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Chunk) chunk =
        streq(file, JOB_LOG) ? chunk_read_log(path, departure->offset, false, departure->secrets, &problem)
                             : chunk_read_records(path, departure->offset, departure->secrets, &problem);
    if (!chunk && problem->domain != JOURNAL_DAMAGED)
        return fail(error, ERROR_FAILED, "%s", problem->message);
    size_t size = chunk ? strlen(chunk->data) : 0;
    for (size_t at = 0; at < size; at += MAX_DATA_BYTES)
        g_string_append_printf(text, "{\"type\":\"file\",\"name\":\"%s\",\"data\":\"%.*s\"}\n", file,
                               MAX_DATA_BYTES, chunk->data + at);
    departure->offset = size ? chunk->offset : 0;
    departure->file += size == 0;
    return true;
}

static void end_entry(Departure *departure, GString *text)
{
    g_autofree char *line = archive_end_line(departure->checksum);
    g_string_append(text, line);
    departure->job.id = 0;
}

static bool take_step(Departure *departure, GString *text, GError **error)
{
    if (!departure->job.id)
        return begin_entry(departure, text, error);
    if (departure->rows)
        return write_row(departure, text, error);
    if (*departure->file)
        return write_chunk(departure, text, error);
    if (departure->job.id < departure->last)
        return begin_job(departure, departure->job.id + 1, error);
    end_entry(departure, text);
    return true;
}

bool departure_write(Departure *departure, GString *text, GError **error)
{
    if (!departure->store)
        departure->store = store_open_reader(departure->config->database, error);
    if (!departure->store)
        return false;
    while (text->len < PIECE_BYTES && !departure_has_ended(departure)) {
        if (departure->job.id && departure->job.executor != departure->lane) {
            departure->lane = departure->job.executor;
            break;
        }
        size_t before = text->len;
        if (!take_step(departure, text, error))
            return false;
        if (departure->job.id)
            g_checksum_update(departure->checksum, (const guchar *)text->str + before,
                              (gssize)(text->len - before));
    }
    return true;
}

#include "daemon/server/archive_writer.h"

#include "daemon/executors/vault.h"
#include "daemon/server/chunk.h"
#include "daemon/store/jobs.h"
#include "daemon/store/packing.h"
#include "schema/journal.h"

enum { PIECE_BYTES = 1 << 20, MAX_DATA_BYTES = 1 << 20 };

struct ArchiveWriter {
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

ArchiveWriter *archive_writer_new(const Config *config, GArray *jobs)
{
    ArchiveWriter *writer = g_new(ArchiveWriter, 1);
    *writer =
        (ArchiveWriter){ .config = config, .entries = jobs, .checksum = g_checksum_new(G_CHECKSUM_SHA256) };
    return writer;
}

void archive_writer_free(ArchiveWriter *writer)
{
    if (!writer)
        return;
    packing_free(writer->rows);
    store_free(writer->store);
    secrets_free(writer->secrets);
    g_checksum_free(writer->checksum);
    g_array_unref(writer->entries);
    g_free(writer);
}

const char *archive_writer_lane(const ArchiveWriter *writer)
{
    return writer->lane;
}

bool archive_writer_has_ended(const ArchiveWriter *writer)
{
    return !writer->job.id && writer->begun == writer->entries->len;
}

static bool begin_job(ArchiveWriter *writer, int64_t id, GError **error)
{
    g_clear_pointer(&writer->secrets, secrets_free);
    writer->rows = packing_new(writer->store, id);
    writer->file = archive_files;
    writer->offset = 0;
    return jobs_get(writer->store, id, &writer->job, error);
}

static bool begin_entry(ArchiveWriter *writer, GString *text, GError **error)
{
    int64_t id = g_array_index(writer->entries, int64_t, writer->begun++);
    g_autoptr(Identity) identity =
        begin_job(writer, id, error) ? packing_identity(writer->store, id, error) : NULL;
    if (!identity)
        return false;
    writer->last = id + writer->job.members;
    g_checksum_reset(writer->checksum);
    g_autofree char *line = archive_begin_line(identity);
    g_string_append(text, line);
    return true;
}

static bool write_row(ArchiveWriter *writer, GString *text, GError **error)
{
    size_t before = text->len;
    if (!packing_write(writer->rows, text, error))
        return false;
    if (text->len == before)
        g_clear_pointer(&writer->rows, packing_free);
    return true;
}

/* The secrets are read first, because gc removes them last. A file of records that a crash has damaged cannot
 * be read here either, and must not stop every later export. */
static bool write_chunk(ArchiveWriter *writer, GString *text, GError **error)
{
    g_autofree char *dir = config_job_dir(writer->config, writer->job.id);
    if (!writer->secrets)
        writer->secrets = vault_recall(dir);
    const char *file = *writer->file;
    g_autofree char *path = g_build_filename(dir, file, NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Chunk) chunk = streq(file, JOB_LOG)
                                 ? chunk_read_log(path, writer->offset, false, writer->secrets, &problem)
                                 : chunk_read_records(path, writer->offset, writer->secrets, &problem);
    if (!chunk && problem->domain != JOURNAL_DAMAGED)
        return fail(error, ERROR_FAILED, "%s", problem->message);
    size_t size = chunk ? strlen(chunk->data) : 0;
    for (size_t at = 0; at < size; at += MAX_DATA_BYTES)
        g_string_append_printf(text, "{\"type\":\"file\",\"name\":\"%s\",\"data\":\"%.*s\"}\n", file,
                               MAX_DATA_BYTES, chunk->data + at);
    writer->offset = size ? chunk->offset : 0;
    writer->file += size == 0;
    return true;
}

static void end_entry(ArchiveWriter *writer, GString *text)
{
    g_autofree char *line = archive_end_line(writer->checksum);
    g_string_append(text, line);
    writer->job.id = 0;
}

static bool take_step(ArchiveWriter *writer, GString *text, GError **error)
{
    if (!writer->job.id)
        return begin_entry(writer, text, error);
    if (writer->rows)
        return write_row(writer, text, error);
    if (*writer->file)
        return write_chunk(writer, text, error);
    if (writer->job.id < writer->last)
        return begin_job(writer, writer->job.id + 1, error);
    end_entry(writer, text);
    return true;
}

bool archive_writer_write(ArchiveWriter *writer, GString *text, GError **error)
{
    if (!writer->store)
        writer->store = store_open_reader(writer->config->database, error);
    if (!writer->store)
        return false;
    while (text->len < PIECE_BYTES && !archive_writer_has_ended(writer)) {
        if (writer->job.id && writer->job.executor != writer->lane) {
            writer->lane = writer->job.executor;
            break;
        }
        size_t before = text->len;
        if (!take_step(writer, text, error))
            return false;
        if (writer->job.id)
            g_checksum_update(writer->checksum, (const guchar *)text->str + before,
                              (gssize)(text->len - before));
    }
    return true;
}

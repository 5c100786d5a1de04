/* The requests behind `export --layout archive`, and behind importing an archive. */
#include <inttypes.h>
#include <malloc.h>

#include "daemon/executors/disk.h"
#include "daemon/server/archive_check.h"
#include "daemon/server/session.h"
#include "daemon/store/archived_jobs.h"
#include "daemon/store/packing.h"
#include "schema/util/fs.h"

static bool list(Chore *chore, GError **error)
{
    g_autoptr(IdentityFilter) filter = identity_filter_from_json(chore->request, error);
    g_autoptr(Store) store = filter ? store_open_reader(chore->session->config->database, error) : NULL;
    g_autoptr(IdentityPage) page = store ? packing_list(store, filter, error) : NULL;
    chore->reply = page ? identity_page_to_json(page) : NULL;
    return page != NULL;
}

bool archives_list(Session *session, json_t *request, GError **error)
{
    session_start_chore(session, request, NULL, (Chore){ .run = list });
    return true;
}

static bool write_piece(Chore *chore, GError **error)
{
    ArchiveWriter **writer = &chore->session->archive_writer;
    g_autoptr(GString) text = g_string_new(NULL);
    bool written = archive_writer_write(*writer, text, error);
    bool more = written && !archive_writer_has_ended(*writer);
    if (!more)
        g_clear_pointer(writer, archive_writer_free);
    chore->reply = written ? json_pack("{so sb}", "text", json_text(text->str), "more", more) : NULL;
    return written;
}

/* A request with `jobs` gets their first piece, and each one without gets the next. */
#define PACK_REQUEST(X) X(INTS, jobs)
DECLARE_RECORD(PackRequest, pack_request, PACK_REQUEST)

bool archives_pack(Session *session, json_t *request, GError **error)
{
    g_autoptr(PackRequest) asked = pack_request_from_json(request, error);
    if (!asked)
        return false;
    if (asked->jobs->len || !session->archive_writer) {
        archive_writer_free(session->archive_writer);
        session->archive_writer = archive_writer_new(session->config, g_array_ref(asked->jobs));
    }
    session_start_chore(session, request, archive_writer_lane(session->archive_writer),
                        (Chore){ .run = write_piece });
    return true;
}

typedef struct {
    const Config *config;
    char *dir, *scratch;
    GPtrArray *outcomes;
    GPtrArray *placed; /* the jobs' folders */
} ArchiveUpload;

static void archive_upload_free(void *data)
{
    g_autofree ArchiveUpload *upload = data;
    fs_remove(upload->dir, NULL);
    g_free(upload->dir);
    g_free(upload->scratch);
    g_clear_pointer(&upload->outcomes, g_ptr_array_unref);
    g_ptr_array_unref(upload->placed);
}

static bool check_upload(Chore *chore, GError **error)
{
    ArchiveUpload *upload = chore->data;
    g_autofree char *path = g_build_filename(upload->dir, JOB_FILES, ARCHIVE_UPLOAD, NULL);
    upload->outcomes = archive_check(path, upload->scratch, upload->dir, error);
    unlink(path);
    malloc_trim(0); /* glibc would keep what the errands' threads have freed */
    return upload->outcomes != NULL;
}

static bool place_folder(int64_t scratch_job, int64_t job, void *data, GError **error)
{
    ArchiveUpload *upload = data;
    g_autofree char *from = g_strdup_printf("%s/%" PRId64, upload->dir, scratch_job);
    g_autofree char *to = config_job_dir(upload->config, job);
    if (!fs_remove(to, error))
        return false;
    if (!g_file_test(from, G_FILE_TEST_EXISTS))
        return true;
    texts_add(upload->placed, to);
    return rename(from, to) == 0 || fail_errno(error, "create", to);
}

static bool store_upload(Chore *chore, GError **error)
{
    Session *session = chore->session;
    ArchiveUpload *upload = chore->data;
    const ImportOrder order = { upload->scratch, connection_user(session->connection),
                                session_may_touch(session, geteuid(), "", NULL), place_folder, upload };
    if (!disk_check_room(session->config->state_dir, error) ||
        !archived_jobs_store(session->server->store, &order, upload->outcomes, error)) {
        EACH(const char, dir, upload->placed)
            fs_remove(dir, NULL);
        return false;
    }
    chore->reply = json_pack("{so}", "outcomes", records_to_json(entry_outcome_type(), upload->outcomes));
    return true;
}

bool archives_unpack(Session *session, json_t *request, GError **error)
{
    if (!session->staging_dir)
        return fail(error, ERROR_INPUT, "no archive has been uploaded");
    ArchiveUpload *upload = g_new(ArchiveUpload, 1);
    *upload = (ArchiveUpload){ .config = session->config,
                               .scratch = g_build_filename(session->staging_dir, "scratch.db", NULL),
                               .placed = texts_new() };
    upload->dir = g_steal_pointer(&session->staging_dir);
    session_start_chore(
        session, request, NULL,
        (Chore){
            .run = check_upload, .finish = store_upload, .data = upload, .free_data = archive_upload_free });
    return true;
}

/* The requests behind `export --layout archive`, and behind importing an archive. */
#include <inttypes.h>
#include <malloc.h>

#include "daemon/executors/disk.h"
#include "daemon/server/customs.h"
#include "daemon/server/session.h"
#include "daemon/store/arrivals.h"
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
    Departure **departure = &chore->session->departure;
    g_autoptr(GString) text = g_string_new(NULL);
    bool written = departure_write(*departure, text, error);
    bool more = written && !departure_has_ended(*departure);
    if (!more)
        g_clear_pointer(departure, departure_free);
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
    if (asked->jobs->len || !session->departure) {
        departure_free(session->departure);
        session->departure = departure_new(session->config, g_array_ref(asked->jobs));
    }
    session_start_chore(session, request, departure_lane(session->departure), (Chore){ .run = write_piece });
    return true;
}

typedef struct {
    const Config *config;
    char *dir, *scratch;
    GPtrArray *arrivals;
    GPtrArray *placed; /* the jobs' folders */
} Delivery;

static void delivery_free(void *data)
{
    g_autofree Delivery *delivery = data;
    fs_remove(delivery->dir, NULL);
    g_free(delivery->dir);
    g_free(delivery->scratch);
    g_clear_pointer(&delivery->arrivals, g_ptr_array_unref);
    g_ptr_array_unref(delivery->placed);
}

static bool inspect(Chore *chore, GError **error)
{
    Delivery *delivery = chore->data;
    g_autofree char *path = g_build_filename(delivery->dir, JOB_FILES, ARCHIVE_UPLOAD, NULL);
    delivery->arrivals = customs_inspect(path, delivery->scratch, delivery->dir, error);
    unlink(path);
    malloc_trim(0); /* glibc would keep what the errands' threads have freed */
    return delivery->arrivals != NULL;
}

static bool place_folder(int64_t scratch_job, int64_t job, void *data, GError **error)
{
    Delivery *delivery = data;
    g_autofree char *from = g_strdup_printf("%s/%" PRId64, delivery->dir, scratch_job);
    g_autofree char *to = config_job_dir(delivery->config, job);
    if (!fs_remove(to, error))
        return false;
    if (!g_file_test(from, G_FILE_TEST_EXISTS))
        return true;
    texts_add(delivery->placed, to);
    return rename(from, to) == 0 || fail_errno(error, "create", to);
}

static bool store_delivery(Chore *chore, GError **error)
{
    Session *session = chore->session;
    Delivery *delivery = chore->data;
    const Landing landing = { delivery->scratch, connection_user(session->connection),
                              session_may_touch(session, geteuid(), "", NULL), place_folder, delivery };
    if (!disk_check_room(session->config->state_dir, error) ||
        !arrivals_store(session->server->store, &landing, delivery->arrivals, error)) {
        EACH(const char, dir, delivery->placed)
            fs_remove(dir, NULL);
        return false;
    }
    chore->reply = json_pack("{so}", "arrivals", records_to_json(arrival_type(), delivery->arrivals));
    return true;
}

bool archives_unpack(Session *session, json_t *request, GError **error)
{
    if (!session->staging_dir)
        return fail(error, ERROR_INPUT, "no archive has been uploaded");
    Delivery *delivery = g_new(Delivery, 1);
    *delivery = (Delivery){ .config = session->config,
                            .scratch = g_build_filename(session->staging_dir, "arriving.db", NULL),
                            .placed = texts_new() };
    delivery->dir = g_steal_pointer(&session->staging_dir);
    session_start_chore(
        session, request, NULL,
        (Chore){ .run = inspect, .finish = store_delivery, .data = delivery, .free_data = delivery_free });
    return true;
}

/* The files and commits that a client sends ahead of a submission. They go to its staging folder. */
#include <fcntl.h>

#include "daemon/executors/disk.h"
#include "daemon/executors/filestore.h"
#include "daemon/server/intake.h"
#include "daemon/server/session.h"
#include "schema/protocol.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

bool uploads_missing(Session *session, json_t *request, GError **error)
{
    g_autoptr(json_t) missing = json_array();
    json_t *commit;
    size_t index;
    json_array_foreach(json_object_get(request, "commits"), index, commit) {
        if (!text_is_object_name(json_string_value(commit)))
            return fail(error, ERROR_INPUT, "the request's \"commits\" must be full commit hashes");
        g_autofree char *path = config_pack_path(session->config, json_string_value(commit));
        /* Its time says when it was last wanted. */
        if (utimensat(AT_FDCWD, path, NULL, 0) < 0)
            json_array_append(missing, commit);
    }
    connection_reply(session->connection, json_pack("{sO}", "commits", missing));
    return true;
}

/* The path that an upload goes to. */
static char *staged_path(Session *session, const char *name, GError **error)
{
    if (!session->staging_dir)
        session->staged_bytes = session->staged_files = 0;
    if (!disk_check_room(session->config->state_dir, error) ||
        !intake_make_dir(session->config, &session->staging_dir, error))
        return NULL;
    return g_build_filename(session->staging_dir, name, NULL);
}

static bool count_upload(Session *session, int64_t bytes, bool is_new, GError **error)
{
    session->staged_bytes += bytes;
    session->staged_files += is_new;
    return (session->staged_bytes <= PROTOCOL_MAX_UPLOAD_BYTES &&
            session->staged_files <= PROTOCOL_MAX_UPLOADS) ||
           fail(error, ERROR_INPUT,
                "a job's files and commits are past the limit of %d files or %d GiB: keep large data on "
                "the daemon's host",
                PROTOCOL_MAX_UPLOADS, (int)(PROTOCOL_MAX_UPLOAD_BYTES >> 30));
}

static json_t *append_upload(Session *session, const char *name, const json_t *request, GError **error)
{
    g_autofree char *path = staged_path(session, name, error);
    if (!path || !fs_make_parent(path, error))
        return NULL;
    struct stat status;
    bool is_new = stat(path, &status) < 0;
    if (!is_new && S_ISREG(status.st_mode) && status.st_nlink > 1)
        return fail_null(error, ERROR_INPUT, "%s was found by its hash, so it takes no \"data\"", name);
    size_t size;
    g_autofree guchar *data = g_base64_decode(json_get_text(request, "data"), &size);
    if (!count_upload(session, (int64_t)size, is_new, error))
        return NULL;
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
                         json_get_bool(request, "executable") ? 0700 : 0600);
    if (fd >= 0 && fs_write_all(fd, data, size))
        return json_object();
    fail_errno(error, "store", name);
    return NULL;
}

/* The link is made now, so gc cannot take the file before the job is submitted. */
static json_t *find_upload(Session *session, const char *name, const json_t *request, GError **error)
{
    g_autofree char *path = staged_path(session, name, error);
    if (!path)
        return NULL;
    bool found = filestore_link(session->config->state_dir, json_get_text(request, "sha256"),
                                json_get_bool(request, "executable"), path);
    if (found && !count_upload(session, fs_size(path), true, error))
        return NULL;
    return json_pack("{sb}", "found", found);
}

bool uploads_add(Session *session, json_t *request, GError **error)
{
    const char *file = json_get_text(request, "file"), *commit = json_get_text(request, "commit");
    bool has_data = json_get_text(request, "data") != NULL;
    bool has_hash = file && text_is_object_name(json_get_text(request, "sha256"));
    if (!(has_data || has_hash) || !(file ? fs_is_confined(file) : text_is_object_name(commit)))
        return fail(error, ERROR_INPUT,
                    "an upload needs \"data\" or a file's \"sha256\", and a \"commit\" or a \"file\" inside "
                    "the job's folder");
    g_autofree char *name =
        file ? g_strconcat("files/", file, NULL) : g_strdup_printf("sources/%s.pack", commit);
    json_t *reply =
        has_data ? append_upload(session, name, request, error) : find_upload(session, name, request, error);
    if (!reply) {
        /* A file with a piece missing must not become part of a job. */
        session_discard_staging(session);
        return false;
    }
    connection_reply(session->connection, reply);
    return true;
}

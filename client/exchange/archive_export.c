#include "client/exchange/archive_export.h"

#include <fcntl.h>
#include <sys/file.h>

#include "client/lib/cli.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

enum { REQUEST_ENTRIES = 500 };

typedef struct {
    Link *link;
    Identities *lacking; /* `by_uid` loses those that are written */
    const char *name;    /* of the output, in messages */
    FILE *out;
    int64_t kept, added, updated;
    bool is_mended;
} Export;

static bool put(const Export *export, const char *text, size_t size, GError **error)
{
    return fwrite(text, 1, size, export->out) == size || fail_errno(error, "write", export->name);
}

/* Takes `jobs`. */
static bool fetch(const Export *export, json_t *jobs, GError **error)
{
    for (json_t *request = json_pack("{ss so}", "op", "pack", "jobs", jobs);;
         request = json_pack("{ss}", "op", "pack")) {
        g_autoptr(json_t) reply = link_ask(export->link, request, error);
        const char *text = json_get_text_or(reply, "text", "");
        if (!reply || !put(export, text, strlen(text), error))
            return false;
        if (!json_get_bool(reply, "more"))
            return true;
    }
}

static bool add_lacking(Export *export, GError **error)
{
    const GPtrArray *list = export->lacking->list;
    for (guint next = 0; next < list->len;) {
        g_autoptr(json_t) jobs = json_array();
        for (; next < list->len && json_array_size(jobs) < REQUEST_ENTRIES; next++) {
            const Identity *identity = list->pdata[next];
            if (g_hash_table_contains(export->lacking->by_uid, identity->uid))
                json_array_append_new(jobs, json_integer(identity->job));
        }
        export->added += (int64_t)json_array_size(jobs);
        if (json_array_size(jobs) && !fetch(export, json_incref(jobs), error))
            return false;
    }
    return put(export, ARCHIVE_FOOTER, strlen(ARCHIVE_FOOTER), error) &&
           (fflush(export->out) == 0 || fail_errno(error, "write", export->name));
}

/* An entry that has changed is fetched in its old place, since the order of jobs counts in history. */
static bool end_old_entry(Export *export, const Identity *entry, const Identity *later, GError **error)
{
    g_hash_table_remove(export->lacking->by_uid, entry->uid);
    export->kept += !later;
    export->updated += later != NULL;
    return !later || fetch(export, json_pack("[I]", (json_int_t)later->job), error);
}

/* What an interrupted copy or pipe has left of its last job is of no use, and that job is still lacking. */
static bool drop_cut_entry(Export *export, const ArchiveStep *step, off_t whole_bytes, GError **error)
{
    if (!export->is_mended)
        cli_say("warning: %s; what this daemon has of the rest is added", step->fault);
    export->is_mended = true;
    return (fseeko(export->out, whole_bytes, SEEK_SET) == 0 &&
            ftruncate(fileno(export->out), whole_bytes) == 0) ||
           fail_errno(error, "write", export->name);
}

static bool copy_old(Export *export, ArchiveReader *reader, GError **error)
{
    const Identity *later = NULL;
    off_t whole_bytes = ftello(export->out);
    for (;;) {
        ArchiveStep step;
        if (!archive_read(reader, &step, error))
            return false;
        if (step.event == ARCHIVE_DAMAGE)
            return fail(error, ERROR_INPUT, "%s\nhint: move it away, and export again", step.fault);
        if (step.event == ARCHIVE_FINISHED)
            return true;
        if (step.event == ARCHIVE_CUT_SHORT && !drop_cut_entry(export, &step, whole_bytes, error))
            return false;
        if (step.event == ARCHIVE_BEGIN) {
            const Identity *offered = g_hash_table_lookup(export->lacking->by_uid, step.entry->uid);
            later = offered && offered->stamp > step.entry->stamp ? offered : NULL;
        }
        if (step.line && !later && !put(export, step.line->str, step.line->len, error))
            return false;
        if (step.event != ARCHIVE_END)
            continue;
        if (!end_old_entry(export, step.entry, later, error))
            return false;
        whole_bytes = ftello(export->out);
    }
}

static bool write_all(Export *export, const char *old, GError **error)
{
    if (!put(export, ARCHIVE_HEADER, strlen(ARCHIVE_HEADER), error))
        return false;
    if (!old || fs_size(old) == 0)
        return add_lacking(export, error);
    g_auto(Fd) fd = open(old, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) start = fd >= 0 ? archive_read_signature(fd) : NULL;
    if (!start)
        return fail(error, ERROR_INPUT, "cannot read %s: %s", export->name, g_strerror(errno));
    if (!archive_recognise(start))
        return fail(error, ERROR_INPUT, "%s exists and is not an archive: remove it, or name another file",
                    export->name);
    g_autoptr(ArchiveReader) reader = archive_reader_new(export->name, fd, start);
    return copy_old(export, reader, error) && add_lacking(export, error);
}

/* The file has a fixed name, so an export that was killed leaves no more than the next one uses. Whoever held
 * its lock before may have renamed it meanwhile. */
static FILE *open_partial(const char *partial, const char *name, GError **error)
{
    struct stat opened, named;
    g_auto(Fd) fd = open(partial, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    if (fd < 0 || fstat(fd, &opened) < 0)
        return fail_null(error, ERROR_INPUT, "cannot write %s: %s", partial, g_strerror(errno));
    if ((flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) || lstat(partial, &named) < 0 ||
        named.st_ino != opened.st_ino)
        return fail_null(error, ERROR_FAILED, "another export is writing %s: try again when it has ended",
                         name);
    if (opened.st_nlink > 1 || ftruncate(fd, 0) < 0)
        return fail_null(error, ERROR_INPUT, "%s is in the way: remove it", partial);
    return fdopen(fd_steal(&fd), "w");
}

static bool replace_file(Export *export, const char *path, GError **error)
{
    g_autofree char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    g_autofree char *partial = g_strconcat(target, ".partial", NULL);
    export->out = open_partial(partial, path, error);
    if (!export->out)
        return false;
    struct stat old;
    bool existed = stat(target, &old) == 0;
    if (existed)
        fchmod(fileno(export->out), old.st_mode & 0777);
    bool written = write_all(export, existed ? target : NULL, error);
    bool differs = !existed || old.st_size == 0 || export->added || export->updated || export->is_mended;
    if (written && differs && (fsync(fileno(export->out)) < 0 || rename(partial, target) < 0))
        written = fail_errno(error, "write", path);
    if (!written || !differs)
        unlink(partial);
    fclose(export->out);
    return written;
}

static bool write_stream(Export *export, const char *path, GError **error)
{
    export->out = fopen(path, "we");
    if (!export->out)
        return fail(error, ERROR_INPUT, "cannot write %s: %s", path, g_strerror(errno));
    bool written = write_all(export, NULL, error);
    fclose(export->out);
    return written;
}

bool archive_export(Link *link, const IdentityChoice *choice, const char *path, GError **error)
{
    g_autoptr(Identities) identities = identities_fetch(link, choice, error);
    if (!identities)
        return false;
    bool is_stdout = streq(path, "-") || streq(path, "/dev/stdout");
    Export export = { link, identities, is_stdout ? "standard output" : path, stdout, 0, 0, 0, false };
    bool written;
    if (is_stdout)
        written = write_all(&export, NULL, error);
    else if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        written = write_stream(&export, path, error);
    else
        written = replace_file(&export, path, error);
    long long total = export.kept + export.updated + export.added;
    if (written && export.kept + export.updated)
        cli_say("%s has %lld job%s: %lld new, %lld updated", path, total, plural(total),
                (long long)export.added, (long long)export.updated);
    else if (written)
        cli_say("%lld job%s written to %s", total, plural(total), export.name);
    return written;
}

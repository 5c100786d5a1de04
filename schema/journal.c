#include "schema/journal.h"

#include <fcntl.h>
#include <inttypes.h>

#include "schema/util/fs.h"

struct Journal {
    int fd;
    int failure; /* the errno of the first failed write */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

char *journal_path(const char *job_dir, int64_t attempt)
{
    return g_strdup_printf("%s/journal-%" PRId64 ".jsonl", job_dir, attempt);
}

/* A writer that was killed may have left half a line, which no reader has consumed. */
static bool drop_torn_line(int fd)
{
    off_t end = lseek(fd, 0, SEEK_END);
    for (char last; end > 0 && pread(fd, &last, 1, end - 1) == 1 && last != '\n';)
        end--;
    return ftruncate(fd, end) == 0;
}

Journal *journal_open(const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || !drop_torn_line(fd)) {
        fail_errno(error, "open", path);
        return NULL;
    }
    Journal *journal = g_new0(Journal, 1);
    journal->fd = fd_steal(&fd);
    return journal;
}

void journal_free(Journal *journal)
{
    if (journal)
        close(journal->fd);
    g_free(journal);
}

void journal_write(Journal *journal, const char *type, json_t *record)
{
    g_assert(record);
    g_autoptr(json_t) typed = json_pack("{ss}", "type", type);
    json_object_update_new(typed, record);
    g_autofree char *line = json_to_line(typed);
    size_t length = strlen(line);
    line[length] = '\n';
    if (!journal->failure && !fs_write_all(journal->fd, line, length + 1))
        journal->failure = errno;
}

bool journal_check(const Journal *journal, GError **error)
{
    return !journal->failure ||
           fail(error, ERROR_FAILED, "cannot write the journal: %s", g_strerror(journal->failure));
}

json_t *journal_read(const char *path, int64_t *offset, int64_t limit_bytes, GError **error)
{
    g_autoptr(json_t) records = json_array();
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file && errno == ENOENT)
        return g_steal_pointer(&records);
    if (!file || fseeko(file, *offset, SEEK_SET) < 0) {
        fail_errno(error, "read", path);
        return NULL;
    }
    g_autofree char *line = NULL;
    size_t capacity = 0;
    int64_t at = *offset;
    for (ssize_t length; at - *offset < limit_bytes && (length = getline(&line, &capacity, file)) > 0;
         at += length) {
        if (line[length - 1] != '\n')
            break;
        g_autoptr(json_t) record = json_loadb(line, (size_t)length, 0, NULL);
        if (!json_get_text(record, "type")) {
            g_set_error(error, JOURNAL_DAMAGED, ERROR_FAILED, "%s is damaged at byte %" PRId64, path, at);
            return NULL;
        }
        json_array_append(records, record);
    }
    if (ferror(file)) {
        fail_errno(error, "read", path);
        return NULL;
    }
    *offset = at;
    return g_steal_pointer(&records);
}

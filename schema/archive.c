#include "schema/archive.h"

#include <inttypes.h>

#include "schema/job_folder.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEADER_START "{\"matrixd_archive\":"
#define BEGIN_START "{\"type\":\"begin\""
#define END_START "{\"type\":\"end\""

enum { BUFFER_BYTES = 64 << 10, MAX_UID_BYTES = 128, SIGNATURE_BYTES = 32 };

const char *const archive_files[] = { JOB_LOG, JOB_TIMELINE, JOB_OUTPUTS, JOB_ARTIFACTS, NULL };

struct ArchiveReader {
    char *name;
    int fd;
    GString *buffer, *line;
    size_t taken; /* of the buffer */
    int64_t line_number;
    bool repeats_line; /* the next step is about the same one */
    enum { OUTSIDE, BETWEEN_ENTRIES, IN_ENTRY, IN_DAMAGE } place;
    Identity *entry;
    GChecksum *checksum;
    char *fault;
};

static size_t mark_length(const char *text)
{
    return g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}

GString *archive_read_signature(int fd)
{
    char bytes[SIGNATURE_BYTES];
    ssize_t size = 0, part = 1;
    for (; part > 0 && size < SIGNATURE_BYTES; size += part)
        part = TEMP_FAILURE_RETRY(read(fd, bytes + size, (size_t)(SIGNATURE_BYTES - size)));
    return part < 0 ? NULL : g_string_new_len(bytes, size);
}

bool archive_recognise(const GString *start)
{
    return g_str_has_prefix(start->str + mark_length(start->str), HEADER_START);
}

char *archive_begin_line(const Identity *entry)
{
    GString *line = g_string_new(BEGIN_START ",\"uid\":");
    json_quote(line, entry->uid, strlen(entry->uid));
    g_string_append_printf(line, ",\"stamp\":%" PRId64 "}\n", entry->stamp);
    return g_string_free(line, false);
}

char *archive_end_line(GChecksum *checksum)
{
    return g_strdup_printf(END_START ",\"sha256\":\"%s\"}\n", g_checksum_get_string(checksum));
}

ArchiveReader *archive_reader_new(const char *name, int fd, const GString *start)
{
    ArchiveReader *reader = g_new(ArchiveReader, 1);
    *reader = (ArchiveReader){
        .name = g_strdup(name),
        .fd = fd,
        .buffer = start ? g_string_new_len(start->str, (gssize)start->len) : g_string_new(NULL),
        .line = g_string_new(NULL),
        .checksum = g_checksum_new(G_CHECKSUM_SHA256),
    };
    return reader;
}

void archive_reader_free(ArchiveReader *reader)
{
    if (!reader)
        return;
    g_free(reader->name);
    g_string_free(reader->buffer, true);
    g_string_free(reader->line, true);
    identity_free(reader->entry);
    g_checksum_free(reader->checksum);
    g_free(reader->fault);
    g_free(reader);
}

/* Leaves the buffer empty at the file's end. */
static bool refill(ArchiveReader *reader, GError **error)
{
    g_string_set_size(reader->buffer, BUFFER_BYTES);
    ssize_t size = TEMP_FAILURE_RETRY(read(reader->fd, reader->buffer->str, BUFFER_BYTES));
    if (size < 0)
        return fail(error, ERROR_INPUT, "cannot read %s: %s", reader->name, g_strerror(errno));
    g_string_truncate(reader->buffer, (size_t)size);
    reader->taken = 0;
    return true;
}

/* Undoes what editors and git do to text, which the checksums would take for damage. */
static void normalise(GString *line)
{
    g_string_erase(line, 0, (gssize)mark_length(line->str));
    while (line->len && (line->str[line->len - 1] == '\n' || line->str[line->len - 1] == '\r'))
        g_string_truncate(line, line->len - 1);
    g_string_append_c(line, '\n');
}

/* Leaves the line empty at the file's end. */
static bool read_line(ArchiveReader *reader, GError **error)
{
    GString *line = g_string_truncate(reader->line, 0);
    for (const char *newline = NULL; !newline;) {
        if (reader->taken == reader->buffer->len && !refill(reader, error))
            return false;
        const char *start = reader->buffer->str + reader->taken;
        size_t size = reader->buffer->len - reader->taken;
        if (size == 0)
            break;
        newline = memchr(start, '\n', size);
        size = newline ? (size_t)(newline - start) + 1 : size;
        g_string_append_len(line, start, (gssize)size);
        reader->taken += size;
        if (line->len > ARCHIVE_MAX_LINE_BYTES)
            return fail(error, ERROR_INPUT, "%s:%" PRId64 ": the line is past the limit of %d MiB",
                        reader->name, reader->line_number + 1, ARCHIVE_MAX_LINE_BYTES >> 20);
    }
    if (line->len) {
        normalise(line);
        reader->line_number++;
    }
    return true;
}

static void report(ArchiveReader *reader, ArchiveStep *step, ArchiveEvent event, const char *what)
{
    g_free(reader->fault);
    reader->fault = g_strdup_printf("%s:%" PRId64 ": %s", reader->name, reader->line_number, what);
    *step = (ArchiveStep){ .event = event, .fault = reader->fault };
}

static bool read_header(ArchiveReader *reader, GError **error)
{
    g_autoptr(json_t) header = json_loadb(reader->line->str, reader->line->len, 0, NULL);
    int64_t format = json_get_int(header, "matrixd_archive");
    if (format < 1)
        return fail(error, ERROR_INPUT, "%s:%" PRId64 ": expected the first line of an archive", reader->name,
                    reader->line_number);
    if (format > ARCHIVE_FORMAT)
        return fail(error, ERROR_INPUT,
                    "%s was written by a newer matrixd (archive format %" PRId64
                    "; this one reads up to %d): upgrade matrixd",
                    reader->name, format, ARCHIVE_FORMAT);
    reader->place = BETWEEN_ENTRIES;
    return true;
}

static void read_content(ArchiveReader *reader, ArchiveStep *step, ArchiveEvent event)
{
    g_checksum_update(reader->checksum, (const guchar *)reader->line->str, (gssize)reader->line->len);
    *step = (ArchiveStep){ event, reader->line, reader->entry, NULL };
}

static void read_begin(ArchiveReader *reader, ArchiveStep *step)
{
    g_autoptr(json_t) begin = json_loadb(reader->line->str, reader->line->len, 0, NULL);
    identity_free(reader->entry);
    reader->entry = identity_from_json(begin, NULL);
    if (!reader->entry || strlen(reader->entry->uid) > MAX_UID_BYTES) {
        reader->place = IN_DAMAGE;
        report(reader, step, ARCHIVE_DAMAGE, "the archive is damaged: a job's first line cannot be read");
        return;
    }
    reader->place = IN_ENTRY;
    g_checksum_reset(reader->checksum);
    read_content(reader, step, ARCHIVE_BEGIN);
}

static void read_end(ArchiveReader *reader, ArchiveStep *step)
{
    g_autofree char *expected = archive_end_line(reader->checksum);
    reader->place = BETWEEN_ENTRIES;
    if (streq(reader->line->str, expected))
        *step = (ArchiveStep){ ARCHIVE_END, reader->line, reader->entry, NULL };
    else
        report(reader, step, ARCHIVE_DAMAGE,
               "the archive is damaged: the job that ends here does not match its checksum");
}

static void read_within_entry(ArchiveReader *reader, ArchiveStep *step)
{
    const char *line = reader->line->str;
    if (g_str_has_prefix(line, END_START)) {
        read_end(reader, step);
    } else if (g_str_has_prefix(line, BEGIN_START) || g_str_has_prefix(line, HEADER_START) ||
               streq(line, ARCHIVE_FOOTER)) {
        reader->place = IN_DAMAGE;
        reader->repeats_line = true;
        report(reader, step, ARCHIVE_DAMAGE, "the archive is damaged: the job before this line has no end");
    } else {
        read_content(reader, step, ARCHIVE_CONTENT);
    }
}

static bool read_file_end(ArchiveReader *reader, ArchiveStep *step, GError **error)
{
    if (reader->line_number == 0)
        return fail(error, ERROR_INPUT, "%s: the file is empty", reader->name);
    *step = (ArchiveStep){ .event = ARCHIVE_FINISHED };
    if (reader->place != OUTSIDE)
        report(reader, step, ARCHIVE_CUT_SHORT,
               reader->place == IN_ENTRY ? "the archive is truncated, in the middle of a job"
                                         : "the archive is truncated: it lacks its last line");
    reader->place = OUTSIDE;
    return true;
}

/* The start of a line, where the file stops. */
static bool is_cut_line(const ArchiveReader *reader)
{
    return reader->buffer->len == 0 && reader->place != OUTSIDE &&
           !g_str_has_suffix(reader->line->str, "}\n");
}

bool archive_read(ArchiveReader *reader, ArchiveStep *step, GError **error)
{
    for (;;) {
        if (!reader->repeats_line && !read_line(reader, error))
            return false;
        reader->repeats_line = false;
        const char *line = reader->line->str;
        if (reader->line->len == 0 || is_cut_line(reader))
            return read_file_end(reader, step, error);
        if (streq(line, "\n"))
            continue;
        if (reader->place == IN_ENTRY) {
            read_within_entry(reader, step);
            return true;
        }
        if (reader->place == OUTSIDE || g_str_has_prefix(line, HEADER_START)) {
            if (!read_header(reader, error))
                return false;
        } else if (g_str_has_prefix(line, BEGIN_START)) {
            read_begin(reader, step);
            return true;
        } else if (streq(line, ARCHIVE_FOOTER)) {
            reader->place = OUTSIDE;
        } else if (reader->place != IN_DAMAGE) {
            reader->place = IN_DAMAGE;
            report(reader, step, ARCHIVE_DAMAGE, "the archive is damaged: the line belongs to no job");
            return true;
        }
    }
}

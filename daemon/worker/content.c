#include "daemon/worker/content.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/worker/channel.h"
#include "daemon/worker/digest.h"

/* Outcomes are kept on disk for the whole job. */
enum { MAX_COPIED_BYTES = 64 << 20, SUMMARY_BYTES = 80 };

static void hide_folder(Content *content, const char *folder)
{
    char *kept = content->data, *next = content->data, *end = next + content->size_bytes;
    for (;;) {
        char *found = memmem(next, (size_t)(end - next), folder, strlen(folder));
        if (!found)
            break;
        memmove(kept, next, (size_t)(found - next));
        kept += found - next;
        *kept++ = '.';
        next = found + strlen(folder);
    }
    memmove(kept, next, (size_t)(end - next));
    content->size_bytes -= (size_t)(next - kept);
}

/* Each variant has folders of its own. */
static void hide_folders(Content *content)
{
    static const char *const variables[] = { "MATRIX_SOURCE", "MATRIX_FILES", "MATRIX_BUILD",
                                             "MATRIX_INCLUDE", "MATRIX_CACHE" };
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *folder = getenv(variables[i]);
        if (folder && *folder)
            hide_folder(content, folder);
    }
    char *current = channel_require_memory(getcwd(NULL, 0));
    hide_folder(content, current);
    free(current);
}

/* Takes it off the front of `rest`. */
static Content take_line(Content *rest)
{
    char *newline = memchr(rest->data, '\n', rest->size_bytes);
    Content line = { rest->data, newline ? (size_t)(newline + 1 - rest->data) : rest->size_bytes };
    rest->data += line.size_bytes;
    rest->size_bytes -= line.size_bytes;
    return line;
}

static void omit_lines(Content *content, const char *omitted)
{
    Content rest = *content;
    content->size_bytes = 0;
    for (size_t number = 1; rest.size_bytes; number++) {
        Content line = take_line(&rest);
        char *further;
        if (*omitted && strtoul(omitted + 1, &further, 10) == number) {
            omitted = further;
            continue;
        }
        memmove(content->data + content->size_bytes, line.data, line.size_bytes);
        content->size_bytes += line.size_bytes;
    }
}

Content content_read(const char *name, const char *omitted)
{
    /* Past libmatrix-footprint.so, since it is not the command that reads it. */
    int fd = (int)syscall(SYS_openat, AT_FDCWD, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (Content){ 0 };
    off_t size_bytes = lseek(fd, 0, SEEK_END);
    bool is_large = size_bytes > MAX_COPIED_BYTES;
    char *data = channel_require_memory(malloc(is_large ? SUMMARY_BYTES : (size_t)size_bytes + 1));
    ssize_t got = is_large ? snprintf(data, SUMMARY_BYTES, "%jd bytes with checksum %016" PRIx64,
                                      (intmax_t)size_bytes, digest_add_file(0, fd))
                           : pread(fd, data, (size_t)size_bytes, 0);
    close(fd);
    Content content = { data, got > 0 ? (size_t)got : 0 };
    hide_folders(&content);
    omit_lines(&content, omitted);
    return content;
}

bool content_is_program(Content content)
{
    return content.size_bytes >= SELFMAG && memcmp(content.data, ELFMAG, SELFMAG) == 0;
}

/* This minute and the last, locally and in UTC; and the seconds since 1970, to a hundred. */
enum { N_TIMES = 6, TIME_BYTES = 24 };

static void spell_times(char times[N_TIMES][TIME_BYTES])
{
    for (int i = 0; i < N_TIMES; i += 3) {
        time_t then = time(NULL) - (i ? 60 : 0);
        strftime(times[i], TIME_BYTES, "%H:%M:", localtime(&then));
        strftime(times[i + 1], TIME_BYTES, "%H:%M:", gmtime(&then));
        snprintf(times[i + 2], TIME_BYTES, "%jd", (intmax_t)then / 100);
    }
}

static bool holds_time(Content line, char times[N_TIMES][TIME_BYTES])
{
    for (int i = 0; i < N_TIMES; i++)
        if (memmem(line.data, line.size_bytes, times[i], strlen(times[i])))
            return true;
    return false;
}

char *content_find_unsteady_lines(Content first, Content second)
{
    char times[N_TIMES][TIME_BYTES], *omitted;
    size_t size, lines = 0, unsteady = 0;
    FILE *list = channel_require_memory(open_memstream(&omitted, &size));
    spell_times(times);
    while (first.size_bytes && second.size_bytes) {
        Content a = take_line(&first), b = take_line(&second);
        lines++;
        if (a.size_bytes == b.size_bytes && memcmp(a.data, b.data, a.size_bytes) == 0 &&
            !holds_time(b, times))
            continue;
        fprintf(list, ",%zu", lines);
        unsteady++;
    }
    fclose(list);
    if (!first.size_bytes && !second.size_bytes && 2 * unsteady <= lines)
        return omitted;
    free(omitted);
    return NULL;
}

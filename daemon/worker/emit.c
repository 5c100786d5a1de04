#include "daemon/worker/emit.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "daemon/worker/channel.h"

/* "fault" ends the job: a full disk is not the workload's error. */
__attribute__((noreturn)) static void give_up(void)
{
    char message[200];
    snprintf(message, sizeof message, "cannot write a case's outcome: %s", strerror(errno));
    channel_send("fault", message, NULL);
    _exit(1);
}

FILE *emit_open(const char *path)
{
    /* ext4 sends a file to disk as it is closed if it was truncated, which takes as long as a short round. */
    unlink(path);
    FILE *file = fopen(path, "we");
    if (!file)
        give_up();
    return file;
}

void emit_close(FILE *file)
{
    if (ferror(file) || fclose(file) != 0)
        give_up();
}

void emit_map(FILE *file, size_t count)
{
    fprintf(file, "map %zu\n", count);
}

void emit_text(FILE *file, const char *text)
{
    emit_sized_text(file, text, strlen(text));
}

void emit_sized_text(FILE *file, const char *text, size_t size_bytes)
{
    fprintf(file, "text %zu\n", size_bytes);
    fwrite(text, 1, size_bytes, file);
}

void emit_none(FILE *file)
{
    fputs("none\n", file);
}

void emit_integer(FILE *file, int64_t value)
{
    fputs("array int64\n", file);
    fwrite(&value, sizeof value, 1, file);
}

void emit_array(FILE *file, const char *type, int64_t count, const void *data, size_t size_bytes)
{
    fprintf(file, "array %s %" PRId64 "\n", type, count);
    fwrite(data, 1, size_bytes, file);
}

void emit_file(FILE *file, int fd)
{
    char buffer[65536];
    off_t size = lseek(fd, 0, SEEK_END);
    fprintf(file, "text %jd\n", (intmax_t)size);
    for (off_t at = 0; at < size;) {
        ssize_t got =
            pread(fd, buffer, size - at < (off_t)sizeof buffer ? (size_t)(size - at) : sizeof buffer, at);
        if (got <= 0)
            give_up();
        fwrite(buffer, 1, (size_t)got, file);
        at += got;
    }
}

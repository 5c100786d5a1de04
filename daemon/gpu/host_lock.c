#include "daemon/gpu/host_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "schema/util/fs.h"

enum { NOTE_BYTES = 128 };

/* Judged by the folder's mode and not by access(), so that root and other users agree. */
static char *lock_path(const char *uuid, const char *suffix)
{
    struct stat status;
    const char *dir = g_getenv("MATRIX_LOCK_DIR");
    if (!dir)
        dir = stat("/run/lock", &status) == 0 && (status.st_mode & S_IWOTH) ? "/run/lock" : "/tmp";
    return g_strdup_printf("%s/matrixd-%s.%s", dir, uuid, suffix);
}

/* In a sticky folder, the kernel may refuse O_CREAT on another user's file, so that comes second. */
static int open_shared(const char *path)
{
    const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int fd = open(path, flags);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    fd = open(path, flags | O_CREAT | O_EXCL, 0666);
    if (fd >= 0)
        fchmod(fd, 0666);
    return fd;
}

static int open_to_read(const char *uuid, const char *suffix)
{
    g_autofree char *path = lock_path(uuid, suffix);
    return open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

/* Anyone may have put the file there. */
static bool is_plain_file(int fd)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1;
}

/* A fixed size replaces the last note without truncating the file. */
static void write_note(int fd, const char *note)
{
    char text[NOTE_BYTES] = { 0 };
    g_strlcpy(text, note, sizeof text);
    if (is_plain_file(fd))
        fs_write_all(fd, text, sizeof text);
}

static char *read_note(int fd)
{
    char text[NOTE_BYTES] = { 0 };
    if (!is_plain_file(fd) || read(fd, text, sizeof text - 1) <= 0 || !*text)
        return NULL;
    return g_utf8_make_valid(text, -1);
}

static int try_lock(const char *uuid, const char *suffix, GError **error)
{
    g_autofree char *path = lock_path(uuid, suffix);
    g_auto(Fd) fd = open_shared(path);
    if (fd < 0) {
        fail_errno(error, "open the lock", path);
        return -1;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd_steal(&fd);
    g_autofree char *holder = host_lock_holder(uuid);
    fail(error, ERROR_FAILED, "it is %s", holder ? holder : "another daemon's turn");
    return -1;
}

int host_lock_try(const char *uuid, const char *holder, int *turnstile, GError **error)
{
    if (*turnstile < 0)
        *turnstile = try_lock(uuid, "next", error);
    if (*turnstile < 0)
        return -1;
    int fd = try_lock(uuid, "lock", error);
    if (fd < 0)
        return -1;
    close(fd_steal(turnstile));
    g_autofree char *note = g_strdup_printf("held by %s of user %s", holder, g_get_user_name());
    write_note(fd, note);
    return fd;
}

char *host_lock_holder(const char *uuid)
{
    g_auto(Fd) fd = open_to_read(uuid, "lock");
    if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) == 0)
        return NULL;
    char *note = read_note(fd);
    return note ? note : g_strdup("held by another program");
}

/* In a sticky folder only its owner can remove a file, so it is blanked. */
void host_lock_mark(const char *uuid, const char *mark)
{
    g_autofree char *path = lock_path(uuid, "unrestored");
    g_auto(Fd) fd = open_shared(path);
    write_note(fd, mark ? mark : "");
}

char *host_lock_read_mark(const char *uuid)
{
    g_auto(Fd) fd = open_to_read(uuid, "unrestored");
    return read_note(fd);
}

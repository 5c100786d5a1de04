#include "daemon/worker/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/worker/channel.h"
#include "daemon/worker/footprint.h"

#define BUILD_PREFIX "$MATRIX_BUILD"

enum { OPEN_FOLDERS = 32, TICK_NS = 10000000 };

typedef struct {
    char *name;
    int64_t stamp_ns;
} Entry;

typedef struct {
    Entry *entries; /* by name */
    size_t count;
} Listing;

static Listing earlier, walked;
static int64_t looked_ns; /* no later than the stamp of anything written since */

static int64_t stamp_of(const struct stat *status)
{
    return status->st_ctim.tv_sec * INT64_C(1000000000) + status->st_ctim.tv_nsec;
}

int64_t folder_stamp_ns(const char *name)
{
    struct stat status;
    return stat(name, &status) == 0 && S_ISREG(status.st_mode) ? stamp_of(&status) : 0;
}

void folder_outwait(int64_t stamp_ns)
{
    if (llabs(clock_ns(CLOCK_REALTIME) - stamp_ns) < TICK_NS)
        nanosleep(&(struct timespec){ 0, TICK_NS }, NULL);
}

static bool is_passed_over(const char *name)
{
    static const char *const patterns[] = {
        ".*",
        "?(*[._-])log?(s)?([._-]*)",
        /* Two revisions' compiled code is meant to differ. */
        "__pycache__",
        "*.@(a|o|bc|class|fatbin|gch|jar|pch|pyc|rlib|rmeta|wasm|whl)",
    };
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static int visit(const char *path, const struct stat *status, int type, struct FTW *place)
{
    if (place->level > 0 && is_passed_over(path + place->base))
        return FTW_SKIP_SUBTREE;
    if (type != FTW_F || !S_ISREG(status->st_mode))
        return FTW_CONTINUE;
    if ((walked.count & (walked.count - 1)) == 0)
        walked.entries =
            channel_require_memory(reallocarray(walked.entries, 2 * walked.count + 1, sizeof(Entry)));
    walked.entries[walked.count++] =
        (Entry){ channel_require_memory(strdup(path + strlen("./"))), stamp_of(status) };
    return FTW_CONTINUE;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const Entry *)a)->name, ((const Entry *)b)->name);
}

static Listing walk(void)
{
    walked = (Listing){ 0 };
    if (nftw(".", visit, OPEN_FOLDERS, FTW_PHYS | FTW_ACTIONRETVAL) < 0)
        channel_abort("cannot list the command's folder: %s", strerror(errno));
    if (walked.count)
        qsort(walked.entries, walked.count, sizeof(Entry), by_name);
    return walked;
}

static void forget(Listing *listing)
{
    while (listing->count)
        free(listing->entries[--listing->count].name);
    free(listing->entries);
    listing->entries = NULL;
}

static int64_t stamp_in(const Listing *listing, const Entry *entry)
{
    const Entry *found =
        listing->count ? bsearch(entry, listing->entries, listing->count, sizeof(Entry), by_name) : NULL;
    return found ? found->stamp_ns : 0;
}

void folder_look(void)
{
    forget(&earlier);
    earlier = walk();
    int64_t newest_ns = 0;
    for (size_t i = 0; i < earlier.count; i++)
        if (earlier.entries[i].stamp_ns > newest_ns)
            newest_ns = earlier.entries[i].stamp_ns;
    folder_outwait(newest_ns);
    looked_ns = clock_ns(CLOCK_REALTIME_COARSE);
}

void folder_report_changes(Report *report)
{
    Listing later = walk();
    for (size_t i = 0; i < later.count; i++) {
        int64_t earlier_ns = stamp_in(&earlier, &later.entries[i]);
        if (earlier_ns != later.entries[i].stamp_ns)
            report(later.entries[i].name, earlier_ns);
    }
    for (size_t i = 0; i < earlier.count; i++)
        if (!stamp_in(&later, &earlier.entries[i]))
            report(earlier.entries[i].name, earlier.entries[i].stamp_ns);
    forget(&later);
}

/* What follows the folder's real path in `path`, from the slash on; or NULL. */
static const char *within(const char *path, const char *folder)
{
    char real[PATH_MAX];
    if (!folder || !realpath(folder, real) || strncmp(path, real, strlen(real)) != 0)
        return NULL;
    return path[strlen(real)] == '/' ? path + strlen(real) : NULL;
}

static bool has_passed_over_part(const char *path)
{
    char *rest = strdupa(path);
    for (const char *part; (part = strsep(&rest, "/"));)
        if (is_passed_over(part))
            return true;
    return false;
}

static void report_if_elsewhere(const char *spelled, Report *report)
{
    char path[PATH_MAX], name[PATH_MAX + sizeof BUILD_PREFIX];
    struct stat status;
    /* An empty file is a lock or a mark. */
    if (!realpath(spelled, path) || stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        stamp_of(&status) < looked_ns)
        return;
    if (within(path, ".") || within(path, getenv("MATRIX_CACHE")) || within(path, getenv("MATRIX_EXCHANGE")))
        return;
    const char *built = within(path, getenv("MATRIX_BUILD"));
    snprintf(name, sizeof name, "%s%s", built ? BUILD_PREFIX : "", built ? built : path);
    if (!has_passed_over_part(name))
        report(name, stamp_of(&status));
}

void folder_report_elsewhere(Report *report)
{
    const char *path = getenv(FOOTPRINT_VARIABLE);
    int fd = open(path ? path : "", O_RDONLY | O_CLOEXEC);
    FootprintLog *log = mmap(NULL, sizeof *log, PROT_READ, MAP_SHARED, fd, 0);
    if (log == MAP_FAILED)
        channel_abort("cannot read which files the command wrote: %s", strerror(errno));
    size_t size = log->wanted_bytes < FOOTPRINT_BYTES ? log->wanted_bytes : FOOTPRINT_BYTES;
    for (size_t at = 0; at < size; at += strnlen(log->records + at, size - at) + 1)
        if (log->records[at] == MARK_SAVED)
            report_if_elsewhere(log->records + at + 1, report);
    munmap(log, sizeof *log);
    close(fd);
}

char *folder_path_of(const char *name)
{
    if (strncmp(name, BUILD_PREFIX "/", sizeof BUILD_PREFIX) != 0)
        return channel_require_memory(strdup(name));
    char *path;
    if (asprintf(&path, "%s%s", getenv("MATRIX_BUILD"), name + strlen(BUILD_PREFIX)) < 0)
        path = NULL;
    return channel_require_memory(path);
}

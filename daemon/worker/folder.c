#include "daemon/worker/folder.h"

#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/worker/channel.h"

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
}

void folder_report_changes(void (*report)(const char *name, int64_t earlier_ns))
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

/* Two sources are joined. The footprint has what processes asked of libc, failed searches included. The
 * witness has each file that was really opened or changed. An opening that the footprint lacks shows a
 * process that is not followed, and then nothing is known of what it looked for. */
#include "daemon/runner/build/usage.h"

#include <fcntl.h>

#include "daemon/runner/build/witness.h"
#include "daemon/runner/job/files.h"
#include "daemon/runner/job/footprint.h"
#include "daemon/runner/process/launched.h"

#define RECORD_NAME "usage"
/* An entry with targets outlives a command that is killed. This file lies beside it while one runs. */
#define UNFINISHED ".unfinished"

Usage *usage_load(const char *entry)
{
    Usage *usage = g_new(Usage, 1);
    *usage = (Usage){ .flags = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    g_autofree char *path = g_build_filename(entry, RECORD_NAME, NULL);
    g_autoptr(GPtrArray) pairs = file_read_pairs(path);
    EACH(const Pair, pair, pairs) {
        guint flags = (guint)g_ascii_strtoull(pair->text, NULL, 10);
        if (streq(pair->name, "doubt"))
            set_text(&usage->doubt, pair->text);
        else if (streq(pair->name, "git"))
            usage->git = flags;
        else
            g_hash_table_insert(usage->flags, g_strdup(pair->name), GUINT_TO_POINTER(flags));
    }
    g_autofree char *unfinished = g_strconcat(entry, UNFINISHED, NULL);
    if (pairs->len == 0 || access(unfinished, F_OK) == 0)
        set_text(&usage->doubt, "what it used was not noted");
    return usage;
}

static void add_number(GPtrArray *pairs, const char *name, guint number)
{
    g_autofree char *text = g_strdup_printf("%u", number);
    pairs_add(pairs, name, text);
}

static bool save(const Usage *usage, const char *entry, GError **error)
{
    g_autoptr(GPtrArray) pairs = pairs_new();
    if (usage->doubt)
        pairs_add(pairs, "doubt", usage->doubt);
    add_number(pairs, "git", usage->git);
    GHashTableIter all;
    void *name, *flags;
    for (g_hash_table_iter_init(&all, usage->flags); g_hash_table_iter_next(&all, &name, &flags);)
        add_number(pairs, name, GPOINTER_TO_UINT(flags));
    g_autofree char *path = g_build_filename(entry, RECORD_NAME, NULL);
    return file_write_pairs(path, pairs, error);
}

bool usage_begin(const char *entry, GError **error)
{
    g_autoptr(GHashTable) none = g_hash_table_new(NULL, NULL);
    g_autofree char *unfinished = g_strconcat(entry, UNFINISHED, NULL);
    return fs_remove(unfinished, error) && save(&(Usage){ .flags = none }, entry, error);
}

void usage_free(Usage *usage)
{
    if (!usage)
        return;
    g_hash_table_unref(usage->flags);
    g_free(usage->doubt);
    g_free(usage);
}

G_GNUC_PRINTF(2, 3) static void doubt(Usage *usage, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!usage->doubt)
        usage->doubt = g_strdup_vprintf(format, args);
    va_end(args);
}

static void add_flags(Usage *usage, const char *name, guint flags)
{
    g_hash_table_insert(usage->flags, g_strdup(name), GUINT_TO_POINTER(usage_of(usage, name) | flags));
}

/* A path is reached through the folders above it. */
static void add_use(Usage *usage, const char *name, guint flags)
{
    add_flags(usage, name, flags | USAGE_SOUGHT);
    g_autofree char *folder = g_path_get_dirname(name);
    if (!streq(folder, ".") && !usage_of(usage, folder))
        add_use(usage, folder, 0);
}

static bool is_watched(const char *name)
{
    return path_within(name, "source") || path_within(name, "files");
}

static bool is_in_repository(const char *name)
{
    return strstr(name, "/.git/") || g_str_has_suffix(name, "/.git");
}

/* git refreshes its index even to answer a question. */
static void add_git_use(Usage *usage, const char *name, guint flags, bool is_change)
{
    if (flags & USAGE_LISTED || is_change || strstr(name, "/.git/"))
        usage->git |= GIT_HISTORY;
    bool is_routine = g_str_has_suffix(name, "/.git/index") || g_str_has_suffix(name, "/.git/index.lock");
    if (is_change && !is_routine)
        doubt(usage, "it changed %s", name);
}

typedef struct {
    Usage *usage;
    char *entry, *origin;     /* without links; there may be no origin */
    GHashTable *opened;       /* the set of names that the footprint says were opened */
    GHashTable *git_openings; /* by name, how often a git that was asked a question did */
} Ledger;

static void ledger_clear(Ledger *ledger)
{
    g_free(ledger->entry);
    g_free(ledger->origin);
    g_hash_table_unref(ledger->opened);
    g_hash_table_unref(ledger->git_openings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ledger, ledger_clear)

/* Go asks the kernel directly, and so do Node.js and Julia about a file's status. Others work on another
 * host. */
static bool evades_footprint(const char *program)
{
    static const char *const known[] = { "node", "nodejs", "bun",    "deno",   "zig",     "julia",
                                         "ssh",  "srun",   "sbatch", "mpirun", "mpiexec", NULL };
    static const char go_note[] = "\4\0\0\0Go\0";
    if (g_strv_contains(known, strrchr(program, '/') + 1))
        return true;
    char start[8192];
    g_auto(Fd) fd = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = read(fd, start, sizeof start);
    return size > 0 && memmem(start, (size_t)size, go_note, sizeof go_note);
}

static guint flags_of(FootprintMark mark)
{
    if (mark == MARK_LISTED)
        return USAGE_LISTED;
    return mark == MARK_SOUGHT || mark == MARK_PROBED || mark == MARK_ABSENT ? USAGE_SOUGHT : USAGE_CONTENT;
}

static void read_own(Ledger *ledger, FootprintMark mark, const char *name)
{
    Usage *usage = ledger->usage;
    if (mark == MARK_GIT_OPENED) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(ledger->git_openings, name));
        g_hash_table_insert(ledger->git_openings, g_strdup(name), GUINT_TO_POINTER(count + 1));
    } else if (mark == MARK_GIT_DIRTY || mark == MARK_GIT_STATUS) {
        usage->git |= GIT_HISTORY | (mark == MARK_GIT_DIRTY ? GIT_DIRTY : GIT_STATUS);
    } else if (is_in_repository(name)) {
        add_git_use(usage, name, flags_of(mark),
                    mark == MARK_WRITTEN || mark == MARK_UPDATABLE || mark == MARK_APPENDED);
    } else {
        add_use(usage, name, flags_of(mark));
        if (flags_of(mark) != USAGE_SOUGHT && mark != MARK_EXAMINED)
            g_hash_table_add(ledger->opened, g_strdup(name));
    }
}

/* The fence lets a build read a file of the user's tree only while its own copy is the same. */
static void read_outside(Ledger *ledger, FootprintMark mark, const char *path)
{
    if (mark != MARK_READ && mark != MARK_STARTED && mark != MARK_LOADED && mark != MARK_LINKED)
        return;
    if (!path_within(path, "/proc") && !path_within(path, "/sys"))
        add_flags(ledger->usage, path, USAGE_CONTENT);
    const char *name = ledger->origin ? path_within(path, ledger->origin) : NULL;
    g_autofree char *own = name ? g_build_filename("source", name, NULL) : NULL;
    if (own && !is_in_repository(own))
        add_use(ledger->usage, own, USAGE_CONTENT);
}

/* Where a resolved path leads, if it has a link left in it, which is then broken; or NULL. */
static char *follow_broken_link(const char *path)
{
    g_autofree char *link = g_strdup(path);
    struct stat status;
    while (lstat(link, &status) < 0 && strrchr(link, '/') != link)
        *strrchr(link, '/') = '\0';
    g_autofree char *target = g_file_read_link(link, NULL);
    if (!target)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(link);
    return g_build_filename(*target == '/' ? "/" : folder, target, path + strlen(link), NULL);
}

/* A file that is added may mend a broken link. */
static void read_link_targets(Ledger *ledger, const char *path)
{
    enum { MOST_LINKS = 40 };
    g_autofree char *current = g_strdup(path);
    for (int i = 0; i < MOST_LINKS; i++) {
        g_autofree char *target = follow_broken_link(current);
        if (!target)
            return;
        g_free(current);
        current = path_resolve(target);
        const char *name = path_within(current, ledger->entry);
        if (name && is_watched(name))
            read_own(ledger, MARK_SOUGHT, name);
    }
}

static void read_record(void *data, FootprintMark mark, const char *spelled)
{
    Ledger *ledger = data;
    g_autofree char *path = path_resolve(spelled);
    const char *name = path_within(path, ledger->entry);
    if (!name)
        read_outside(ledger, mark, path);
    else if (is_watched(name))
        read_own(ledger, mark, name);
    if (name)
        read_link_targets(ledger, path);
    if ((mark == MARK_LOADED || mark == MARK_LINKED) && evades_footprint(path))
        doubt(ledger->usage, "what %s looked for could not be seen", path);
    /* `sub/../file` is there only if `sub` is. */
    const char *up = g_strrstr(spelled, "/../");
    g_autofree char *passed = up && name ? g_strndup(spelled, (size_t)(up - spelled)) : NULL;
    if (passed && *passed)
        read_record(data, MARK_SOUGHT, passed);
}

static void add_sighting(Ledger *ledger, const Contents *contents, const char *name, const Sighting *sighting)
{
    Usage *usage = ledger->usage;
    bool is_change = sighting->is_altered || sighting->is_replaced;
    if (is_in_repository(name)) {
        add_git_use(usage, name, USAGE_LISTED, is_change);
        return;
    }
    bool is_opened = sighting->openings > GPOINTER_TO_UINT(g_hash_table_lookup(ledger->git_openings, name));
    if (is_opened || is_change)
        add_use(usage, name, USAGE_CONTENT | (sighting->is_replaced ? USAGE_REPLACED : 0));
    if (is_opened && *contents_get(contents, name) == ITEM_FOLDER)
        add_use(usage, name, USAGE_LISTED);
    bool is_original = *contents_get(contents, name) && !(usage_of(usage, name) & USAGE_REPLACED);
    if (is_opened && is_original && !g_hash_table_contains(ledger->opened, name))
        doubt(usage, "a process that could not be followed opened %s", name);
}

static void add_command(Usage *usage, const PlacedVariant *placed, const Contents *contents,
                        GHashTable *sightings)
{
    g_auto(Ledger) ledger = { usage, path_resolve(placed->cache_entry),
                              placed->pin->origin ? path_resolve(placed->pin->origin) : NULL,
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    if (!footprint_visit(placed, read_record, &ledger))
        doubt(usage, "it used too many files to note");
    GHashTableIter all;
    void *name, *sighting;
    for (g_hash_table_iter_init(&all, sightings); g_hash_table_iter_next(&all, &name, &sighting);)
        add_sighting(&ledger, contents, name, sighting);
}

bool usage_run(const PlacedVariant *placed, const char *command, char **env, const char *output, int *status,
               GError **error)
{
    const char *entry = placed->cache_entry, *dir = variant_start_dir(placed);
    g_autoptr(Usage) usage = usage_load(entry);
    g_autoptr(Contents) contents = usage->doubt ? NULL : contents_load(entry);
    if (!contents)
        return launched_run_shell(placed->launcher, "build", command, env, dir, output, status, error);
    g_autofree char *unfinished = g_strconcat(entry, UNFINISHED, NULL);
    if (!fs_write(unfinished, "", 0, error))
        return false;
    g_autofree char *checkout = g_build_filename(entry, "source", NULL);
    g_autofree char *real_checkout = path_resolve(checkout);
    footprint_ask_details(placed, real_checkout);
    Witness *witness = witness_start(entry, contents);
    bool ran = launched_run_shell(placed->launcher, "build", command, env, dir, output, status, error);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GHashTable) sightings = witness_finish(witness, &problem);
    if (sightings)
        add_command(usage, placed, contents, sightings);
    else
        doubt(usage, "it could not be watched: %s", problem->message);
    return ran && save(usage, entry, error) && fs_remove(unfinished, error);
}

/* The rules against running an installed copy, or a leftover, of what the variant has itself. They refuse
 * only where the files in which the variants differ would go unmeasured. */
#include "daemon/runner/fence/rules.h"
#include "daemon/runner/job/cache_entry.h"
#include "schema/spec/launcher.h"

static bool is_outside(const Account *account, const Use *use)
{
    return account_land(account, use).kind == LAND_OUTSIDE && !use->written &&
           !outside_has_output(account->built, use->path);
}

static bool is_own(const Account *account, const Use *use)
{
    LandKind kind = account_land(account, use).kind;
    return kind == LAND_CHECKOUT || kind == LAND_BUILD || outside_has_output(account->built, use->path);
}

static bool is_the_systems(const char *path)
{
    return g_regex_match_simple("^(/usr)?/(s?bin|lib[^/]*)/", path, G_REGEX_RAW, 0);
}

static bool is_package(const char *checkout, const char *folder, size_t length)
{
    g_autofree char *mark = g_strdup_printf("%s/%.*s/__init__.py", checkout, (int)length, folder);
    return access(mark, F_OK) == 0;
}

/* The end of a checkout's path that Python would find a module by: from its outermost package on. */
static const char *import_name(const char *checkout, const char *path)
{
    const char *name = path;
    while (strchr(name, '/') && !is_package(checkout, path, (size_t)(strchr(name, '/') - path)))
        name = strchr(name, '/') + 1;
    return name;
}

static const char *installed_name(const char *path)
{
    const char *home = g_strrstr(path, "-packages/");
    return home ? home + strlen("-packages/") : NULL;
}

/* The first edited file whose path matches `wanted` and not `aside`; or NULL. */
static const char *find_edit(const Evidence *evidence, const char *wanted, const char *aside)
{
    g_autoptr(GRegex) is_wanted = g_regex_new(wanted, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) is_aside = g_regex_new(aside, G_REGEX_RAW, 0, NULL);
    EACH(const char, name, evidence->edits)
        if (g_regex_match(is_wanted, name, 0, NULL) && !g_regex_match(is_aside, name, 0, NULL))
            return name;
    return NULL;
}

static const char *edited_native_source(const Evidence *evidence)
{
    return find_edit(evidence, "(?i)\\.(c|cc|cpp|cxx|h|hh|hpp|cu|cuh|pyx|pxd|rs|f|f90)$",
                     "(^|/)(tests?|docs?|examples?|bench(marks?)?)/");
}

/* Whether the checkout has the sources of the outermost package in an installed file's name. */
static bool has_package(const PlacedVariant *placed, const char *installed)
{
    g_autofree char *mark = g_strdup_printf("%.*s/__init__.py", (int)strcspn(installed, "/"), installed);
    g_autoptr(GPtrArray) listing = cache_entry_list(placed->cache_entry);
    EACH(const Pair, item, listing) {
        const char *path = path_within(item->name, "source");
        if (path && g_str_has_suffix(path, mark) && !installed_name(path) &&
            streq(import_name(placed->checkout_dir, path), mark))
            return true;
    }
    return false;
}

static bool check_extensions(const Evidence *evidence, const Account *account, GError **error)
{
    const char *source = edited_native_source(evidence);
    g_autoptr(GHashTable) packages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH(const Use, use, account->footprint->uses) {
        const char *name = installed_name(use->path);
        if (!source || !name || !use->loaded || !is_outside(account, use))
            continue;
        bool is_new = g_hash_table_add(packages, g_strndup(name, strcspn(name, "/")));
        if (is_new && has_package(account->placed, name))
            return fail(
                error, ERROR_FAILED,
                "loads the installed %s, which was not compiled from its own %s. Give each variant an "
                "environment of its own, and install the package in the build",
                use->path, source);
    }
    return true;
}

bool rule_installed_modules(const Evidence *evidence, const Account *account, GError **error)
{
    const char *checkout = account->placed->checkout_dir;
    if (!account->placed->pin->trees->len)
        return true;
    g_autoptr(GHashTable) edited = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const char, path, evidence->edits)
        if (g_str_has_suffix(path, ".py"))
            g_hash_table_insert(edited, (void *)import_name(checkout, path), (void *)path);
    EACH(const Use, use, account->footprint->uses) {
        const char *name = use->imported ? installed_name(use->path) : NULL;
        const char *path = name ? g_hash_table_lookup(edited, name) : NULL;
        if (!path || !is_outside(account, use))
            continue;
        g_autofree char *own = g_build_filename(checkout, path, NULL);
        if (access(own, F_OK) == 0 && !account_has_read_source(account, path) &&
            !files_are_equal(own, use->path))
            return fail(
                error, ERROR_FAILED,
                "imports the installed %s, and not its own %s. Put the package's folder on PYTHONPATH, "
                "as in ${MATRIX_SOURCE}/%.*s, or give each variant an environment of its own",
                use->path, path, (int)(strlen(path) - strlen(name)), path);
    }
    return check_extensions(evidence, account, error);
}

/* A file's name, less a library's version. */
static char *stem_of(const char *path)
{
    char *name = g_path_get_basename(path);
    char *version = strstr(name, ".so.");
    if (version)
        version[strlen(".so")] = '\0';
    return name;
}

/* By stem, the outside programs and libraries that may have run in place of the variant's own. Its scripts
 * and tools may well use the system's `sort` or libz, beside the one that is measured. */
static GHashTable *list_stand_ins(const Account *account)
{
    g_autoptr(GHashTable) own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH(const Use, use, account->footprint->uses)
        if ((use->loaded || use->started) && is_own(account, use) && file_is_machine_code(use->path))
            g_hash_table_add(own, stem_of(use->path));
    GHashTable *stand_ins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH(const Use, use, account->footprint->uses) {
        if (!(use->loaded || use->started) || !is_outside(account, use) || installed_name(use->path))
            continue;
        g_autofree char *stem = stem_of(use->path);
        bool counts = use->started ? g_hash_table_size(own) == 0 : use->linked || !is_the_systems(use->path);
        if (counts && !g_hash_table_contains(own, stem))
            g_hash_table_insert(stand_ins, g_steal_pointer(&stem), use->path);
    }
    return stand_ins;
}

/* A library that is only carried along hides no difference. `name` is a path from the cache entry. */
static bool is_common(const Evidence *evidence, const Account *account, const char *name)
{
    g_autofree char *own = g_build_filename(account->placed->cache_entry, name, NULL);
    if (path_within(name, "files"))
        return true;
    EACH(const Account, other, evidence->accounts) {
        g_autofree char *theirs = g_build_filename(other->placed->cache_entry, name, NULL);
        if (access(theirs, F_OK) == 0 && !files_are_equal(own, theirs))
            return false;
    }
    return true;
}

bool rule_installed_binaries(const Evidence *evidence, const Account *account, GError **error)
{
    const char *cache_entry = account->placed->cache_entry;
    g_autoptr(GHashTable) stand_ins = list_stand_ins(account);
    g_autoptr(GPtrArray) listing = cache_entry_list(cache_entry);
    EACH(const Pair, item, listing) {
        const char *name = item->name;
        g_autofree char *stem = stem_of(name);
        const char *used = g_hash_table_lookup(stand_ins, stem);
        if (!used)
            continue;
        g_autofree char *own = g_build_filename(cache_entry, name, NULL);
        if (file_is_machine_code(own) && !path_is_installed(own, cache_entry) &&
            !files_are_equal(own, used) && !is_common(evidence, account, name))
            return fail(error, ERROR_FAILED, "runs the installed %s, and not its own %s. %s", used, name,
                        g_str_has_suffix(stem, ".so")
                            ? "Put that library's folder first in LD_LIBRARY_PATH, in the spec's \"env\""
                            : "Name the program by its path");
    }
    return true;
}

static bool has_touched_sources(const Evidence *evidence, const Account *account)
{
    EACH(const Use, use, account->footprint->uses) {
        LandKind kind = account_land(account, use).kind;
        if (use_takes_content(use) && (kind == LAND_CHECKOUT || kind == LAND_USER))
            return true;
    }
    EACH(const char, name, evidence->edits)
        if (account_use_of_source(account, name))
            return true;
    return false;
}

/* Whether all the code from outside that one variant ran, the other did too; and some of it could be a copy
 * of the project. */
static bool runs_one_install(const Account *account, const Account *other)
{
    bool installed = !workload_kind(account->placed)->whole_process;
    EACH(const Use, use, account->footprint->uses) {
        if (!(use->started || use_is_code(use)) || !is_outside(account, use))
            continue;
        if (!g_hash_table_contains(other->footprint->by_path, use->path))
            return false;
        installed = installed || (use->started && !is_the_systems(use->path));
    }
    return installed;
}

/* With no build, only reading a checkout can tell the variants apart. */
static bool is_unbuilt_and_seen(const Account *account)
{
    return account->placed->pin->trees->len && !account->placed->variant->recipe &&
           !account->footprint->partial;
}

bool rule_unused_sources(const Evidence *evidence, const Account *account, GError **error)
{
    const char *prose = "\\.(md|rst|adoc)$|(^|/)(docs?/|\\.|README|CHANGE|NEWS|LICEN[CS]E)";
    const char *source = find_edit(evidence, "", prose);
    if (!source)
        return true;
    EACH(const Account, other, evidence->accounts)
        if (!is_unbuilt_and_seen(other) ||
            !json_equal(other->placed->variant->env, account->placed->variant->env) ||
            !variants_share_launcher(other->placed->variant, account->placed->variant) ||
            has_touched_sources(evidence, other) || !runs_one_install(other, account))
            return true;
    return fail(
        error, ERROR_FAILED,
        "reads nothing from its own checkout, and nor does any other, so their different %s would not be "
        "measured. %s",
        source,
        account->placed->interpreter
            ? "The workload's file is the same for all: import what is measured from another, and put its "
              "folder on PYTHONPATH, as in ${MATRIX_SOURCE}/python"
            : "Run the checkout's own program, by a relative path, and give the job a build if it needs one");
}

/* A program that came with the checkout, or that an earlier run left in a temporary folder. */
static const char *find_leftover_program(const Account *account)
{
    EACH(const Use, use, account->footprint->uses) {
        if (!use->started || use->written || !file_is_machine_code(use->path))
            continue;
        LandKind kind = account_land(account, use).kind;
        g_autofree char *folder = g_path_get_dirname(use->path);
        bool is_temporary = path_within(use->path, "/tmp") || path_within(use->path, g_get_tmp_dir());
        bool is_installed = g_str_has_suffix(folder, "/bin");
        if (kind == LAND_CHECKOUT || (kind == LAND_OUTSIDE && is_temporary && !is_installed))
            return use->path;
    }
    return NULL;
}

bool rule_leftover_programs(const Evidence *evidence, const Account *account, GError **error)
{
    const char *source = edited_native_source(evidence);
    if (!source)
        return true;
    EACH(const Account, other, evidence->accounts) {
        if (!is_unbuilt_and_seen(other))
            return true;
        EACH(const char, name, evidence->edits)
            if (account_has_read_source(other, name))
                return true;
    }
    const char *program = find_leftover_program(account);
    EACH(const Account, other, evidence->accounts) {
        const char *theirs = find_leftover_program(other);
        if (!program || !theirs || !files_are_equal(program, theirs))
            return true;
    }
    return fail(error, ERROR_FAILED,
                "runs the same %s as the others, and none reads the %s in which they differ. Give the job a "
                "build that compiles it",
                program, source);
}

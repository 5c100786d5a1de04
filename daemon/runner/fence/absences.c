/* The rules against measuring a variant that lacks what the user's tree has: a file that git ignores, or the
 * content of one that git stores in another form. */
#include "daemon/runner/fence/rules.h"
#include "schema/util/git.h"

#define IGNORED_FILE_REMEDY                                                                                  \
    "Your checkout has it, but git ignores it, so no variant gets it. Make it in the build, commit it, or, " \
    "if it is data, name it by its absolute path"

/* Hidden names are tools' caches and settings. */
static bool is_hidden(const char *name)
{
    return *name == '.' || strstr(name, "/.") || strstr(name, "__pycache__");
}

/* Whether the user's tree has that file, and the checkout lacks it because git ignores it. */
static bool is_left_out(const PlacedVariant *placed, const char *origin, const char *name)
{
    g_autofree char *theirs = g_build_filename(origin, name, NULL);
    g_autofree char *own = g_build_filename(placed->checkout_dir, name, NULL);
    if (is_hidden(name) || access(own, F_OK) == 0 || access(theirs, F_OK) < 0)
        return false;
    g_autofree char *asked = g_strconcat(name, g_file_test(theirs, G_FILE_TEST_IS_DIR) ? "/" : "", NULL);
    return git_run(&(Git){ .dir = placed->checkout_dir }, NULL, "check-ignore", "--quiet", "--", asked, NULL);
}

typedef bool Wanted(const char *name, const void *clue);

/* The first file that is left out of a folder which the variant listed, as Python does to import. */
static char *find_unlisted(const Account *account, Wanted *wanted, const void *clue)
{
    EACH(const Use, use, account->footprint->uses) {
        Land land = account_land(account, use);
        if (!use->listed || land.kind != LAND_CHECKOUT || !land.twin)
            continue;
        g_autofree char *theirs = g_build_filename(land.twin, land.name, NULL);
        g_autoptr(GDir) dir = g_dir_open(theirs, 0, NULL);
        for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
            g_autofree char *name = g_build_filename(land.name, entry, NULL);
            if (wanted(name, clue) && is_left_out(account->placed, land.twin, name))
                return g_steal_pointer(&name);
        }
    }
    return NULL;
}

static bool is_named(const char *name, const void *complaint)
{
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *stem = g_regex_escape_string(base, (int)strcspn(base, "."));
    g_autofree char *word = g_strconcat("[./'\" ]", stem, "[.'\":]", NULL);
    return *stem && g_regex_match_simple(word, complaint, G_REGEX_RAW, 0);
}

/* The first that it tried to open, and that `complaint` names, unless that is NULL. */
static char *find_unopened(const Account *account, const char *complaint)
{
    EACH(const Use, use, account->footprint->uses) {
        if (!use->absent || use->written)
            continue;
        Land land = account_land(account, use);
        if (land.kind == LAND_CHECKOUT && land.twin && (!complaint || is_named(land.name, complaint)) &&
            is_left_out(account->placed, land.twin, land.name))
            return g_strdup(land.name);
    }
    return NULL;
}

/* A package may go on without it, on a slow path that the user never takes. */
static bool is_extension_module(const char *name, const void *clue)
{
    return strchr(name, '/') && g_regex_match_simple("\\.(cpython-[^/]*|abi3)\\.so$", name, G_REGEX_RAW, 0);
}

/* Whether the variant only listed the file's folder, and found nothing there but a placeholder. One that
 * writes there, or asks for a name in it as pytest does everywhere, was not looking for its data. */
static bool is_unfound_data(const char *name, const void *clue)
{
    const Account *account = clue;
    g_autofree char *path = g_build_filename(account->placed->checkout_dir, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *entry; dir && (entry = g_dir_read_name(dir));)
        if (*entry != '.' && !g_str_has_prefix(entry, "README"))
            return false;
    EACH(const Use, use, account->footprint->uses) {
        const char *entry = path_within(use->path, folder);
        if (entry && *entry && (use->written || access(use->path, F_OK) < 0))
            return false;
    }
    return true;
}

void absences_explain(const Account *account, GError **error)
{
    g_autofree char *complaint =
        g_strjoin("\n", (*error)->message, account->placed->attempt->blame->log, NULL);
    g_autofree char *name = find_unopened(account, complaint);
    if (!name)
        name = find_unlisted(account, is_named, complaint);
    if (!name)
        return;
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail(error, ERROR_FAILED, "%s. It lacks %s. " IGNORED_FILE_REMEDY, cause->message, name);
}

bool rule_ignored_files(const Evidence *evidence, const Account *account, GError **error)
{
    g_autofree char *name = find_unopened(account, NULL);
    if (!name && !account->placed->variant->recipe)
        name = find_unlisted(account, is_extension_module, NULL);
    if (!name)
        name = find_unlisted(account, is_unfound_data, account);
    return !name || fail(error, ERROR_FAILED, "lacks %s. " IGNORED_FILE_REMEDY, name);
}

static bool is_lfs_pointer(const char *path)
{
    static const char start[] = "version https://git-lfs.github.com/spec/";
    enum { LARGEST_BYTES = 1024 };
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || fs_size(path) > LARGEST_BYTES)
        return false;
    g_autofree char *text = fs_read_trimmed(path);
    return text && g_str_has_prefix(text, start);
}

bool rule_lfs_pointers(const Evidence *evidence, const Account *account, GError **error)
{
    EACH(const Use, use, account->footprint->uses) {
        Land land = account_land(account, use);
        if (use->read && (land.kind == LAND_CHECKOUT || land.kind == LAND_BUILD) && is_lfs_pointer(use->path))
            return fail(error, ERROR_FAILED,
                        "reads %s, which is a Git LFS pointer, since its content could not be had at submit. "
                        "Run `git lfs install` and `git lfs fetch origin %.12s`",
                        land.name, account->placed->pin->revision ? account->placed->pin->revision : "HEAD");
    }
    return true;
}

static bool has_users_form(const Evidence *evidence, const char *name, const char *theirs)
{
    EACH(const Account, account, evidence->accounts) {
        const char *checkout = account->placed->checkout_dir;
        g_autofree char *own = checkout ? g_build_filename(checkout, name, NULL) : NULL;
        if (own && files_are_equal(own, theirs))
            return true;
    }
    return false;
}

bool rule_filtered_files(const Evidence *evidence, const Account *account, GError **error)
{
    const PlacedVariant *placed = account->placed;
    if (!placed->pin->trees->len || !placed->pin->origin)
        return true;
    g_autoptr(GPtrArray) names =
        git_list(&(Git){ .dir = placed->checkout_dir }, error, "ls-files", "-z", ":(exclude,attr:!filter)",
                 ":(exclude,attr:-filter)", ":(exclude,attr:filter=lfs)", NULL);
    if (!names)
        return false;
    EACH(const char, name, names) {
        g_autofree char *theirs = g_build_filename(placed->pin->origin, name, NULL);
        const Use *use = account_use_of_source(account, name);
        if (use && use->read_first && access(theirs, R_OK) == 0 && !has_users_form(evidence, name, theirs))
            return fail(error, ERROR_FAILED,
                        "reads %s as git stores it, and not as its filter gives it to you. List it under "
                        "\"files\", and read it from $MATRIX_FILES",
                        name);
    }
    return true;
}

/* The name of a file that the variant was given, if the one at `path` no longer holds the same; or NULL. */
static char *name_if_altered(const PlacedVariant *placed, const char *path)
{
    const char *name = path_within(path, placed->files_dir);
    if (name) {
        g_autofree char *sent = g_build_filename(placed->attempt->files_dir, name, NULL);
        return access(sent, F_OK) == 0 && !files_are_equal(sent, path) ? g_strdup(name) : NULL;
    }
    name = placed->pin->trees->len ? path_within(path, placed->checkout_dir) : NULL;
    if (!name)
        return NULL;
    const char *commit = ((const PinnedTree *)placed->pin->trees->pdata[0])->commit;
    g_autofree char *change = git_read(&(Git){ .dir = placed->checkout_dir }, NULL, "--literal-pathspecs",
                                       "diff", "--name-only", "--diff-filter=M", commit, "--", name, NULL);
    return change && *change ? g_strdup(name) : NULL;
}

/* Where only a candidate does so, it fails parity. */
bool rule_altered_inputs(const Evidence *evidence, const Account *account, GError **error)
{
    const PlacedVariant *placed = account->placed;
    const WorkloadKind *kind = workload_kind(placed);
    if (!kind->whole_process || kind->times_itself || placed->position != placed->attempt->spec->baseline)
        return true;
    EACH(const Use, use, account->footprint->uses) {
        g_autofree char *name = use->read_first && use->saved ? name_if_altered(placed, use->path) : NULL;
        if (name && !is_hidden(name))
            return fail(error, ERROR_FAILED,
                        "reads %s and then changes it, so only its first run would get your data. Let the "
                        "command work on a copy",
                        name);
    }
    return true;
}

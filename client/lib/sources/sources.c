#include "client/lib/sources/sources.h"

#include "client/lib/cli.h"
#include "client/lib/sources/ancestry.h"
#include "client/lib/sources/lineage.h"
#include "client/lib/sources/mirror.h"
#include "client/lib/sources/notes.h"
#include "client/lib/sources/overlay.h"
#include "client/lib/sources/refs.h"
#include "client/lib/sources/snapshot.h"
#include "client/lib/sources/trailers.h"
#include "schema/util/fs.h"
#include "schema/util/git.h"

/* Where a pack's objects can be read. They are a commit's, unless one of the last two is set. */
typedef struct {
    char *dir;
    GStrv env;
    Lineage *lineage;
    Overlay *overlay;
    Git git; /* of the first two */
} Holder;

struct Sources {
    TempDir *scratch;
    guint snapshots;
    GHashTable *holders; /* by the pack's name */
    GHashTable *fetched;
    GHashTable *remarks; /* already made */
    GHashTable *surveys; /* Surveyed, by what was asked for */
    GPtrArray *notes;    /* RepositoryNotes of the commits that were pinned */
    /* How the variant at hand is pinned. */
    bool describes_only;
    const Graft *graft;
    const GPtrArray *wanted;
};

typedef struct {
    Survey survey;
    Sources *sources; /* which holds its objects */
} Surveyed;

/* A repository on the way down through submodules. */
typedef struct {
    const char *dir;
    const char *url;  /* if `dir` is a mirror of it */
    const char *path; /* within the variant's checkout */
    Snapshot *snapshot;
} Repository;

static void holder_free(void *data)
{
    Holder *holder = data;
    g_free(holder->dir);
    g_strfreev(holder->env);
    lineage_free(holder->lineage);
    overlay_free(holder->overlay);
    g_free(holder);
}

static void surveyed_free(void *data)
{
    Surveyed *surveyed = data;
    g_ptr_array_unref(surveyed->survey.listing);
    g_free(surveyed->survey.start);
    sources_free(surveyed->sources);
    g_free(surveyed);
}

Sources *sources_new(void)
{
    Sources *sources = g_new0(Sources, 1);
    sources->holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, holder_free);
    sources->fetched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sources->remarks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sources->surveys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, surveyed_free);
    sources->notes = records_new(repository_notes_type());
    return sources;
}

/* One whose packs are not sent. It fetches nothing that the other has, and repeats none of its remarks. */
static Sources *sources_new_aside(const Sources *other)
{
    Sources *sources = sources_new();
    g_hash_table_unref(sources->fetched);
    g_hash_table_unref(sources->remarks);
    sources->fetched = g_hash_table_ref(other->fetched);
    sources->remarks = g_hash_table_ref(other->remarks);
    sources->describes_only = true;
    return sources;
}

void sources_free(Sources *sources)
{
    if (!sources)
        return;
    temp_dir_free(sources->scratch);
    g_hash_table_unref(sources->holders);
    g_hash_table_unref(sources->fetched);
    g_hash_table_unref(sources->remarks);
    g_hash_table_unref(sources->surveys);
    g_ptr_array_unref(sources->notes);
    g_free(sources);
}

static char *scratch_path(Sources *sources, GError **error)
{
    if (!sources->scratch)
        sources->scratch = temp_dir_new(error);
    if (!sources->scratch)
        return NULL;
    sources->snapshots++;
    return g_strdup_printf("%s/%u", sources->scratch, sources->snapshots);
}

static bool is_checked_out(const char *dir)
{
    g_autofree char *marker = g_build_filename(dir, ".git", NULL);
    return g_file_test(marker, G_FILE_TEST_EXISTS);
}

static char *submodule_url(const Repository *parent, const char *path, GError **error)
{
    const Git git = { .dir = parent->dir, .env = (const char **)parent->snapshot->env };
    g_autofree char *blob = g_strconcat("--blob=", parent->snapshot->commit, ":.gitmodules", NULL);
    g_autoptr(GPtrArray) entries =
        git_list(&git, NULL, "config", "-z", blob, "--get-regexp", "\\.path$", NULL);
    for (guint i = 0; entries && i < entries->len; i++) {
        g_auto(GStrv) entry = g_strsplit(entries->pdata[i], "\n", 2);
        if (!streq(entry[1], path))
            continue;
        g_autofree char *key = g_strdup_printf("%.*surl", (int)(strlen(entry[0]) - strlen("path")), entry[0]);
        g_autofree char *url = git_read(&git, error, "config", blob, "--get", key, NULL);
        g_autofree char *remote =
            parent->url ? g_strdup(parent->url) : git_read(&git, NULL, "remote", "get-url", "origin", NULL);
        return url ? mirror_resolve_url(remote ? remote : parent->dir, url) : NULL;
    }
    return fail_null(error, ERROR_INPUT, ".gitmodules does not say where it comes from");
}

static bool add_repository(Sources *sources, Pin *pin, const Repository *repository, bool working,
                           GError **error);

static bool add_working_tree(Sources *sources, Pin *pin, const char *dir, bool in_git, const char *path,
                             GError **error)
{
    g_autofree char *scratch = scratch_path(sources, error);
    g_auto(Snapshot) snapshot = { 0 };
    if (!scratch)
        return false;
    bool taken =
        !in_git && sources->wanted
            ? snapshot_take_part(&snapshot, dir, sources->wanted, scratch, error)
            : snapshot_take(&snapshot, dir, in_git ? SNAPSHOT_WORK_TREE : SNAPSHOT_FOLDER, scratch, error);
    if (!taken)
        return false;
    if (!*path) {
        set_text(&pin->revision, snapshot.head);
        ancestry_describe(pin, dir);
    }
    if (in_git && !streq(snapshot.commit, snapshot.head))
        pin->dirty = true;
    return add_repository(sources, pin, &(Repository){ dir, NULL, path, &snapshot }, true, error);
}

static bool add_commit(Sources *sources, Pin *pin, const char *dir, const char *url, const char *path,
                       const char *commit, GError **error)
{
    g_autofree char *scratch = scratch_path(sources, error);
    g_auto(Snapshot) snapshot = { 0 };
    return scratch && snapshot_of_commit(&snapshot, dir, commit, scratch, error) &&
           add_repository(sources, pin, &(Repository){ dir, url, path, &snapshot }, false, error);
}

static bool add_submodule(Sources *sources, Pin *pin, const Repository *parent, const char *name,
                          const char *commit, bool working, GError **error)
{
    g_autofree char *dir = g_build_filename(parent->dir, name, NULL);
    g_autofree char *path = g_build_filename(parent->path, name, NULL);
    /* A path that this commit has and the working tree lacks altogether is no choice of the user's. */
    if (!parent->url && g_file_test(dir, G_FILE_TEST_IS_DIR) && !is_checked_out(dir)) {
        if (g_hash_table_add(sources->remarks, g_strdup(dir)))
            cli_say("warning: the submodule %s is not checked out, so the job will not have it\n"
                    "hint: git submodule update --init --recursive",
                    path);
        return true;
    }
    if (working && is_checked_out(dir))
        return add_working_tree(sources, pin, dir, true, path, error);
    if (is_checked_out(dir) && git_run(&(Git){ .dir = dir }, NULL, "cat-file", "-e", commit, NULL))
        return add_commit(sources, pin, dir, NULL, path, commit, error);
    g_autofree char *url = submodule_url(parent, name, error);
    g_autofree char *mirror = url ? mirror_fetch(url, commit, sources->fetched, error) : NULL;
    if (!mirror)
        g_prefix_error(error, "commit %.12s of the submodule %s: ", commit, path);
    return mirror && add_commit(sources, pin, mirror, url, path, commit, error);
}

static Holder *add_pack(Sources *sources, Pin *pin, const Repository *repository, PackKind kind,
                        const char *name)
{
    Holder *holder = g_new(Holder, 1);
    *holder = (Holder){ .dir = g_strdup(repository->dir), .env = g_strdupv(repository->snapshot->env) };
    holder->git = (Git){ .dir = holder->dir, .env = (const char **)holder->env };
    g_hash_table_insert(sources->holders, g_strdup(name), holder);
    PinnedTree *tree = g_new(PinnedTree, 1);
    *tree = (PinnedTree){ g_strdup(repository->path), g_strdup(name), kind };
    g_ptr_array_add(pin->trees, tree);
    return holder;
}

/* Takes `overlay`, which may be NULL. */
static void add_overlay(Sources *sources, Pin *pin, const Repository *repository, Overlay *overlay)
{
    if (overlay)
        add_pack(sources, pin, repository, PACK_OVERLAY, overlay_name(overlay))->overlay = overlay;
}

/* Takes `lineage`, and fails for NULL. */
static bool add_lineage(Sources *sources, Pin *pin, const Repository *repository, Lineage *lineage)
{
    if (!lineage)
        return false;
    add_pack(sources, pin, repository, PACK_LINEAGE, lineage_name(lineage))->lineage = lineage;
    return true;
}

static void add_filtered_files(Sources *sources, Pin *pin, const Repository *repository)
{
    const char *commit = repository->snapshot->commit;
    const Git git = { .dir = repository->dir, .env = (const char **)repository->snapshot->env };
    g_autofree char *rules =
        git_read(&git, NULL, "grep", "-h", "filter=", commit, "--", ":(glob)**/.gitattributes", NULL);
    if (!rules)
        return;
    if (strstr(rules, "filter=lfs"))
        add_overlay(sources, pin, repository, overlay_of_lfs(&git, commit, repository->url));
    /* Another filter may decrypt, and what it gives is not for a daemon that others use. */
    if (g_regex_match_simple("filter=(?!lfs\\b)", rules, G_REGEX_RAW, 0) &&
        g_hash_table_add(sources->remarks, g_strdup("filters")))
        cli_say("warning: files with a git filter other than LFS reach the job in their stored form\n"
                "hint: if the job needs them, list them under files");
}

/* What makes a checkout of the commit like the user's own. */
static bool add_surroundings(Sources *sources, Pin *pin, const Repository *repository, GError **error)
{
    const Snapshot *snapshot = repository->snapshot;
    if (!snapshot->head || sources->describes_only)
        return true;
    g_autofree char *scratch = scratch_path(sources, error);
    if (!scratch ||
        !add_lineage(sources, pin, repository, lineage_of_head(repository->dir, snapshot, scratch, error)))
        return false;
    if (!streq(snapshot->commit, snapshot->head) &&
        !add_lineage(sources, pin, repository, lineage_of_changes(repository->dir, snapshot, scratch, error)))
        return false;
    add_filtered_files(sources, pin, repository);
    if (!repository->url)
        add_overlay(sources, pin, repository,
                    overlay_of_versions(&(Git){ .dir = repository->dir }, snapshot->head));
    return true;
}

static bool add_suite(Sources *sources, Pin *pin, const Repository *repository, GError **error)
{
    g_autofree char *scratch = scratch_path(sources, error);
    return scratch && graft_apply(sources->graft, pin, repository->dir, repository->path,
                                  repository->snapshot, scratch, error);
}

static bool add_repository(Sources *sources, Pin *pin, const Repository *repository, bool working,
                           GError **error)
{
    if (sources->graft && !add_suite(sources, pin, repository, error))
        return false;
    const char *commit = repository->snapshot->commit;
    add_pack(sources, pin, repository, PACK_COMMIT, commit);
    if (!add_surroundings(sources, pin, repository, error))
        return false;
    const Git git = { .dir = repository->dir, .env = (const char **)repository->snapshot->env };
    g_autoptr(GPtrArray) entries =
        git_list(&git, error, "ls-tree", "-r", "-d", "-z", "--full-tree", commit, NULL);
    if (!entries)
        return false;
    EACH(const char, entry, entries) {
        if (!g_str_has_prefix(entry, "160000 commit "))
            continue;
        g_auto(GStrv) parts = g_strsplit(entry + strlen("160000 commit "), "\t", 2);
        if (!add_submodule(sources, pin, repository, parts[1], parts[0], working, error))
            return false;
    }
    return true;
}

/* Returns the top of the work tree that `dir` is in, noting in the pin where `dir` is within it. */
static char *enter_work_tree(Pin *pin, const char *dir)
{
    const Git git = { .dir = dir };
    char *top = git_read(&git, NULL, "rev-parse", "--show-toplevel", NULL);
    g_autofree char *prefix = top ? git_read(&git, NULL, "rev-parse", "--show-prefix", NULL) : NULL;
    if (prefix && *prefix)
        prefix[strlen(prefix) - 1] = '\0';
    set_text(&pin->prefix, prefix ? prefix : "");
    set_text(&pin->origin, top);
    return top;
}

static bool pin_path(Sources *sources, Pin *pin, const char *dir, GError **error)
{
    g_autofree char *top = enter_work_tree(pin, dir);
    if (top && *pin->prefix) {
        /* A folder that a repository merely surrounds is a tree of its own. */
        g_autofree char *tracked = git_read(&(Git){ .dir = dir }, NULL, "ls-files", NULL);
        if (!tracked || !*tracked)
            g_clear_pointer(&top, g_free);
    }
    if (!top) {
        set_text(&pin->prefix, "");
        set_text(&pin->origin, dir);
    }
    return add_working_tree(sources, pin, top ? top : dir, top != NULL, "", error);
}

static bool pin_ref(Sources *sources, Pin *pin, const Variant *variant, GError **error)
{
    const char *url = spec_source_is_url(variant->source) ? variant->source : NULL;
    g_autofree char *dir = url ? mirror_fetch(url, variant->ref, sources->fetched, error)
                               : enter_work_tree(pin, variant->source);
    if (!dir && url)
        return false;
    if (!dir && !git_run(&(Git){ .dir = variant->source }, error, "rev-parse", "--git-dir", NULL)) {
        g_prefix_error(error, "the source %s cannot be read: ", variant->source);
        return false;
    }
    /* A bare repository is its own mirror. */
    if (!dir) {
        url = variant->source;
        dir = g_strdup(url);
    }
    pin->revision = refs_resolve(dir, variant->ref, error);
    ancestry_describe(pin, dir);
    return pin->revision && add_commit(sources, pin, dir, url, "", pin->revision, error);
}

const char *sources_local_folder(const Variant *variant)
{
    if (variant->path)
        return variant->path;
    return variant->source && !spec_source_is_url(variant->source) ? variant->source : NULL;
}

/* A variant without sources gets a checkout of nothing but the suite. */
static bool pin_suite(Sources *sources, Pin *pin, GError **error)
{
    g_autofree char *empty = scratch_path(sources, error);
    set_text(&pin->prefix, graft_start(sources->graft));
    return empty && fs_make_dir(empty, error) && add_working_tree(sources, pin, empty, false, "", error);
}

static Pin *pin_variant(Sources *sources, const Variant *variant, GError **error)
{
    const char *local = sources_local_folder(variant);
    if (local && !g_file_test(local, G_FILE_TEST_IS_DIR))
        return fail_null(error, ERROR_INPUT, "%s: there is no folder %s: paths start from the spec's folder",
                         variant->place, local);
    g_autoptr(Pin) pin = pin_new();
    bool pinned = variant->path  ? pin_path(sources, pin, variant->path, error)
                  : variant->ref ? pin_ref(sources, pin, variant, error)
                                 : pin_suite(sources, pin, error);
    if (pinned)
        return g_steal_pointer(&pin);
    g_assert(*error);
    (*error)->code = ERROR_INPUT;
    g_prefix_error(error, "%s: ", variant->place ? variant->place : variant->workload.place);
    return NULL;
}

/* The folder of the repository that has the pin's revision, or NULL. */
static const char *find_repository(const Sources *sources, const Pin *pin)
{
    const PinnedTree *tree = pin->trees->len ? pin->trees->pdata[0] : NULL;
    const Holder *holder = tree ? g_hash_table_lookup(sources->holders, tree->commit) : NULL;
    return holder ? holder->dir : pin->origin;
}

Pin *sources_pin(Sources *sources, const Variant *variant, const Graft *graft, GError **error)
{
    /* A tree in place is only described: nothing of it is sent. */
    g_autoptr(Sources) aside = variant->in_place ? sources_new_aside(sources) : NULL;
    Sources *used = aside ? aside : sources;
    used->graft = graft;
    g_autoptr(Pin) pin = pin_variant(used, variant, error);
    used->graft = NULL;
    if (pin && pin->revision)
        notes_add(sources->notes, find_repository(used, pin),
                  sources_local_folder(variant) ? NULL : variant->source, pin->revision);
    if (!pin || !variant->in_place)
        return g_steal_pointer(&pin);
    if (pin->suite && pin->suite->edits)
        return fail_null(
            error, ERROR_INPUT,
            "%s: this tree is used in place, so it cannot be given the candidate's suite, and its %s "
            "differs: remove \"in_place\", or copy the suite there",
            variant->place, pin->suite->first_edit);
    g_ptr_array_set_size(pin->trees, 0);
    return g_steal_pointer(&pin);
}

static bool survey(Surveyed *surveyed, const Variant *variant, GError **error)
{
    g_autoptr(Pin) pin = pin_variant(surveyed->sources, variant, error);
    if (!pin)
        return false;
    surveyed->survey.start = g_strdup(pin->prefix);
    EACH(const PinnedTree, tree, pin->trees) {
        const Holder *holder = g_hash_table_lookup(surveyed->sources->holders, tree->commit);
        if (!listing_read(surveyed->survey.listing, &holder->git, tree->commit, tree->path, error))
            return false;
    }
    return true;
}

const Survey *sources_survey(Sources *sources, const Variant *variant, const GPtrArray *wanted,
                             GError **error)
{
    g_autofree char *part = wanted ? texts_join(wanted, "\n") : NULL;
    g_autofree char *key = variant->path ? g_strjoin("\n", "path", variant->path, part, NULL)
                                         : g_strjoin("\n", "ref", variant->source, variant->ref, NULL);
    Surveyed *surveyed = g_hash_table_lookup(sources->surveys, key);
    if (surveyed)
        return &surveyed->survey;
    surveyed = g_new(Surveyed, 1);
    *surveyed = (Surveyed){ { listing_new(), NULL }, sources_new_aside(sources) };
    surveyed->sources->wanted = wanted;
    if (!survey(surveyed, variant, error)) {
        surveyed_free(surveyed);
        return NULL;
    }
    g_hash_table_insert(sources->surveys, g_steal_pointer(&key), surveyed);
    return &surveyed->survey;
}

void sources_read_trailers(const Sources *sources, const Spec *spec, GPtrArray *pins)
{
    const Variant *baseline = spec->variants->pdata[spec->baseline];
    const Pin *base = list_find(pins, baseline->name);
    EACH(Pin, pin, pins) {
        if (!base || !base->revision || !pin->revision || streq(base->revision, pin->revision))
            continue;
        const char *dir = find_repository(sources, pin);
        if (!dir)
            continue;
        g_ptr_array_unref(pin->accept);
        pin->accept = trailers_accepted(dir, base->revision, pin->revision);
    }
}

const GPtrArray *sources_notes(const Sources *sources)
{
    return sources->notes;
}

/* A commit's pack has none of its history: this works from a shallow clone, as a bundle does not. */
static bool write_pack(const Holder *holder, const char *name, const char *scratch, const char *pack,
                       GError **error)
{
    if (holder->overlay)
        return overlay_pack(holder->overlay, scratch, pack, error);
    const Git listing = { holder->dir, (const char **)holder->env, NULL, scratch };
    const Git packing = { holder->dir, (const char **)holder->env, scratch, pack };
    bool listed = holder->lineage
                      ? lineage_list(holder->lineage, holder->dir, holder->env, scratch, error)
                      : git_run(&listing, error, "rev-list", "--objects", "--no-walk", name, "--", NULL);
    return listed && git_run(&packing, error, "pack-objects", "--quiet", "--stdout", NULL);
}

static bool send_pack(Sources *sources, Link *link, const char *name, GError **error)
{
    const Holder *holder = g_hash_table_lookup(sources->holders, name);
    if (!holder)
        return fail(error, ERROR_FAILED, "the daemon asks for a commit that is not in the job");
    g_autofree char *scratch = scratch_path(sources, error);
    if (!scratch)
        return false;
    g_autofree char *pack = g_strconcat(scratch, ".pack", NULL);
    return write_pack(holder, name, scratch, pack, error) && link_upload(link, "commit", name, pack, error) &&
           fs_remove(pack, error);
}

bool sources_send(Sources *sources, Link *link, GError **error)
{
    if (g_hash_table_size(sources->holders) == 0)
        return true;
    json_t *commits = json_array(), *commit;
    g_autofree void **names = g_hash_table_get_keys_as_array(sources->holders, NULL);
    for (void **name = names; *name; name++)
        json_array_append_new(commits, json_string(*name));
    g_autoptr(json_t) reply =
        link_ask(link, json_pack("{ss so}", "op", "missing", "commits", commits), error);
    size_t index;
    json_array_foreach(json_object_get(reply, "commits"), index, commit)
        if (!send_pack(sources, link, json_string_value(commit), error))
            return false;
    return reply != NULL;
}

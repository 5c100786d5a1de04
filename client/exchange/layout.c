#include "client/exchange/layout.h"

#include "schema/util/fs.h"
#include "schema/util/git.h"

/* A file's latest change. What is not known is NULL or 0. */
typedef struct {
    const char *revision;
    int64_t time;
} Change;

struct Layout {
    GStringChunk *strings;
    char *root;        /* the data folder that `files` is about */
    GHashTable *files; /* by path, its Change */
    char *import;      /* tells this import's jobs from an earlier one's */
};

Layout *layout_new(void)
{
    Layout *layout = g_new(Layout, 1);
    *layout = (Layout){ .strings = g_string_chunk_new(4096),
                        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                        .import = g_uuid_string_random() };
    return layout;
}

void layout_free(Layout *layout)
{
    if (!layout)
        return;
    g_string_chunk_free(layout->strings);
    g_free(layout->root);
    g_free(layout->import);
    g_hash_table_unref(layout->files);
    g_free(layout);
}

static bool exists_beside(const char *path, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *other = g_build_filename(folder, name, NULL);
    return g_file_test(other, G_FILE_TEST_EXISTS);
}

bool layout_is_derived(const char *path)
{
    if (strstr(path, "/plots/"))
        return exists_beside(path, "../data/" LAYOUT_INDEX);
    if (g_str_has_suffix(path, "/" LAYOUT_METADATA))
        return exists_beside(path, "data/" LAYOUT_INDEX);
    return g_regex_match_simple("/data/(list|represent|agregate)\\.json$", path, 0, 0);
}

static const char *keep(Layout *layout, const char *text)
{
    return text ? g_string_chunk_insert_const(layout->strings, text) : NULL;
}

static void note_change(Layout *layout, const char *path, Change change)
{
    g_hash_table_insert(layout->files, g_strdup(path), g_memdup2(&change, sizeof change));
}

static Change find_change(const Layout *layout, const char *path)
{
    const Change *change = g_hash_table_lookup(layout->files, path);
    return change ? *change : (Change){ 0 };
}

static Change describe_commit(Layout *layout, const char *header, bool shallow)
{
    g_auto(GStrv) fields = g_strsplit(header, "\t", 3);
    /* The commit at which a shallow clone ends seems to have written every file. */
    if (g_strv_length(fields) < 3 || (shallow && !*fields[1]))
        return (Change){ 0 };
    g_autoptr(GRegex) bot = g_regex_new("^Benchmark .* of \\S+@([0-9a-f]{7,64})\\b", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *revision =
        g_regex_match(bot, fields[2], 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return (Change){ keep(layout, revision), g_ascii_strtoll(fields[0], NULL, 10) };
}

/* The log can name millions of files, so it goes through a file. */
static void read_history(Layout *layout)
{
    const char *root = layout->root;
    g_autoptr(TempDir) dir = temp_dir_new(NULL);
    g_autofree char *log = dir ? g_build_filename(dir, "log", NULL) : NULL;
    g_autofree char *shallow =
        git_read(&(Git){ .dir = root }, NULL, "rev-parse", "--is-shallow-repository", NULL);
    if (!log || !shallow ||
        !git_run(&(Git){ .dir = root, .output = log }, NULL, "log", "-z", "--name-only", "--no-renames",
                 "--relative", "--format=%x01%ct%x09%P%x09%s", "--", ".", NULL))
        return;
    FILE *input = fopen(log, "re");
    Change commit = { 0 };
    g_autofree char *item = NULL;
    for (size_t capacity = 0; input && getdelim(&item, &capacity, '\0', input) > 0;) {
        char *text = item + (*item == '\n');
        if (*text == '\1')
            commit = describe_commit(layout, text + 1, streq(shallow, "true"));
        else if (!g_hash_table_contains(layout->files, text))
            note_change(layout, text, commit);
    }
    if (input)
        fclose(input);
    g_autoptr(GPtrArray) edited = git_list(&(Git){ .dir = root }, NULL, "diff", "-z", "--name-only",
                                           "--no-renames", "--relative", "HEAD", NULL);
    for (guint i = 0; edited && i < edited->len; i++)
        g_hash_table_remove(layout->files, edited->pdata[i]);
}

static void read_metadata(Layout *layout)
{
    g_autofree char *path = g_build_filename(layout->root, "..", LAYOUT_METADATA, NULL);
    g_autoptr(json_t) metadata = json_read_file(path, NULL);
    json_t *run, *file;
    size_t index, at;
    json_array_foreach(json_object_get(metadata, "runs"), index, run) {
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(json_get_text_or(run, "time", ""), NULL);
        Change change = { keep(layout, json_get_text(run, "revision")),
                          time ? g_date_time_to_unix(time) : 0 };
        /* A bot's commit says that it has replaced what was exported. */
        json_array_foreach(json_object_get(run, "files"), at, file)
            if (json_is_string(file) && !find_change(layout, json_string_value(file)).revision)
                note_change(layout, json_string_value(file), change);
    }
}

/* Where HARDWARE starts in a path, or NULL. */
static const char *find_hardware(const char *path)
{
    static const char *const executors[] = { "cuda", "hip", "omp", "reference", "dpcpp", "sycl", NULL };
    const char *found = NULL;
    for (const char *at = strstr(path, "/data/"); at; at = strstr(at + 1, "/data/")) {
        g_auto(GStrv) steps = g_strsplit(at + strlen("/data/"), "/", 3);
        g_autofree char *index = g_strdup_printf("%.*s/data/" LAYOUT_INDEX, (int)(at - path), path);
        if (g_strv_length(steps) == 3 &&
            (g_strv_contains(executors, steps[1]) || g_file_test(index, G_FILE_TEST_EXISTS)))
            found = at + strlen("/data/");
    }
    return found;
}

void layout_describe(Layout *layout, const char *path, Origin *origin)
{
    const char *inside = find_hardware(path);
    origin->document = inside ? inside : "";
    if (!inside)
        return;
    g_autofree char *root = g_strndup(path, (size_t)(inside - path));
    if (!streq(root, layout->root)) {
        set_text(&layout->root, root);
        g_hash_table_remove_all(layout->files);
        read_history(layout);
        read_metadata(layout);
    }
    g_autofree char *valid = g_utf8_make_valid(inside, -1);
    g_auto(GStrv) steps = g_strsplit(valid, "/", 3);
    Change change = find_change(layout, inside);
    g_autofree char *batch =
        g_strdup_printf("%s %s %" G_GINT64_FORMAT, layout->import, layout->root, change.time);
    origin->batch = keep(layout, batch);
    origin->variant = keep(layout, steps[1]);
    origin->device = origin->device ? origin->device : keep(layout, steps[0]);
    origin->revision = origin->revision ? origin->revision : change.revision;
    origin->time = change.time ? change.time : origin->time;
}

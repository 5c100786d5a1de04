#include "daemon/executors/slurm/settings.h"

#include "daemon/executors/disk.h"
#include "daemon/executors/filestore.h"
#include "schema/util/fs.h"

static bool read_options(GPtrArray *options, const Fields *fields, const Node *map, GError **error)
{
    for (const char *const *key = (const char *[]){ "partition", "gres", "account", "time", NULL }; *key;
         key++) {
        const char *text = NULL;
        if (!field_text(fields, map, *key, &text, error))
            return false;
        if (text)
            texts_printf(options, "--%s=%s", *key, text);
    }
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    if (!field_list(fields, map, "options", items, error))
        return false;
    const Node *node = node_get(map, "options");
    EACH(const char, item, items) {
        /* An item that is one option with its value is taken as it is. Any other is split as a shell would.
         */
        g_auto(GStrv) words = NULL;
        if (node->kind == NODE_LIST && g_regex_match_simple("^--[\\w-]+=(?!.* -)", item, 0, 0))
            texts_add(options, item);
        else if (!g_shell_parse_argv(item, NULL, &words, NULL))
            return node_fail(node, error, "\"%s\" is empty, or its quotes do not match", item);
        for (char **word = words; word && *word; word++)
            texts_add(options, *word);
    }
    return true;
}

bool slurm_configure(Executor *executor, const Fields *fields, const Node *map, GError **error)
{
    static const char *const keys[] = { "partition", "gres",    "account", "time", "cuda_arch",
                                        "work_dir",  "options", "build",   "poll", NULL };
    enum { ON_SUBMIT, ON_NODE };
    static const char *const places[] = { "submit", "node", NULL };
    int place = ON_SUBMIT;
    SlurmSettings *settings = slurm_settings_new();
    settings->poll_ns = SLURM_POLL_NS;
    executor->settings = settings;
    executor->free_settings = slurm_settings_free;
    if (!node_check_map(map, keys, error) || !field_choice(fields, map, "build", places, &place, error) ||
        !field_duration(fields, map, "poll", &settings->poll_ns, error) ||
        !read_options(settings->options, fields, map, error) ||
        !field_text(fields, map, "cuda_arch", &executor->cuda_arch, error) ||
        !field_text(fields, map, "work_dir", &executor->work_dir, error))
        return false;
    if (!executor->work_dir || !g_path_is_absolute(executor->work_dir))
        return node_fail(executor->work_dir ? node_get(map, "work_dir") : map, error,
                         "needs \"work_dir\", the absolute path of a folder that the nodes share");
    g_autofree char *cache_dir = g_build_filename(executor->work_dir, "cache", NULL);
    executor->cache_dir = g_string_chunk_insert(fields->strings, cache_dir);
    executor->builds_there = place == ON_NODE;
    return true;
}

static bool move_folder(const char *work_dir, const char *dir, const char *shared, GError **error)
{
    g_autoptr(GPtrArray) names = fs_list(dir, "", error);
    if (!names)
        return false;
    EACH(const char, name, names) {
        g_autofree char *from = g_build_filename(dir, name, NULL);
        g_autofree char *to = g_build_filename(shared, name, NULL);
        bool copied = g_str_has_prefix(name, JOB_FILES "/") ? filestore_copy(work_dir, from, to, error)
                                                            : filestore_share(from, to, error);
        if (!copied)
            return false;
    }
    return fs_remove(dir, error) && (symlink(shared, dir) == 0 || fail_errno(error, "create", dir));
}

bool slurm_place(const Executor *executor, const char *dir, GError **error)
{
    g_autofree char *shared = g_build_filename(executor->work_dir, "jobs", "XXXXXXXX", NULL);
    if (!disk_check_room(executor->work_dir, error) || !fs_make_parent(shared, error))
        return false;
    if (!g_mkdtemp(shared))
        return fail_errno(error, "create", shared);
    if (move_folder(executor->work_dir, dir, shared, error))
        return true;
    fs_remove(shared, NULL);
    return false;
}

#include "daemon/executors/settings.h"

static bool read_options(json_t *executor, const Fields *fields, const Node *map, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    if (!field_list(fields, map, "options", items, error))
        return false;
    json_t *options = json_ensure_array(executor, "options");
    EACH(const char, item, items) {
        /* An item that is one option with its value is taken as it is. Any other is split as a shell would.
         */
        g_auto(GStrv) words = NULL;
        if (g_regex_match_simple("^--[\\w-]+=(?!.* -)", item, 0, 0) &&
            node_get(map, "options")->kind == NODE_LIST)
            json_array_append_new(options, json_text(item));
        else if (!g_shell_parse_argv(item, NULL, &words, NULL))
            return node_fail(node_get(map, "options"), error, "\"%s\" is empty, or its quotes do not match",
                             item);
        for (char **word = words; word && *word; word++)
            json_array_append_new(options, json_text(*word));
    }
    return true;
}

static bool read_slurm(Config *config, json_t *executor, const Fields *fields, const Node *map,
                       GError **error)
{
    static const char *const keys[] = { "partition", "gres",    "account", "time", "cuda_arch",
                                        "work_dir",  "options", "build",   "poll", NULL };
    static const char *const places[] = { "submit", "node", NULL };
    int place = 0;
    int64_t poll_ns = CONFIG_POLL_NS;
    if (!node_check_map(map, keys, error) || !field_choice(fields, map, "build", places, &place, error) ||
        !field_duration(fields, map, "poll", &poll_ns, error) || !read_options(executor, fields, map, error))
        return false;
    for (const char *const *key = keys; !streq(*key, "options"); key++) {
        const char *text = NULL;
        if (!field_text(fields, map, *key, &text, error))
            return false;
        json_set_text(executor, *key, text);
    }
    const char *work_dir = json_get_text(executor, "work_dir");
    if (!work_dir || !g_path_is_absolute(work_dir))
        return node_fail(work_dir ? node_get(map, "work_dir") : map, error,
                         "needs \"work_dir\", the absolute path of a folder that the nodes share");
    g_autofree char *cache_dir = g_build_filename(work_dir, "cache", NULL);
    json_set_text(executor, "cache_dir", cache_dir);
    json_set_text(executor, "build", places[place]);
    config->poll_ns = json_object_size(config->executors) > 1 ? MIN(config->poll_ns, poll_ns) : poll_ns;
    return true;
}

bool executors_read(Config *config, const Fields *fields, const Node *map, GError **error)
{
    static const char *const kinds[] = { "slurm", NULL };
    if (!node_check_map(map, NULL, error))
        return false;
    for (guint i = 0; !node_is_null(map) && i < map->keys->len; i++) {
        const Node *key = map->keys->pdata[i], *value = map->items->pdata[i];
        if (streq(key->text, "local"))
            return node_fail(key, error, "\"local\" means this host: choose another name");
        if (!node_check_map(value, kinds, error))
            return false;
        if (!node_get(value, "slurm"))
            return node_fail(key, error, "\"%s\" needs \"slurm\", with its settings", key->text);
        if (!read_slurm(config, json_ensure_object(config->executors, key->text), fields,
                        node_get(value, "slurm"), error))
            return false;
    }
    return true;
}

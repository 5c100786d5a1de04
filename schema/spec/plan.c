/* Reads what says when, where and how many times a job runs: `sweep`, `schedule` and `executor`. */
#include "schema/spec/cases.h"
#include "schema/spec/cron.h"
#include "schema/spec/parts.h"

static bool read_sweep_values(const SpecReader *reader, const Node *key, Node *list, GError **error)
{
    g_autoptr(GPtrArray) nodes = node_scalars(list, error);
    if (!nodes || !spec_check_variable_name(key, error))
        return false;
    if (nodes->len == 0 || nodes->len > SPEC_MAX_MEMBERS)
        return node_fail(list, error, "needs from 1 to %d values", SPEC_MAX_MEMBERS);
    json_t *values = json_ensure_array(reader->spec->sweep, key->text);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const Node, node, nodes) {
        if (!g_hash_table_add(seen, (char *)node->text))
            return node_fail(node, error, "\"%s\" is listed twice: remove one", node->text);
        json_array_append_new(values, json_text(node->text));
    }
    json_t *only = json_object_get(json_object_get(reader->submission, "set"), key->text);
    if (json_is_string(only))
        json_object_set_new(reader->spec->sweep, key->text, json_pack("[O]", only));
    return true;
}

bool spec_read_sweep(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    const Node *map = node_get(reader->root, "sweep");
    if (!node_check_map(map, NULL, error))
        return false;
    double members = 1;
    for (guint i = 0; !node_is_null(map) && i < map->keys->len; i++) {
        const Node *key = map->keys->pdata[i];
        if (!read_sweep_values(reader, key, map->items->pdata[i], error))
            return false;
        const json_t *values = json_object_get(spec->sweep, key->text);
        if ((members *= (double)json_array_size(values)) > SPEC_MAX_MEMBERS)
            return node_fail(map, error, "gives more jobs than the limit of %d: split the sweep",
                             SPEC_MAX_MEMBERS);
        /* The sweep itself is read as its first member would be. */
        json_t *chosen = json_object_get(json_object_get(reader->submission, "point"), key->text);
        json_object_set(spec->vars, key->text, json_is_string(chosen) ? chosen : json_array_get(values, 0));
    }
    return true;
}

void spec_name_member(const SpecReader *reader)
{
    Spec *spec = reader->spec;
    if (!json_object_get(reader->submission, "point"))
        return;
    g_autoptr(Case) id = case_new(spec->name);
    const char *variable;
    json_t *values;
    json_object_foreach(spec->sweep, variable, values)
        case_add_value(id, variable, json_get_text(spec->vars, variable), false);
    spec->name = spec_keep(spec, id->name);
    json_object_clear(spec->sweep);
}

json_t *spec_sweep_points(const Spec *spec)
{
    json_t *points = json_pack("[{}]"), *values;
    const char *variable;
    json_object_foreach(spec->sweep, variable, values) {
        g_autoptr(json_t) shorter = points;
        points = json_array();
        for (size_t i = 0; i < json_array_size(shorter) * json_array_size(values); i++) {
            json_t *point = json_copy(json_array_get(shorter, i / json_array_size(values)));
            json_object_set(point, variable, json_array_get(values, i % json_array_size(values)));
            json_array_append_new(points, point);
        }
    }
    return points;
}

json_t *spec_member_submission(const json_t *submission, const json_t *member)
{
    json_t *own = json_copy((json_t *)submission);
    json_object_del(own, "members");
    json_object_update_new(own, json_pack("{sO? sO*}", "point", json_object_get(member, "point"), "pins",
                                          json_object_get(member, "pins")));
    return own;
}

bool spec_read_schedule(const SpecReader *reader, GError **error)
{
    static const char *const keys[] = { "cron", "timezone", "bisect", "notify", "always", NULL };
    Spec *spec = reader->spec;
    const Fields *fields = &reader->fields;
    const Node *node = node_get(reader->root, "schedule");
    if (!node)
        return true;
    spec->schedule.timezone = "UTC";
    bool bare = node->kind == NODE_SCALAR;
    if (!(bare ? field_text(fields, reader->root, "schedule", &spec->schedule.cron, error)
               : node_check_map(node, keys, error) &&
                     field_text(fields, node, "cron", &spec->schedule.cron, error)) ||
        !field_text(fields, node, "timezone", &spec->schedule.timezone, error) ||
        !field_text(&reader->verbatim, node, "notify", &spec->schedule.notify, error) ||
        !field_bool(fields, node, "bisect", &spec->schedule.bisect, error) ||
        !field_bool(fields, node, "always", &spec->schedule.always, error))
        return false;
    if (!spec->schedule.cron)
        return node_fail(node, error, "needs \"cron\", such as \"0 2 * * *\"");
    g_autoptr(GError) problem = NULL;
    g_autoptr(Cron) in_utc = cron_parse(spec->schedule.cron, "UTC", &problem);
    g_autoptr(Cron) in_zone =
        in_utc ? cron_parse(spec->schedule.cron, spec->schedule.timezone, &problem) : NULL;
    return in_zone || node_fail(bare ? node : node_get(node, in_utc ? "timezone" : "cron"), error, "%s",
                                problem->message);
}

bool spec_read_executor(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    spec->shards = 1;
    if (!field_text(&reader->fields, reader->root, "executor", &spec->executor, error) ||
        !field_int(&reader->fields, reader->root, "shards", 1, SPEC_MAX_SHARDS, &spec->shards, error))
        return false;
    if (streq(spec->executor, "local"))
        spec->executor = NULL;
    if (spec->executor)
        spec->executor_place = spec_keep_place(spec, node_get(reader->root, "executor"));
    else
        spec->shards = 1;
    return true;
}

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
    const char *only = pairs_get(reader->submission->set, key->text);
    if (only)
        json_object_set_new(reader->spec->sweep, key->text, json_pack("[o]", json_text(only)));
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
        members *= (double)json_array_size(values);
        if (members > SPEC_MAX_MEMBERS)
            return node_fail(map, error, "gives more jobs than the limit of %d: split the sweep",
                             SPEC_MAX_MEMBERS);
        /* The sweep itself is read as its first member would be. */
        const char *chosen = pairs_get(reader->submission->point, key->text);
        json_set_text(spec->vars, key->text, chosen ? chosen : json_text_at(values, 0));
    }
    return true;
}

void spec_name_member(const SpecReader *reader)
{
    Spec *spec = reader->spec;
    if (reader->submission->point->len == 0)
        return;
    g_autoptr(Case) id = case_new(spec->name);
    const char *variable;
    json_t *values;
    json_object_foreach(spec->sweep, variable, values)
        case_add_value(id, variable, json_get_text(spec->vars, variable), false);
    spec->name = spec_keep(spec, id->name);
    json_object_clear(spec->sweep);
}

GPtrArray *spec_sweep_members(const Spec *spec)
{
    GPtrArray *members = records_new(sweep_member_type());
    g_ptr_array_add(members, sweep_member_new());
    const char *variable;
    json_t *values;
    json_object_foreach(spec->sweep, variable, values) {
        g_autoptr(GPtrArray) shorter = members;
        members = records_new(sweep_member_type());
        EACH(const SweepMember, start, shorter) {
            for (size_t i = 0; i < json_array_size(values); i++) {
                SweepMember *member = sweep_member_copy(start);
                pairs_add(member->point, variable, json_text_at(values, i));
                g_ptr_array_add(members, member);
            }
        }
    }
    return members;
}

Submission *spec_member_submission(const Submission *submission, const SweepMember *member)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    Submission view = *submission;
    view.members = none;
    view.point = member->point;
    view.past = member->past;
    if (member->pins->len)
        view.pins = member->pins;
    return submission_copy(&view);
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

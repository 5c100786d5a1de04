#include "schema/spec/pin.h"

#include "schema/util/fs.h"
#include "schema/util/text.h"

const char *const pack_kind_names[] = { "commit", "lineage", "overlay", NULL };

static bool is_inside(const char *path)
{
    return streq(path, "") || fs_is_confined(path);
}

Pin *pin_load(const json_t *submission, const Variant *variant, GError **error)
{
    g_autoptr(Pin) pin = g_new0(Pin, 1);
    pin->trees = g_array_new(false, false, sizeof(PinnedTree));
    pin->prefix = "";
    if (!variant->ref && !variant->path)
        return g_steal_pointer(&pin);

    const json_t *json = json_object_get(json_object_get(submission, "pins"), variant->name);
    const json_t *trees = json_object_get(json, "trees");
    if (!variant->in_place && json_array_size(trees) == 0)
        return fail_null(error, ERROR_INPUT,
                         "%s: the request does not pin variant \"%s\": submit it with matrixctl",
                         variant->place, variant->name);
    pin->revision = json_get_text(json, "revision");
    pin->dirty = json_get_bool(json, "dirty");
    pin->parent = json_get_text(json, "parent");
    pin->ordinal = json_get_int(json, "ordinal");
    pin->prefix = json_get_text_or(json, "prefix", "");
    pin->origin = json_get_text(json, "origin");
    bool valid = is_inside(pin->prefix) && (!pin->revision || text_is_object_name(pin->revision));
    for (size_t i = 0; !variant->in_place && i < json_array_size(trees); i++) {
        const json_t *entry = json_array_get(trees, i);
        int kind = text_index(json_get_text_or(entry, "holds", "commit"), pack_kind_names);
        PinnedTree tree = { json_get_text(entry, "path"), json_get_text(entry, "commit"), (PackKind)kind };
        valid = valid && kind >= 0 && is_inside(tree.path) && text_is_object_name(tree.commit);
        g_array_append_val(pin->trees, tree);
    }
    if (!valid)
        return fail_null(error, ERROR_INPUT,
                         "the pin of variant \"%s\" needs full commit hashes and relative paths",
                         variant->name);
    return g_steal_pointer(&pin);
}

void pin_free(Pin *pin)
{
    if (pin)
        g_array_unref(pin->trees);
    g_free(pin);
}

#include "schema/spec/pin.h"

#include "schema/util/fs.h"
#include "schema/util/text.h"

static bool is_inside(const char *path)
{
    return streq(path, "") || fs_is_confined(path);
}

Pin *pin_load(const Submission *submission, const Variant *variant, GError **error)
{
    bool has_sources = variant->ref || variant->path;
    const Pin *sent = list_find(submission->pins, variant->name);
    g_autoptr(Pin) pin = sent && (has_sources || sent->suite) ? pin_copy(sent) : pin_new();
    if (!pin->prefix)
        pin->prefix = g_strdup("");
    if (variant->in_place)
        g_ptr_array_set_size(pin->trees, 0);
    else if (has_sources && pin->trees->len == 0)
        return fail_null(error, ERROR_INPUT,
                         "%s: the request does not pin variant \"%s\": submit it with matrixctl",
                         variant->place, variant->name);
    bool valid = is_inside(pin->prefix) && (!pin->revision || text_is_object_name(pin->revision));
    EACH(const PinnedTree, tree, pin->trees)
        valid = valid && is_inside(tree->path) && text_is_object_name(tree->commit);
    for (guint i = 0; pin->suite && i < pin->suite->paths->len; i++)
        valid = valid && is_inside(pin->suite->paths->pdata[i]);
    if (!valid)
        return fail_null(error, ERROR_INPUT,
                         "the pin of variant \"%s\" needs full commit hashes and relative paths",
                         variant->name);
    return g_steal_pointer(&pin);
}

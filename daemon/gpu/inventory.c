#include "daemon/gpu/inventory.h"

#include "schema/util/paths.h"
#include "schema/util/text.h"

/* The instance of a MIG GPU, or else the GPU itself, that an index, a UUID or the start of one names. */
static const json_t *named_part(const json_t *gpu, const char *name)
{
    const json_t *instances = json_object_get(gpu, "instances");
    for (size_t i = 0; g_str_has_prefix(name, "MIG-") && i < json_array_size(instances); i++)
        if (g_str_has_prefix(json_get_text_or(json_array_get(instances, i), "uuid", ""), name))
            return json_array_get(instances, i);
    bool named = text_is_integer(name)
                     ? g_ascii_strtoll(name, NULL, 10) == json_get_int(gpu, "index")
                     : g_str_has_prefix(name, "GPU-") && g_str_has_prefix(json_get_text(gpu, "uuid"), name);
    return named ? gpu : NULL;
}

void inventory_keep_visible(json_t *inventory, const char *visible)
{
    json_t *gpus = json_object_get(inventory, "gpus");
    g_auto(GStrv) names = g_strsplit(visible, ",", -1);
    for (size_t i = json_array_size(gpus); i-- > 0;) {
        json_t *gpu = json_array_get(gpus, i);
        const json_t *part = NULL;
        for (char **name = names; *name && !part; name++)
            part = named_part(gpu, g_strstrip(*name));
        if (part && part != gpu)
            json_object_set_new(gpu, "instances", json_pack("[O]", part));
        if (!part && json_array_remove(gpus, i) == 0 && json_array_size(gpus) == 0)
            json_object_set_new(inventory, "no_gpus",
                                json_sprintf("CUDA_VISIBLE_DEVICES (\"%s\") hides them all", visible));
    }
}

json_t *inventory_take(void)
{
    g_autofree char *program = paths_program("matrix-run");
    g_autofree char *output = NULL;
    char *argv[] = { program, "devices", NULL };
    g_spawn_sync(NULL, argv, NULL, G_SPAWN_CLOEXEC_PIPES, NULL, NULL, &output, NULL, NULL, NULL);
    json_t *inventory = output ? json_loads(output, 0, NULL) : NULL;
    if (!inventory)
        return json_pack("{s[] ss}", "gpus", "no_gpus",
                         "asking the NVIDIA driver crashed or hung: see whether nvidia-smi works");
    if (g_getenv("CUDA_VISIBLE_DEVICES"))
        inventory_keep_visible(inventory, g_getenv("CUDA_VISIBLE_DEVICES"));
    return inventory;
}

const json_t *inventory_find(const json_t *inventory, const char *uuid)
{
    const json_t *gpus = json_object_get(inventory, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (streq(json_get_text(json_array_get(gpus, i), "uuid"), uuid))
            return json_array_get(gpus, i);
    return NULL;
}

static json_t *fail_no_match(const json_t *gpus, const char *device, GError **error)
{
    g_autoptr(GString) present = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        g_string_append_printf(present, "%s%d (%s%s)", i ? ", " : "", (int)json_get_int(gpu, "index"),
                               json_get_text(gpu, "model"),
                               streq(json_get_text(gpu, "compute_mode"), "prohibited")
                                   ? ", on which computing is prohibited"
                                   : "");
    }
    return fail_null(error, ERROR_INPUT,
                     "no usable GPU matches \"%s\": give cpu, gpu, an index, a UUID or a glob of a model; "
                     "this host has %s",
                     device, present->str);
}

json_t *inventory_match(const json_t *inventory, const char *device, GError **error)
{
    const json_t *gpus = json_object_get(inventory, "gpus"), *gpu;
    if (json_array_size(gpus) == 0)
        return fail_null(error, ERROR_INPUT, "\"%s\" asks for a GPU, and this host has none: %s%s", device,
                         json_get_text_or(inventory, "no_gpus", "the driver lists none"),
                         text_nearest(device, (const char *[]){ "cpu", NULL }) ? "; for the CPU, use cpu"
                                                                               : "");
    json_t *match = NULL;
    size_t index;
    json_array_foreach(gpus, index, gpu) {
        const json_t *part = named_part(gpu, device);
        if (!part && (streq(device, "gpu") || text_matches(device, json_get_text(gpu, "model"))))
            part = gpu;
        if (part == gpu && json_get_bool(gpu, "mig"))
            part = json_array_get(json_object_get(gpu, "instances"), 0);
        if (!part || streq(json_get_text(gpu, "compute_mode"), "prohibited"))
            continue;
        const char *model = json_get_text_or(part, "model", json_get_text(gpu, "model"));
        if (!match)
            match = json_pack("{ss ss ss* s[s]}", "model", model, "arch", json_get_text_or(gpu, "arch", ""),
                              "instance", part == gpu ? NULL : json_get_text(part, "uuid"), "uuids",
                              json_get_text(gpu, "uuid"));
        else if (part == gpu && streq(model, json_get_text(match, "model")))
            json_array_append(json_object_get(match, "uuids"), json_object_get(gpu, "uuid"));
    }
    return match ? match : fail_no_match(gpus, device, error);
}

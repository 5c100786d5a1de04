#include "daemon/gpu/inventory.h"

#include "daemon/gpu/vendors.h"
#include "schema/util/paths.h"
#include "schema/util/text.h"

Inventory *inventory_ask_drivers(void)
{
    Inventory *inventory = inventory_new();
    g_autoptr(GPtrArray) problems = texts_new();
    for (const GpuVendor *const *vendor = gpu_vendors; *vendor; vendor++) {
        g_autoptr(GError) problem = NULL;
        if ((*vendor)->open(&problem)) {
            (*vendor)->list(inventory->cards, &problem);
            (*vendor)->close();
        }
        if (problem)
            texts_add(problems, problem->message);
        else
            texts_printf(problems, "the %s driver lists none", (*vendor)->name);
    }
    if (inventory->cards->len == 0)
        inventory->no_gpus = texts_join(problems, "; ");
    return inventory;
}

/* Whether the name is the card's index, its UUID or the start of that. */
static bool names_card(const Card *card, const char *name)
{
    if (text_is_integer(name))
        return g_ascii_strtoll(name, NULL, 10) == card->index;
    return g_str_has_prefix(name, "GPU-") && g_str_has_prefix(card->uuid, name);
}

static GpuInstance *find_instance(const Card *card, const char *name)
{
    EACH(GpuInstance, instance, card->instances)
        if (g_str_has_prefix(name, "MIG-") && instance->uuid && g_str_has_prefix(instance->uuid, name))
            return instance;
    return NULL;
}

/* Whether the list names the card or one of its instances, which is then the only one that it keeps. */
static bool narrow_to_visible(Card *card, const char *visible)
{
    g_auto(GStrv) names = g_strsplit(visible, ",", -1);
    for (char **name = names; *name; name++) {
        g_strstrip(*name);
        GpuInstance *kept = gpu_instance_copy(find_instance(card, *name));
        if (kept) {
            g_ptr_array_set_size(card->instances, 0);
            g_ptr_array_add(card->instances, kept);
        }
        if (kept || names_card(card, *name))
            return true;
    }
    return false;
}

void inventory_keep_visible(Inventory *inventory, const GPtrArray *environment)
{
    for (guint i = inventory->cards->len; i-- > 0;) {
        Card *card = inventory->cards->pdata[i];
        const char *variable = gpu_vendor_of(&(GpuChoice){ .vendor = card->vendor })->visible_variable;
        const char *visible = pairs_get(environment, variable);
        if (!visible || narrow_to_visible(card, visible))
            continue;
        g_ptr_array_remove_index(inventory->cards, i);
        if (inventory->cards->len == 0)
            inventory->no_gpus = g_strdup_printf("%s (\"%s\") hides them all", variable, visible);
    }
}

Inventory *inventory_take(void)
{
    g_autofree char *program = paths_program("matrix-run");
    g_autofree char *output = NULL;
    char *argv[] = { program, "devices", NULL };
    g_spawn_sync(NULL, argv, NULL, G_SPAWN_CLOEXEC_PIPES, NULL, NULL, &output, NULL, NULL, NULL);
    g_autoptr(json_t) json = output ? json_loads(output, 0, NULL) : NULL;
    Inventory *inventory = inventory_from_json(json, NULL);
    if (!inventory) {
        inventory = inventory_new();
        inventory->no_gpus =
            g_strdup("asking the NVIDIA driver crashed or hung: see whether nvidia-smi works");
    }
    g_autoptr(GPtrArray) environment = pairs_new();
    for (const GpuVendor *const *vendor = gpu_vendors; *vendor; vendor++)
        pairs_add(environment, (*vendor)->visible_variable, g_getenv((*vendor)->visible_variable));
    inventory_keep_visible(inventory, environment);
    return inventory;
}

static GpuChoice *fail_no_match(const Inventory *inventory, const char *device, GError **error)
{
    if (inventory->cards->len == 0)
        return fail_null(error, ERROR_INPUT, "\"%s\" asks for a GPU, and this host has none: %s%s", device,
                         inventory->no_gpus,
                         text_nearest(device, (const char *[]){ "cpu", NULL }) ? "; for the CPU, use cpu"
                                                                               : "");
    g_autoptr(GPtrArray) cards = texts_new();
    EACH(const Card, card, inventory->cards)
        texts_printf(cards, "%d (%s%s)", (int)card->index, card->model,
                     card->compute_mode == COMPUTE_PROHIBITED ? ", on which computing is prohibited" : "");
    g_autofree char *present = texts_join(cards, ", ");
    return fail_null(error, ERROR_INPUT,
                     "no usable GPU matches \"%s\": give cpu, gpu, an index, a UUID or a glob of a model; "
                     "this host has %s",
                     device, present);
}

bool inventory_leaves_cpu(const Inventory *inventory, const char *device)
{
    return streq(device, "auto") && inventory->cards->len == 0;
}

GpuChoice *inventory_match(const Inventory *inventory, const char *device, GError **error)
{
    bool is_any = streq(device, "gpu") || streq(device, "auto");
    GpuChoice *choice = NULL;
    EACH(const Card, card, inventory->cards) {
        const GpuInstance *instance = find_instance(card, device);
        bool matches = is_any || instance || names_card(card, device) || text_matches(device, card->model);
        if (!instance && card->instances->len)
            instance = card->instances->pdata[0];
        if (!matches || card->compute_mode == COMPUTE_PROHIBITED || (card->mig == MAYBE_YES && !instance))
            continue;
        if (choice) {
            if (!instance && streq(card->model, choice->model))
                texts_add(choice->uuids, card->uuid);
            continue;
        }
        choice = gpu_choice_new();
        choice->vendor = g_strdup(card->vendor);
        choice->model = g_strdup(instance && instance->model ? instance->model : card->model);
        choice->arch = g_strdup(card->arch ? card->arch : "");
        choice->instance = instance ? g_strdup(instance->uuid) : NULL;
        texts_add(choice->uuids, card->uuid);
    }
    return choice ? choice : fail_no_match(inventory, device, error);
}

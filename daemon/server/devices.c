/* Listing the devices, and holding one for a client. Both start by asking the driver, in an errand. */
#include "daemon/gpu/inventory.h"
#include "daemon/gpu/tenants.h"
#include "daemon/gpu/vendors.h"
#include "daemon/server/device_use.h"
#include "daemon/server/session.h"
#include "daemon/store/leases.h"

bool devices_take_inventory(Chore *chore, GError **error)
{
    chore->data = inventory_take();
    return true;
}

static void add_device(json_t *devices, const Session *session, const GPtrArray *unrestored, const Card *card,
                       json_t *facts)
{
    g_autoptr(DeviceUse) use = device_use_take(session->server->queue, card);
    const char *failure = pairs_get(unrestored, use->device);
    json_t *entry = json_pack("{ss so so}", "device", use->device, "lease", json_text(use->lease),
                              "unrestored", json_text(failure ? failure : use->mark));
    json_object_update(entry, facts);
    json_array_append_new(devices, entry);
}

static bool reply_with_devices(Chore *chore, GError **error)
{
    const Session *session = chore->session;
    const Inventory *inventory = chore->data;
    g_autoptr(GPtrArray) unrestored = leases_unrestored(session->server->store, error);
    if (!unrestored)
        return false;
    json_t *devices = json_array();
    g_autoptr(json_t) cpu = json_pack("{ss?}", "model", inventory->cpu);
    add_device(devices, session, unrestored, NULL, cpu);
    EACH(const Card, card, inventory->cards) {
        const GpuInstance *first = card->instances->len ? card->instances->pdata[0] : NULL;
        g_autofree char *obstacle =
            tenants_find_obstacle(card, first ? first->tenants : card->tenants, session->config->foreign);
        g_autoptr(json_t) facts = card_to_json(card);
        json_set_text(facts, "obstacle", obstacle);
        add_device(devices, session, unrestored, card, facts);
    }
    chore->reply = json_pack("{so ss?}", "devices", devices, "no_gpus", inventory->no_gpus);
    return true;
}

bool devices_list(Session *session, json_t *request, GError **error)
{
    session_start_chore(
        session, request, NULL,
        (Chore){ .run = devices_take_inventory, .finish = reply_with_devices, .free_data = inventory_free });
    return true;
}

static json_t *describe_grant(const Session *session, const HoldNews *news)
{
    return json_pack("{ss ss? ss ss*}", "device", news->device, "visible",
                     news->gpus ? gpu_choice_visible(news->gpus, news->device) : NULL, "variable",
                     gpu_vendor_of(news->gpus)->visible_variable, "folder", session->debug_dir);
}

static void reply_with_end(Session *session, const HoldNews *news)
{
    g_autoptr(GError) error = NULL;
    queue_release(session->server->queue, g_steal_pointer(&session->hold));
    debug_close(session);
    if (news->kind == HOLD_ENDED) {
        connection_reply(session->connection, json_pack("{so}", "unrestored", json_text(news->text)));
        return;
    }
    fail(&error, ERROR_FAILED, "%s", news->text);
    connection_fail(session->connection, error);
}

static void on_hold_news(void *data, const HoldNews *news)
{
    Session *session = data;
    if (news->kind == HOLD_WAITS)
        connection_notify(session->connection,
                          json_pack("{ss so}", "event", "progress", "text", json_text(news->text)));
    else if (news->kind == HOLD_GRANTED)
        connection_reply(session->connection, describe_grant(session, news));
    else
        reply_with_end(session, news);
}

void devices_claim(Session *session, const GpuChoice *gpus, const char *holder)
{
    session->hold = queue_hold(session->server->queue, gpus, holder, on_hold_news, session);
}

bool devices_may_claim(const Session *session, GError **error)
{
    return !session->hold || fail(error, ERROR_INPUT, "this connection already holds a device: open another");
}

static bool queue_up(Chore *chore, GError **error)
{
    Session *session = chore->session;
    const Inventory *inventory = chore->data;
    const char *device = json_get_text_or(chore->request, "device", inventory->cards->len ? "gpu" : "cpu");
    g_autoptr(GpuChoice) gpus = NULL;
    if (!streq(device, "cpu")) {
        gpus = inventory_match(inventory, device, error);
        if (!gpus)
            return false;
    }
    g_autofree char *holder =
        g_strdup_printf("hold (%s)", json_get_text_or(chore->request, "label", "no label"));
    devices_claim(session, gpus, holder);
    return true;
}

bool devices_hold(Session *session, json_t *request, GError **error)
{
    if (!devices_may_claim(session, error))
        return false;
    session_start_chore(
        session, request, NULL,
        (Chore){ .run = devices_take_inventory, .finish = queue_up, .free_data = inventory_free });
    return true;
}

bool devices_release(Session *session, json_t *request, GError **error)
{
    if (!session->hold)
        return fail(error, ERROR_INPUT, "this connection holds no device");
    queue_end_hold(session->server->queue, session->hold);
    return true;
}

/* Listing the devices, and holding one for a client. Both start by asking the driver, in the thread pool. */
#include "daemon/gpu/host_lock.h"
#include "daemon/gpu/inventory.h"
#include "daemon/gpu/tenants.h"
#include "daemon/gpu/vendors.h"
#include "daemon/server/session.h"

typedef struct {
    Session *session;
    json_t *request;
    Inventory *inventory;
} Survey;

static void take_inventory(void *data)
{
    ((Survey *)data)->inventory = inventory_take();
}

static void start_survey(Session *session, json_t *request, const ConnectionWork *work)
{
    Survey *survey = g_new(Survey, 1);
    *survey = (Survey){ session, json_incref(request), NULL };
    connection_work(session->connection, work, survey);
}

static void survey_free(Survey *survey)
{
    json_decref(survey->request);
    inventory_free(survey->inventory);
    g_free(survey);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

static void add_device(json_t *devices, const Queue *queue, const char *device, json_t *facts)
{
    const char *own = queue_holder(queue, device);
    g_autofree char *lease = NULL;
    if (own)
        lease = g_strconcat("held by ", own, NULL);
    else if (!streq(device, "cpu"))
        lease = host_lock_holder(device);
    json_t *entry = json_pack("{ss so}", "device", device, "lease", json_text(lease));
    json_object_update(entry, facts);
    json_array_append_new(devices, entry);
}

static void reply_with_devices(void *data)
{
    g_autoptr(Survey) survey = data;
    Session *session = survey->session;
    if (!connection_is_open(session->connection))
        return;
    json_t *devices = json_array();
    g_autoptr(json_t) cpu = json_pack("{ss?}", "model", survey->inventory->cpu);
    add_device(devices, session->server->queue, "cpu", cpu);
    EACH(const Card, card, survey->inventory->cards) {
        const GpuInstance *first = card->instances->len ? card->instances->pdata[0] : NULL;
        g_autofree char *obstacle =
            tenants_find_obstacle(card, first ? first->tenants : card->tenants, session->config->foreign);
        g_autoptr(json_t) facts = card_to_json(card);
        json_set_text(facts, "obstacle", obstacle);
        add_device(devices, session->server->queue, card->uuid, facts);
    }
    connection_reply(session->connection,
                     json_pack("{so ss?}", "devices", devices, "no_gpus", survey->inventory->no_gpus));
}

bool devices_list(Session *session, json_t *request, GError **error)
{
    static const ConnectionWork work = { take_inventory, reply_with_devices };
    start_survey(session, request, &work);
    return true;
}

static void on_hold_news(void *data, const char *device, const GpuChoice *gpus, const char *why)
{
    Session *session = data;
    if (device)
        connection_reply(session->connection, json_pack("{ss ss? ss}", "device", device, "visible",
                                                        gpus ? gpu_choice_visible(gpus, device) : NULL,
                                                        "variable", gpu_vendor_of(gpus)->visible_variable));
    else
        connection_notify(session->connection,
                          json_pack("{ss so}", "event", "progress", "text", json_text(why)));
}

static void queue_up(void *data)
{
    g_autoptr(Survey) survey = data;
    Session *session = survey->session;
    if (!connection_is_open(session->connection))
        return;
    bool has_gpus = survey->inventory->cards->len > 0;
    const char *device = json_get_text_or(survey->request, "device", has_gpus ? "gpu" : "cpu");
    g_autoptr(GError) error = NULL;
    g_autoptr(GpuChoice) gpus =
        streq(device, "cpu") ? NULL : inventory_match(survey->inventory, device, &error);
    g_autofree char *holder =
        g_strdup_printf("hold (%s)", json_get_text_or(survey->request, "label", "no label"));
    if (error)
        connection_fail(session->connection, error);
    else
        session->hold = queue_hold(session->server->queue, gpus, holder, on_hold_news, session);
}

bool devices_hold(Session *session, json_t *request, GError **error)
{
    static const ConnectionWork work = { take_inventory, queue_up };
    if (session->hold)
        return fail(error, ERROR_INPUT, "this connection already holds a device: open another");
    start_survey(session, request, &work);
    return true;
}

/* Listing the devices, and holding one for a client. Both start by asking the driver, in the thread pool. */
#include "daemon/gpu/host_lock.h"
#include "daemon/gpu/inventory.h"
#include "daemon/gpu/tenants.h"
#include "daemon/server/session.h"

typedef struct {
    Session *session;
    json_t *request, *inventory;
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
    json_decref(survey->inventory);
    g_free(survey);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

static void add_device(json_t *devices, const Queue *queue, const char *device, json_t *facts)
{
    const char *own = queue_holder(queue, device);
    g_autofree char *lease = own                    ? g_strconcat("held by ", own, NULL)
                             : streq(device, "cpu") ? NULL
                                                    : host_lock_holder(device);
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
    json_t *devices = json_array(), *gpu;
    g_autoptr(json_t) cpu = json_pack("{ss?}", "model", json_get_text(survey->inventory, "cpu"));
    add_device(devices, session->server->queue, "cpu", cpu);
    size_t index;
    json_array_foreach(json_object_get(survey->inventory, "gpus"), index, gpu) {
        const char *instance = json_get_text(json_array_get(json_object_get(gpu, "instances"), 0), "uuid");
        g_autofree char *obstacle =
            tenants_find_obstacle(gpu, tenants_of(gpu, instance), session->server->config->foreign);
        json_set_text(gpu, "obstacle", obstacle);
        add_device(devices, session->server->queue, json_get_text(gpu, "uuid"), gpu);
    }
    connection_reply(session->connection, json_pack("{so ss?}", "devices", devices, "no_gpus",
                                                    json_get_text(survey->inventory, "no_gpus")));
}

bool devices_list(Session *session, json_t *request, GError **error)
{
    static const ConnectionWork work = { take_inventory, reply_with_devices };
    start_survey(session, request, &work);
    return true;
}

static void on_hold_news(void *data, const char *device, const char *visible, const char *why)
{
    Session *session = data;
    if (device)
        connection_reply(session->connection, json_pack("{ss ss?}", "device", device, "visible", visible));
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
    bool has_gpus = json_array_size(json_object_get(survey->inventory, "gpus")) > 0;
    const char *device = json_get_text_or(survey->request, "device", has_gpus ? "gpu" : "cpu");
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) gpus = streq(device, "cpu") ? NULL : inventory_match(survey->inventory, device, &error);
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

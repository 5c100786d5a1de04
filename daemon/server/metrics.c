/* Answering `metrics`: what only the loop knows is noted there, and an errand does the rest. */
#include "daemon/server/exposition.h"
#include "daemon/server/session.h"

typedef struct {
    QueueHealth queue;
    Inventory *inventory;
    GPtrArray *devices; /* DeviceUses, which borrow from the inventory */
} Scrape;

static void scrape_free(void *data)
{
    Scrape *scrape = data;
    g_ptr_array_unref(scrape->devices);
    inventory_free(scrape->inventory);
    g_free(scrape);
}

static bool gather(Chore *chore, GError **error)
{
    const Scrape *scrape = chore->data;
    g_autoptr(Health) health =
        exposition_gather(chore->session->config, &scrape->queue, scrape->devices, error);
    chore->reply = health ? health_to_json(health) : NULL;
    return health != NULL;
}

static void start_scrape(Session *session, json_t *request)
{
    Server *server = session->server;
    Scrape *scrape = g_new(Scrape, 1);
    *scrape = (Scrape){ .queue = queue_take_health(server->queue),
                        .inventory = inventory_copy(server->inventory),
                        .devices = g_ptr_array_new_with_free_func(device_use_free) };
    g_ptr_array_add(scrape->devices, device_use_take(server->queue, NULL));
    EACH(const Card, card, scrape->inventory->cards)
        g_ptr_array_add(scrape->devices, device_use_take(server->queue, card));
    session_start_chore(session, request, NULL,
                        (Chore){ .run = gather, .data = scrape, .free_data = scrape_free });
}

static bool keep_inventory(Chore *chore, GError **error)
{
    Server *server = chore->session->server;
    inventory_free(server->inventory);
    server->inventory = inventory_copy(chore->data);
    start_scrape(chore->session, chore->request);
    return true;
}

/* A scrape comes at any time, so the driver is left alone once it has listed its GPUs. */
bool metrics_scrape(Session *session, json_t *request, GError **error)
{
    const Inventory *known = session->server->inventory;
    if (known && known->cards->len)
        start_scrape(session, request);
    else
        session_start_chore(
            session, request, NULL,
            (Chore){ .run = devices_take_inventory, .finish = keep_inventory, .free_data = inventory_free });
    return true;
}

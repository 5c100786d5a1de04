/* Answering `metrics`: what only the loop knows is noted there, and an errand does the rest. */
#include "daemon/gpu/host_lock.h"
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

static void add_device(Scrape *scrape, const Queue *queue, const char *device, const Card *card)
{
    const Lease *lease = queue_lease(queue, device);
    g_autofree char *other = card && !lease ? host_lock_holder(device) : NULL;
    DeviceUse use = { .device = device, .card = card, .holder = other ? HOLDER_OTHER_DAEMON : HOLDER_NOBODY };
    g_autofree char *mark = card && !lease && !other ? host_lock_read_mark(device) : NULL;
    use.is_marked = mark || (lease && lease->mark);
    if (lease)
        use.holder = lease->job ? HOLDER_JOB : HOLDER_HOLD;
    g_ptr_array_add(scrape->devices, g_memdup2(&use, sizeof use));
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
                        .devices = g_ptr_array_new_with_free_func(g_free) };
    add_device(scrape, server->queue, "cpu", NULL);
    EACH(const Card, card, scrape->inventory->cards)
        add_device(scrape, server->queue, card->uuid, card);
    session_start_chore(session, request, NULL,
                        (Chore){ .run = gather, .data = scrape, .free_data = scrape_free });
}

static bool take_inventory(Chore *chore, GError **error)
{
    chore->data = inventory_take();
    return true;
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
            (Chore){ .run = take_inventory, .finish = keep_inventory, .free_data = inventory_free });
    return true;
}

#include "client/exchange/identities.h"

void identities_free(Identities *identities)
{
    if (!identities)
        return;
    g_hash_table_unref(identities->by_uid);
    g_ptr_array_unref(identities->list);
    g_free(identities);
}

static int by_job(const void *a, const void *b)
{
    const Identity *first = *(Identity *const *)a, *second = *(Identity *const *)b;
    return (first->job > second->job) - (first->job < second->job);
}

static IdentityPage *fetch_page(Link *link, const IdentityChoice *choice, int64_t after, GError **error)
{
    json_t *request =
        json_pack("{ss ss* sI}", "op", "identities", "name", choice->name, "after", (json_int_t)after);
    for (char **job = choice->jobs; job && *job; job++)
        json_array_append_new(json_ensure_array(request, "jobs"), json_text(*job));
    if (choice->since != NO_INT)
        json_set_int(request, "since", choice->since);
    g_autoptr(json_t) reply = link_ask(link, request, error);
    return identity_page_from_json(reply, error);
}

Identities *identities_fetch(Link *link, const IdentityChoice *choice, GError **error)
{
    g_autoptr(Identities) identities = g_new(Identities, 1);
    *identities = (Identities){ records_new(identity_type()), g_hash_table_new(g_str_hash, g_str_equal) };
    int64_t after = 0;
    do {
        g_autoptr(IdentityPage) page = fetch_page(link, choice, after, error);
        if (!page)
            return NULL;
        EACH(const Identity, listed, page->identities) {
            if (g_hash_table_contains(identities->by_uid, listed->uid))
                continue;
            Identity *identity = identity_copy(listed);
            g_ptr_array_add(identities->list, identity);
            g_hash_table_insert(identities->by_uid, identity->uid, identity);
        }
        after = page->after;
    } while (after);
    g_ptr_array_sort(identities->list, by_job);
    return g_steal_pointer(&identities);
}

#include "daemon/runner/passes/profile/site.h"

static const char *intern(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return g_intern_string(valid);
}

static guint hash_site(const void *data)
{
    const Site *site = data;
    return g_direct_hash(site->name) * 31 + g_direct_hash(site->path) + (guint)site->line;
}

static gboolean sites_equal(const void *first, const void *second)
{
    const Site *a = first, *b = second;
    return a->kind == b->kind && a->line == b->line && a->name == b->name && a->path == b->path &&
           a->library == b->library;
}

const Site *site_intern(Site site)
{
    static GHashTable *sites;
    if (!sites)
        sites = g_hash_table_new(hash_site, sites_equal);
    site.name = intern(site.name);
    site.path = intern(site.path);
    site.library = intern(site.library);
    Site *kept = g_hash_table_lookup(sites, &site);
    if (kept)
        return kept;
    kept = g_memdup2(&site, sizeof site);
    g_hash_table_add(sites, kept);
    return kept;
}

const Site *site_label(const char *name)
{
    return site_intern((Site){ .kind = SITE_LABEL, .name = name });
}

#include "daemon/runner/fence/territory.h"

#include "schema/util/paths.h"

typedef struct {
    char *top, *twin;
    LandKind kind;
    const PlacedVariant *owner;
} Claim;

struct Territory {
    GPtrArray *claims; /* the longest that holds a path decides, and of equals the first */
    char *programs;
};

static void claim_free(void *data)
{
    Claim *claim = data;
    g_free(claim->top);
    g_free(claim->twin);
    g_free(claim);
}

/* `top` may be NULL. */
static void add(Territory *territory, LandKind kind, const char *top, const char *twin,
                const PlacedVariant *owner)
{
    if (!top)
        return;
    Claim *claim = g_new(Claim, 1);
    *claim = (Claim){ path_resolve(top), twin ? path_resolve(twin) : NULL, kind, owner };
    g_ptr_array_add(territory->claims, claim);
}

static void add_own(Territory *territory, const PlacedVariant *placed)
{
    const Attempt *attempt = placed->attempt;
    g_autofree char *built_in = g_build_filename(placed->cache_entry, "source", NULL);
    const char *origin = placed->variant->in_place ? NULL : placed->pin->origin;
    add(territory, LAND_CHECKOUT, placed->checkout_dir, origin, placed);
    add(territory, LAND_CHECKOUT, placed->variant->in_place ? placed->source_dir : built_in, origin, placed);
    add(territory, LAND_BUILD, placed->cache_entry, NULL, placed);
    add(territory, LAND_BUILD, placed->work_dir, NULL, placed);
    add(territory, LAND_MATRIXD, attempt->dir, NULL, NULL);
    add(territory, LAND_MATRIXD, attempt->files_dir, NULL, NULL);
    add(territory, LAND_MATRIXD, attempt->cache_dir, NULL, NULL);
}

static void add_other(Territory *territory, const PlacedVariant *placed, const PlacedVariant *other)
{
    add(territory, LAND_RIVAL, other->cache_entry, NULL, other);
    add(territory, LAND_RIVAL, other->work_dir, NULL, other);
    if (other->variant->in_place)
        add(territory, LAND_USER, other->variant->path, placed->source_dir, other);
    /* A variant without sources, such as a released package, may well use a tool from that checkout. */
    if (placed->source_dir)
        add(territory, LAND_USER, other->pin->origin, placed->checkout_dir, NULL);
}

Territory *territory_new(const PlacedVariant *placed)
{
    Territory *territory = g_new(Territory, 1);
    *territory = (Territory){ g_ptr_array_new_with_free_func(claim_free), paths_program(NULL) };
    add_own(territory, placed);
    EACH(const PlacedVariant, other, placed->attempt->variants)
        add_other(territory, placed, other);
    g_autofree char *cache_entries = g_build_filename(placed->attempt->cache_dir, "builds", NULL);
    add(territory, LAND_RIVAL, cache_entries, NULL, NULL);
    return territory;
}

void territory_free(Territory *territory)
{
    if (!territory)
        return;
    g_ptr_array_unref(territory->claims);
    g_free(territory->programs);
    g_free(territory);
}

/* matrixd may have been built in the user's tree. */
static bool is_our_program(const Territory *territory, const char *path)
{
    const char *name = path_within(path, territory->programs);
    return g_str_has_prefix(strrchr(path, '/'), "/libmatrix-") ||
           (name && g_str_has_prefix(name, "matrix") && !strchr(name, '/'));
}

Land territory_find(const Territory *territory, const char *path)
{
    const Claim *best = NULL;
    EACH(const Claim, claim, territory->claims)
        if (path_within(path, claim->top) && (!best || strlen(claim->top) > strlen(best->top)))
            best = claim;
    if (is_our_program(territory, path))
        return (Land){ .kind = LAND_MATRIXD, .name = path };
    if (!best || (best->kind == LAND_USER && path_is_installed(path, best->top)))
        return (Land){ .kind = LAND_OUTSIDE, .name = path };
    return (Land){ best->kind, path_within(path, best->top), best->twin, best->owner };
}

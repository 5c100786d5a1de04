#include "daemon/runner/job/placed_variant.h"

static void clear_folders(PlacedVariant *placed)
{
    g_clear_pointer(&placed->work_dir, g_free);
    g_clear_pointer(&placed->checkout_dir, g_free);
    g_clear_pointer(&placed->source_dir, g_free);
    g_clear_pointer(&placed->files_dir, g_free);
    g_clear_pointer(&placed->cache_dir, g_free);
}

void variant_unplace(PlacedVariant *placed)
{
    if (placed->use_fd >= 0)
        close(fd_steal(&placed->use_fd));
    if (placed->own_fd >= 0)
        close(fd_steal(&placed->own_fd));
    g_clear_pointer(&placed->cache_entry, g_free);
    clear_folders(placed);
}

void variant_work_in(PlacedVariant *placed, const char *root)
{
    clear_folders(placed);
    placed->work_dir = g_strdup(root);
    placed->files_dir = g_build_filename(root, "files", NULL);
    placed->cache_dir = g_build_filename(root, "cache", NULL);
    if (placed->variant->in_place) {
        placed->source_dir = g_strdup(placed->variant->path);
        placed->checkout_dir = g_strdup(placed->pin->origin ? placed->pin->origin : placed->source_dir);
    } else if (placed->pin->trees->len) {
        placed->checkout_dir = g_build_filename(root, "source", NULL);
        placed->source_dir = g_build_filename(placed->checkout_dir, placed->pin->prefix, NULL);
    }
}

void variant_place(PlacedVariant *placed, const char *cache_entry)
{
    variant_unplace(placed);
    placed->cache_entry = g_strdup(cache_entry);
    variant_work_in(placed, cache_entry);
}

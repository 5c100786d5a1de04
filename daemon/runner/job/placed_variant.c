#include "daemon/runner/job/placed_variant.h"

/* The baseline is gated only if it has nothing to be compared with. */
static bool is_gated(const Spec *spec, guint position)
{
    guint ungated = spec->reference == spec->baseline ? 1 : 2;
    if (spec->variants->len == ungated)
        return position == spec->baseline;
    return position != spec->baseline && position != spec->reference;
}

PlacedVariant *placed_variant_new(const Attempt *attempt, const Spec *spec, guint position, Pin *pin,
                                  int footprint_fd)
{
    PlacedVariant *placed = g_new(PlacedVariant, 1);
    *placed = (PlacedVariant){ .attempt = attempt,
                               .variant = spec->variants->pdata[position],
                               .position = position,
                               .pin = pin,
                               .gated = is_gated(spec, position),
                               .footprint_fd = footprint_fd,
                               .use_fd = -1,
                               .own_fd = -1,
                               .mapped_files = json_object(),
                               .originals = json_object(),
                               .unmeasured = json_object(),
                               .tracing = json_object(),
                               .coverable = json_object(),
                               .covered = json_object() };
    return placed;
}

void placed_variant_free(PlacedVariant *placed)
{
    if (!placed)
        return;
    close(placed->footprint_fd);
    pin_free(placed->pin);
    json_decref(placed->coverable);
    json_decref(placed->covered);
    json_decref(placed->mapped_files);
    json_decref(placed->originals);
    json_decref(placed->unmeasured);
    json_decref(placed->tracing);
    variant_unplace(placed);
    g_free(placed->interpreter);
    g_free(placed->device);
    g_free(placed);
}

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

bool variant_is_command(const PlacedVariant *placed)
{
    return placed->variant->workload.kind == WORKLOAD_COMMAND;
}

bool variant_has_context(const PlacedVariant *placed)
{
    return placed->variant->on_gpu && !workload_is_program(&placed->variant->workload);
}

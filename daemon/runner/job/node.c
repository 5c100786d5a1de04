#include "daemon/runner/job/node.h"

#include "daemon/gpu/inventory.h"

Claim node_claim(const Attempt *attempt)
{
    const char *id = g_getenv("SLURM_JOB_ID") ? g_getenv("SLURM_JOB_ID") : "none";
    g_autofree char *path = g_strconcat(attempt->journal_path, ".claim", NULL);
    /* A link is made whole or not at all, on NFS too. */
    if (symlink(id, path) == 0 || errno != EEXIST)
        return CLAIM_FIRST;
    g_autofree char *holder = g_file_read_link(path, NULL);
    return streq(holder, id) ? CLAIM_RESTARTED : CLAIM_DUPLICATE;
}

bool node_find_gpu(Attempt *attempt, GError **error)
{
    if (streq(attempt->spec->device, "cpu"))
        return true;
    if (!g_getenv("CUDA_VISIBLE_DEVICES"))
        return fail(error, ERROR_FAILED,
                    "the job needs a GPU, and Slurm gave it none: set the executor's \"gres\", as in gpu:1");
    /* Slurm numbers GPUs as NVML does. */
    g_setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", false);
    g_autoptr(json_t) inventory = inventory_take();
    json_t *gpus = inventory_match(inventory, attempt->spec->device, error);
    if (!gpus) {
        g_prefix_error(error, "on %s: ", g_get_host_name());
        return false;
    }
    json_object_set_new(attempt->job, "gpus", gpus);
    attempt->gpus = gpus;
    attempt->gpu = json_text_at(json_object_get(gpus, "uuids"), 0);
    return true;
}

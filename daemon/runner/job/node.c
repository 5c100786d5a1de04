#include "daemon/runner/job/node.h"

#include "daemon/gpu/inventory.h"
#include "daemon/gpu/vendors.h"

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
    if (!gpu_vendors_limit_visibility())
        return fail(error, ERROR_FAILED,
                    "the job needs a GPU, and Slurm gave it none: set the executor's \"gres\", as in gpu:1");
    /* Slurm numbers GPUs as NVML does. */
    g_setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", false);
    g_autoptr(Inventory) inventory = inventory_take();
    GpuChoice *gpus = inventory_match(inventory, attempt->spec->device, error);
    if (!gpus) {
        g_prefix_error(error, "on %s: ", g_get_host_name());
        return false;
    }
    gpu_choice_free(attempt->job->submission->gpus);
    attempt->job->submission->gpus = gpus;
    attempt->gpus = gpus;
    attempt->gpu = gpus->uuids->pdata[0];
    return true;
}

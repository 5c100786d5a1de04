/* Stored series go by these digests, so a change to how they are taken ends every one. */
#include "daemon/runner/job/identity.h"

char *identity_join(const char *digest, const char *further)
{
    if (!further)
        return g_strdup(digest);
    g_autofree char *both = g_strconcat(digest, "\n", further, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
}

char *identity_series(const CodeDigests *code, const WorkloadDigests *workload, const char *data)
{
    const char *told = code->used ? code->used : workload->line;
    g_autofree char *own = identity_join("case", told ? told : "");
    return identity_join(own, data);
}

/* It is stored with every value, and so is short. `compare` reads only the part before the dash. */
char *identity_edition(const CodeDigests *code, const WorkloadDigests *workload, const char *data)
{
    enum { LENGTH = 16 };
    g_autofree char *all =
        code->possible ? identity_join(code->possible, workload->rest) : g_strdup(workload->whole);
    g_autofree char *edition = identity_join(all, data);
    return workload->variables
               ? g_strdup_printf("%.*s-%.*s", LENGTH, edition, LENGTH / 2, workload->variables)
               : g_strndup(edition, LENGTH);
}

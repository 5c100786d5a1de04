/* Reading another process's environment can block for as long as that process is stuck, so a child does it.
 */
#include "daemon/executors/strays.h"

#include <inttypes.h>

#include "daemon/executors/errand.h"
#include "schema/util/paths.h"

struct Strays {
    uv_process_t process;
    const QueueContext *context;
    bool gone;
};

char *strays_tag(const Config *config, int64_t job, int64_t attempt)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, config->state_dir, -1);
    return job ? g_strdup_printf("%.16s-%" PRId64 "-%" PRId64 "-", digest, job, attempt)
               : g_strdup_printf("%.16s-", digest);
}

static void on_swept(uv_process_t *process, int64_t status, int signal_number)
{
    Strays *strays = (Strays *)process;
    strays->gone = status == 0 && !signal_number;
    strays->context->wake(strays->context->queue);
}

Strays *strays_end(const QueueContext *context, int64_t job, int64_t attempt, pid_t session)
{
    g_autofree char *program = paths_program("matrix-run");
    g_autofree char *tag = strays_tag(context->config, job, attempt);
    g_autofree char *leader = g_strdup_printf("%d", session);
    Strays *strays = g_new(Strays, 1);
    *strays = (Strays){ .context = context };
    uv_process_options_t options = { .exit_cb = on_swept,
                                     .file = program,
                                     .args = (char *[]){ program, "sweep", tag, leader, NULL } };
    int problem = uv_spawn(context->loop, &strays->process, &options);
    if (problem)
        daemon_log("cannot start %s: %s", program, uv_strerror(problem));
    return strays;
}

bool strays_are_gone(const Strays *strays)
{
    return !strays || strays->gone;
}

void strays_free(Strays *strays)
{
    if (strays)
        uv_close((uv_handle_t *)&strays->process, free_with_handle);
}

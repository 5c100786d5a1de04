/* matrixctl hold. */
#include "client/commands/commands.h"
#include "client/lib/lease.h"

bool command_hold(Cli *cli, GError **error)
{
    const char *device = NULL;
    const GOptionEntry *options = OPTIONS(TEXT_OPTION(
        "device", &device, "As in a spec; by default a GPU, or the cpu if there is none", "DEVICE"));
    if (!cli_read(cli, options, 0, 0, error))
        return false;
    if (!cli->rest || !*cli->rest)
        return fail(error, ERROR_INPUT, "usage: matrixctl hold %s", cli->command->arguments);
    if (!link_check_local(cli->socket, "hold", error) || !cli_connect(cli, error))
        return false;
    g_autofree char *label = g_path_get_basename(cli->rest[0]);
    json_t *request = json_pack("{ss ss* ss}", "op", "hold", "device", device, "label", label);
    g_autoptr(json_t) reply = lease_await(cli, request, error);
    if (json_get_text(reply, "visible"))
        g_setenv(json_get_text(reply, "variable"), json_get_text(reply, "visible"), true);
    return reply && lease_run(cli, cli->rest, cli->rest[0], error);
}

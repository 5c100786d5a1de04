/* matrixctl pause, resume, gc and backup. */
#include <fcntl.h>
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/fetch.h"
#include "schema/util/text.h"

/* Sets `*running` to the number of jobs that are. */
static bool ask_pause(Link *link, json_t *request, int64_t *running, GError **error)
{
    g_autoptr(json_t) reply = link_ask(link, request, error);
    *running = json_get_int(reply, "running");
    return reply != NULL;
}

bool command_pause(Cli *cli, GError **error)
{
    gboolean wait = false;
    const GOptionEntry *options =
        OPTIONS(FLAG_OPTION("wait", 'w', &wait, "Return only when nothing is running"));
    int64_t running;
    if (!cli_read(cli, options, 0, 0, error) || !cli_connect(cli, error) ||
        !ask_pause(cli->link, json_pack("{ss sb}", "op", "pause", "paused", true), &running, error))
        return false;
    cli_say("paused: nothing more starts until `matrixctl resume`");
    if (running)
        cli_say("%" PRId64 " job%s still running%s", running, running == 1 ? " is" : "s are",
                wait ? "" : ": --wait waits for that");
    while (wait && running) {
        g_usleep(200000);
        if (!ask_pause(cli->link, json_pack("{ss}", "op", "pause"), &running, error))
            return false;
    }
    return true;
}

bool command_resume(Cli *cli, GError **error)
{
    if (!cli_read(cli, NULL, 0, 0, error) || !cli_connect(cli, error))
        return false;
    return link_tell(cli->link, json_pack("{ss sb}", "op", "pause", "paused", false), error);
}

bool command_gc(Cli *cli, GError **error)
{
    const char *size = NULL;
    gboolean dry_run = false;
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION(
            "max-size", &size,
            "Keep this much, such as 10G, instead of the daemon's max_size; 0 removes all that is unused",
            "SIZE"),
        FLAG_OPTION("dry-run", 'n', &dry_run, "Only say what would be removed"));
    int64_t max_bytes = -1;
    if (!cli_read(cli, options, 0, 0, error))
        return false;
    if (size && !text_to_size(size, &max_bytes))
        return fail(error, ERROR_INPUT, "--max-size: expected a size such as 500M or 10G, found \"%s\"",
                    size);
    if (!cli_connect(cli, error))
        return false;
    json_t *request =
        json_pack("{ss sI sb}", "op", "gc", "max_bytes", (json_int_t)max_bytes, "dry_run", dry_run);
    g_autoptr(json_t) reply = link_ask(cli->link, request, error);
    if (!reply)
        return false;
    json_object_del(reply, "ok");
    g_autofree char *freed = text_quantity(json_get_number(reply, "freed_bytes"), "bytes");
    g_autofree char *kept = text_quantity(json_get_number(reply, "kept_bytes"), "bytes");
    g_autofree char *limit = text_quantity(json_get_number(reply, "max_bytes"), "bytes");
    g_autofree char *uncommitted = text_quantity(json_get_number(reply, "uncommitted_bytes"), "bytes");
    if (format_is_json(cli->format)) {
        cli_print_json(stdout, reply, cli->format);
        return true;
    }
    printf("%s %s, leaving %s of builds, logs, commits and files; the limit is %s\n",
           dry_run ? "would free" : "freed", freed, kept, limit);
    if (json_get_int(reply, "uncommitted_bytes"))
        printf("%s of that holds uncommitted changes that were measured, and is never removed\n",
               uncommitted);
    return true;
}

/* The copy comes through the socket, so the daemon need not be able to write where the client can. */
bool command_backup(Cli *cli, GError **error)
{
    if (!cli_read(cli, NULL, 1, 1, error) || !cli_connect(cli, error))
        return false;
    const char *path = cli->args[0];
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    if (g_file_test(log, G_FILE_TEST_EXISTS) ||
        (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)))
        return fail(error, ERROR_INPUT, "%s is a database in use, or is not a plain file: name another",
                    path);
    g_autofree char *partial = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(error, ERROR_INPUT, "cannot write %s: %s", path, g_strerror(errno));
    FILE *out = fdopen(fd, "w");
    bool saved = fetch_file(cli->link, "backup", "", out, error);
    if (saved && (ferror(out) || fsync(fd) < 0 || rename(partial, path) < 0))
        saved = fail_errno(error, "write", path);
    fclose(out);
    if (!saved)
        unlink(partial);
    return saved;
}

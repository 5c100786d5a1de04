/* matrixctl devices and hold. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "client/commands/commands.h"
#include "client/lib/link.h"
#include "client/render/rows.h"
#include "client/render/table.h"
#include "client/render/values.h"
#include "schema/util/text.h"

static const Column columns[] = {
    { .key = "device" },
    { .key = "index" },
    { .key = "model" },
    { .key = "lease" },
    { .key = "processes" },
    { .key = "driver" },
    { .key = "cuda_driver" },
    { .key = "arch" },
    { .key = "memory_bytes" },
    { .key = "sm_clock_mhz" },
    { .key = "max_sm_clock_mhz" },
    { .key = "memory_clock_mhz" },
    { .key = "temperature_c" },
    { .key = "power_w" },
    { .key = "power_limit_w" },
    { .key = "throttled_by" },
    { .key = "ecc" },
    { .key = "mig" },
    { .key = "compute_mode" },
    { .key = "obstacle" },
    { 0 },
};

/* Prints `format` with each {key} replaced by that reading, or by ? if there is none. */
static void print_facts(const json_t *device, const char *format, Tone tone)
{
    g_autoptr(GString) text = g_string_new(format);
    for (const Column *column = columns; column->key; column++) {
        const json_t *value = json_object_get(device, column->key);
        g_autofree char *mark = g_strconcat("{", column->key, "}", NULL);
        g_autofree char *shown = json_is_boolean(value) ? g_strdup(json_is_true(value) ? "on" : "off")
                                 : g_str_has_suffix(column->key, "_bytes")
                                     ? text_quantity(json_get_number(device, column->key), "bytes")
                                     : values_plain(value);
        g_string_replace(text, mark, shown ? shown : "?", 0);
    }
    print_toned(stdout, text->str, tone);
    putchar('\n');
}

static void print_device(const json_t *device)
{
    bool is_gpu = json_get_text(device, "uuid") != NULL,
         used = json_array_size(json_object_get(device, "processes")) > 0;
    print_facts(device, is_gpu ? "GPU {index}: {model} ({device})" : "cpu: {model}", TONE_STRONG);
    if (json_get_text(device, "lease"))
        print_facts(device, "  {lease}", TONE_DOUBT);
    else if (json_get_text(device, "obstacle"))
        print_facts(device, "  not free: {obstacle}", TONE_DOUBT);
    else
        print_facts(device,
                    used ? "  free, beside processes that jobs do not wait for: {processes}" : "  free",
                    TONE_GOOD);
    if (!is_gpu)
        return;
    print_facts(device, "  driver {driver}, CUDA {cuda_driver}, sm_{arch}, {memory_bytes}", TONE_PLAIN);
    print_facts(
        device,
        "  SM {sm_clock_mhz} of {max_sm_clock_mhz} MHz, memory {memory_clock_mhz} MHz, {temperature_c} °C, "
        "{power_w} of {power_limit_w} W",
        TONE_PLAIN);
    print_facts(device, "  ECC {ecc}, MIG {mig}, compute mode {compute_mode}", TONE_PLAIN);
    if (json_get_text(device, "throttled_by"))
        print_facts(device, "  throttled by {throttled_by}", TONE_BAD);
}

bool command_devices(Cli *cli, GError **error)
{
    g_autoptr(Link) link = cli_parse(cli, NULL, 0, 0, error) ? link_open(cli->socket, error) : NULL;
    g_autoptr(json_t) reply = link ? link_ask(link, json_pack("{ss}", "op", "devices"), error) : NULL;
    if (!reply)
        return false;
    Rows *rows = rows_begin(stdout, cli->format, columns);
    const json_t *devices = json_object_get(reply, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        if (cli->format == FORMAT_TABLE)
            print_device(json_array_get(devices, i));
        else
            rows_add(rows, json_array_get(devices, i));
    }
    rows_end(rows);
    if (json_get_text(reply, "no_gpus"))
        cli_say("no GPUs: %s", json_get_text(reply, "no_gpus"));
    return true;
}

static volatile sig_atomic_t child, lease_lost;

static void forward(int number, siginfo_t *info, void *context)
{
    /* A terminal sends its signals to the command as well. */
    if (info->si_code != SI_KERNEL && child > 0)
        kill(child, number);
}

/* The daemon says nothing more, so any news on the socket is its end. */
static void end_with_lease(int number)
{
    lease_lost = true;
    if (child > 0)
        kill(child, SIGKILL);
}

/* The lease lasts as long as this process's connection, so the command must not outlive it. */
static bool run_command(Cli *cli, const Link *link, GError **error)
{
    struct sigaction action = { .sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART };
    const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &action, NULL);
    if ((child = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvp(cli->rest[0], cli->rest);
        int cause = errno;
        cli_say("error: cannot run %s: %s", cli->rest[0], g_strerror(cause));
        _exit(cause == ENOENT ? 127 : 126);
    }
    sigaction(SIGIO, &(struct sigaction){ .sa_handler = end_with_lease, .sa_flags = SA_RESTART }, NULL);
    link_signal_end(link);
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return fail_errno(error, "run", cli->rest[0]);
    if (lease_lost && WIFSIGNALED(status))
        return fail(error, ERROR_NO_DAEMON, "the daemon stopped, and its lease with it, so %s was ended",
                    cli->rest[0]);
    cli->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return true;
}

static void show_obstacle(void *data, const json_t *event)
{
    cli_say("waiting: %s", json_get_text_or(event, "text", ""));
}

bool command_hold(Cli *cli, GError **error)
{
    g_autofree char *device = NULL;
    const GOptionEntry own[] = { TEXT_OPTION("device", &device,
                                             "As in a spec; by default a GPU, or the cpu if there is none",
                                             "DEVICE"),
                                 { 0 } };
    if (!cli_parse(cli, (const GOptionEntry *[]){ own, NULL }, 0, 0, error))
        return false;
    if (!cli->rest || !*cli->rest)
        return fail(error, ERROR_INPUT, "usage: matrixctl hold %s", cli->command->arguments);
    g_autoptr(Link) link = link_open(cli->socket, error);
    g_autofree char *label = g_path_get_basename(cli->rest[0]);
    g_autoptr(json_t) reply =
        link ? link_stream(link, json_pack("{ss ss* ss}", "op", "hold", "device", device, "label", label),
                           show_obstacle, NULL, error)
             : NULL;
    if (json_get_text(reply, "visible"))
        g_setenv(json_get_text(reply, "variable"), json_get_text(reply, "visible"), true);
    return reply && run_command(cli, link, error);
}

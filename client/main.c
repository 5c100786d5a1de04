/* matrixctl: parses a command line, asks the daemon, and shows the answer. */
#include <locale.h>

#include "client/commands/commands.h"
#include "schema/util/text.h"

static const Command commands[] = {
    { "ab", "[BASE [TEST]] (PATH... [-- PYTEST_ARGUMENT...] | -- COMMAND...)",
      "Compare two revisions, by default HEAD and the working tree", command_ab },
    { "submit", "SPEC", "Queue a job and print its id, or with --wait its report", command_submit },
    { "rerun", "JOB", "Repeat a job with the same commits, files and seed", command_rerun },
    { "validate", "SPEC", "Check a spec and show what it expands to", command_validate },
    { "status", "[JOB]", "Show the queue, or one job", command_status },
    { "wait", "JOB", "Wait for a job and print its report", command_wait },
    { "logs", "JOB", "Print a job's log", command_logs },
    { "cancel", "JOB", "Cancel a job, and end all its processes", command_cancel },
    { "report", "JOB|NAME", "Print a job's report; a name means its latest job", command_report },
    { "compare", "JOB JOB", "Compare two stored or imported jobs", command_compare },
    { "results", "", "List measured values, newest first", command_results },
    { "changes", "", "Find the steps in history", command_changes },
    { "site", "DIR", "Write static pages of history, to publish", command_site },
    { "bisect", "JOB | SPEC OLD NEW", "Find the first commit that is slower, wrong or faster",
      command_bisect },
    { "backfill", "SPEC RANGE", "Measure past commits for history, while the host is idle",
      command_backfill },
    { "rename", "NAME OLD NEW", "Let a renamed case or benchmark keep its history", command_rename },
    { "schedule", "add SPEC | list | remove NAME | next SPEC | run NAME", "Run jobs at set times",
      command_schedule },
    { "timeline", "JOB", "Print a job's GPU traces for Perfetto, as a Chrome trace", command_timeline },
    { "import", "PATH...", "Store archives and other tools' result files, and print the jobs' ids",
      command_import },
    { "export", "--layout archive FILE | --layout ginkgo DIR | --layout bencher [FILE]",
      "Write whole jobs for another host, or results for other tools", command_export },
    { "devices", "", "Show the devices, who holds them, and their readings", command_devices },
    { "hold", "-- COMMAND...", "Run a command with a device to itself", command_hold },
    { "debug", "JOB CASE [-- TOOL...]", "Run one case on its build, under gdb, perf or the like",
      command_debug },
    { "metrics", "", "Print the daemon's health, in Prometheus's text format", command_metrics },
    { "pause", "", "Let running jobs end, and start no more", command_pause },
    { "resume", "", "Start jobs again", command_resume },
    { "gc", "", "Remove the oldest caches and logs; never results", command_gc },
    { "backup", "FILE", "Copy the database, even while jobs run", command_backup },
    { "doctor", "", "Measure this host's noise, and say what causes it", command_doctor },
};

static void print_usage(FILE *out)
{
    fputs("Usage: matrixctl [--socket PATH] COMMAND [OPTION...]\n\nCommands:\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fputs("\n`matrixctl COMMAND --help` lists a command's options.\n"
          "Exit status: 0 passed, 1 gate failed, 2 bad input, 3 job failed, cancelled or incomplete, 4 no "
          "daemon.\n",
          out);
}

static const Command *find_command(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        names[i] = commands[i].name;
    int index = cli_choose(NULL, "command", name, names, error);
    return index < 0 ? NULL : &commands[index];
}

static bool run(Cli *cli, GError **error)
{
    char **argv = cli->original, **name = cli_skip_common_options(argv + 1);
    for (char **arg = argv + 1; *arg; arg++)
        if (!g_utf8_validate(*arg, -1, NULL))
            return fail(error, ERROR_INPUT, "the argument \"%s\" is not UTF-8 text", *arg);
    bool help = streq(*name, "help") || streq(*name, "--help") || streq(*name, "-h");
    if (streq(*name, "--version")) {
        puts("matrixctl " MATRIX_VERSION);
        return true;
    }
    if (streq(*name, "--relay"))
        return link_relay(error);
    if (!*name || (help && !name[1])) {
        print_usage(help ? stdout : stderr);
        cli->status = help ? EXIT_PASSED : ERROR_INPUT;
        return true;
    }
    cli->command = find_command(help ? name[1] : name[0], error);
    if (!cli->command)
        return false;

    g_autoptr(GStrvBuilder) args = g_strv_builder_new();
    strv_add(args, cli->command->name, help ? "--help" : NULL);
    for (char **arg = argv + 1; *arg && !cli->rest; arg++) {
        if (streq(*arg, "--") && strstr(cli->command->arguments, "-- "))
            cli->rest = arg + 1;
        else if (arg != name)
            g_strv_builder_add(args, *arg);
    }
    cli->args = g_strv_builder_end(args);
    return cli->command->run(cli, error);
}

int main(int argc, char **argv)
{
    Cli cli = { .original = argv, .option_values = texts_new() };
    g_autoptr(GError) error = NULL;
    setlocale(LC_CTYPE, "");
    if (argc > 0 && run(&cli, &error) && (fflush(stdout) != 0 || ferror(stdout)))
        fail_errno(&error, "write to", "standard output");
    g_strfreev(cli.args);
    g_free(cli.socket);
    g_ptr_array_unref(cli.option_values);
    link_free(cli.link);
    if (!error)
        return cli.status;
    cli_say("error: %s", error->message);
    return error->domain == MATRIX_ERROR ? error->code : ERROR_FAILED;
}

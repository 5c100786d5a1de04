#include "client/lib/cli.h"

#include "schema/secrets/withhold.h"
#include "schema/util/text.h"

static const char *const format_names[] = { "table", "markdown", "json", "jsonl", "csv", "html", NULL };
static const char *const reporting_commands[] = { "ab",           "compare", "report", "rerun",
                                                  "schedule run", "submit",  "wait",   NULL };

#define EACH_OPTION(option, options)                                                                         \
    for (const GOptionEntry *option = (options); option && option->long_name; option++)

int cli_choose(const char *option, const char *noun, const char *word, const char *const *choices,
               GError **error)
{
    int index = text_index(word, choices);
    if (index >= 0)
        return index;
    g_autofree char *message = text_unknown(noun, word, choices);
    fail(error, ERROR_INPUT, "%s", message);
    if (option)
        g_prefix_error(error, "--%s: ", option);
    return -1;
}

/* GLib's own message for this has no suggestion. */
static bool check_option_names(char **args, const GOptionEntry *options, GError **error)
{
    g_autoptr(GPtrArray) names = texts_new();
    EACH_OPTION(option, options)
        texts_printf(names, "--%s", option->long_name);
    texts_add(names, "--format");
    texts_add(names, "--socket");
    g_ptr_array_add(names, NULL);
    for (; *args; args++) {
        g_autofree char *name = g_strndup(*args, strcspn(*args, "="));
        if (g_str_has_prefix(name, "--") &&
            cli_choose(NULL, "option", name, (const char **)names->pdata, error) < 0)
            return false;
    }
    return true;
}

/* A page shows a report, so it is refused before any work by a command that would end without one. */
static bool check_html(const Cli *cli, const GOptionEntry *options, GError **error)
{
    if (text_index(cli->command->name, reporting_commands) < 0)
        return fail(
            error, ERROR_INPUT,
            "--format html is for commands that print a report, and %s does not\nhint: see `matrixctl "
            "report JOB --format html` and `matrixctl site DIR`",
            cli->command->name);
    EACH_OPTION(option, options) {
        if (streq(option->long_name, "wait") && !*(gboolean *)option->arg_data)
            return fail(error, ERROR_INPUT, "--format html needs --wait");
        if (streq(option->long_name, "print-spec") && *(gboolean *)option->arg_data)
            return fail(error, ERROR_INPUT, "--format html does not go with --print-spec");
    }
    return true;
}

static bool parse(Cli *cli, const GOptionEntry *options, guint min, guint max, GError **error)
{
    const Command *command = cli->command;
    g_autofree char *format = NULL;
    const char *formats = text_index(command->name, reporting_commands) < 0
                              ? "table, markdown, json, jsonl or csv"
                              : "table, markdown, json, jsonl, csv or html";
    const GOptionEntry *common =
        OPTIONS(TEXT_OPTION("format", &format, formats, "FORMAT"),
                TEXT_OPTION("socket", &cli->socket, "The daemon's socket, or ssh://[USER@]HOST[:PORT][/PATH]",
                            "PATH"));
    g_autofree char *program = g_strconcat("matrixctl ", command->name, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_set_prgname(program);
    g_option_context_set_summary(context, command->summary);
    if (options)
        g_option_context_add_main_entries(context, options, NULL);
    g_option_context_add_main_entries(context, common, NULL);
    g_auto(GStrv) given = g_strdupv(cli->args);
    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse_strv(context, &cli->args, &problem)) {
        if (problem->code == G_OPTION_ERROR_UNKNOWN_OPTION && !check_option_names(given, options, error))
            return false;
        return fail(error, ERROR_INPUT, "%s: see %s --help", problem->message, program);
    }

    /* Drops the command's name, which stood where GLib expects the program's. */
    GStrv arguments = g_strdupv(cli->args + 1);
    g_strfreev(cli->args);
    cli->args = arguments;
    if (g_strv_length(arguments) < min || g_strv_length(arguments) > max)
        return fail(error, ERROR_INPUT, "usage: %s %s", program, command->arguments);
    int chosen = format ? cli_choose("format", "format", format, format_names, error) : FORMAT_TABLE;
    if (chosen < 0)
        return false;
    cli->format = (Format)chosen;
    return cli->format != FORMAT_HTML || check_html(cli, options, error);
}

bool cli_read(Cli *cli, const GOptionEntry *options, guint min, guint max, GError **error)
{
    bool parsed = parse(cli, options, min, max, error);
    EACH_OPTION(option, options) {
        if (option->arg == G_OPTION_ARG_NONE)
            continue;
        void *value = *(void **)option->arg_data;
        g_ptr_array_add(cli->option_values, value);
        if (option->arg == G_OPTION_ARG_FILENAME_ARRAY)
            for (char **text = value; text && *text; text++)
                g_ptr_array_add(cli->option_values, *text);
    }
    return parsed;
}

bool cli_connect(Cli *cli, GError **error)
{
    cli->link = link_open(cli->socket, error);
    return cli->link != NULL;
}

char **cli_skip_common_options(char **args)
{
    while (*args && (g_str_has_prefix(*args, "--socket") || g_str_has_prefix(*args, "--format")))
        args += strchr(*args, '=') || !args[1] ? 1 : 2;
    return args;
}

bool cli_read_number(const char *option, const char *text, int64_t min, int64_t *value, GError **error)
{
    if (!text || g_ascii_string_to_signed(text, 10, min, INT64_MAX - 1, value, NULL))
        return true;
    g_autofree char *bound = min < 0 ? g_strdup("") : g_strdup_printf(" of at least %d", (int)min);
    return fail(error, ERROR_INPUT, "--%s: expected a whole number%s, found \"%s\"", option, bound, text);
}

bool cli_read_time(const char *option, const char *text, int64_t *value, GError **error)
{
    if (!text)
        return true;
    int64_t ago_ns;
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autofree char *midnight = g_strconcat(text, "T00:00:00", NULL);
    g_autofree char *whole_minute = g_strconcat(text, ":00", NULL);
    const char *spellings[] = { text, midnight, whole_minute };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(spellings[i], utc);
        if (moment) {
            *value = g_date_time_to_unix(moment);
            return true;
        }
    }
    if (!*text || !g_ascii_isalpha(text[strlen(text) - 1]) || !text_to_duration(text, &ago_ns))
        return fail(error, ERROR_INPUT,
                    "--%s: expected a date such as 2026-01-31, a UTC time such as "
                    "2026-01-31T08:00:00Z or an age such as 7d, found \"%s\"",
                    option, text);
    *value = time(NULL) - ago_ns / SECOND_NS;
    return true;
}

GStrv cli_split_pair(const char *option, const char *pair, GError **error)
{
    if (!strchr(pair, '=') || *pair == '=')
        return fail_null(error, ERROR_INPUT, "--%s: expected NAME=VALUE, found \"%s\"", option, pair);
    return g_strsplit(pair, "=", 2);
}

static Secrets *noted_secrets;

void cli_note_secrets(const Submission *submission)
{
    if (!noted_secrets)
        noted_secrets = secrets_new();
    withhold_gather(noted_secrets, submission, NULL);
}

const Secrets *cli_secrets(void)
{
    return noted_secrets;
}

void cli_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *masked = secrets_mask(noted_secrets, text);
    g_autofree char *safe = text_printable(masked, true);
    fflush(stdout);
    fprintf(stderr, "%s\n", safe);
}

void cli_print_json(FILE *out, const json_t *value, Format format)
{
    json_dumpf(value, out,
               JSON_ENCODE_ANY | JSON_REAL_PRECISION(15) | (format == FORMAT_JSONL ? 0 : JSON_INDENT(2)));
    fputc('\n', out);
}

void cli_print_record(const Cli *cli, const RecordType *type, const void *record)
{
    g_autoptr(json_t) json = record_to_json(type, record);
    cli_print_json(stdout, json, cli->format);
}

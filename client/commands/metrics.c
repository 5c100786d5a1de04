/* matrixctl metrics, in version 0.0.4 of Prometheus's text format. */
#include "client/commands/commands.h"
#include "schema/health.h"

static void print_label(const Pair *label)
{
    g_autoptr(GString) value = g_string_new(label->text);
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    g_string_replace(value, "\n", "\\n", 0);
    printf("%s=\"%s\"", label->name, value->str);
}

/* A sample has no timestamp, since node_exporter refuses a file that has any. */
static void print_family(const HealthFamily *family)
{
    if (family->samples->len == 0)
        return;
    printf("# HELP %s %s\n", family->name, family->help);
    printf("# TYPE %s %s\n", family->name, family_type_names[family->type]);
    EACH(const HealthSample, sample, family->samples) {
        fputs(family->name, stdout);
        EACH(const Pair, label, sample->labels) {
            putchar(label_index ? ',' : '{');
            print_label(label);
        }
        printf("%s %.15g\n", sample->labels->len ? "}" : "", sample->value);
    }
}

bool command_metrics(Cli *cli, GError **error)
{
    if (!cli_read(cli, NULL, 0, 0, error))
        return false;
    if (cli->format != FORMAT_TABLE && !format_is_json(cli->format))
        return fail(error, ERROR_INPUT,
                    "metrics are in Prometheus's text format, or with --format json in JSON");
    if (!cli_connect(cli, error))
        return false;
    g_autoptr(json_t) reply = link_ask(cli->link, json_pack("{ss}", "op", "metrics"), error);
    g_autoptr(Health) health = health_from_json(reply, error);
    if (!health)
        return false;
    if (format_is_json(cli->format)) {
        cli_print_record(cli, health_type(), health);
        return true;
    }
    EACH(const HealthFamily, family, health->families)
        print_family(family);
    return true;
}

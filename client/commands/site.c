/* matrixctl site. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/history.h"
#include "client/pages/site.h"
#include "schema/util/text.h"

static void add_series(void *site, json_t *series)
{
    site_add(site, series);
}

static void print_receipt(const Cli *cli, const json_t *counts)
{
    g_autofree char *index = g_build_filename(cli->args[0], "index.html", NULL);
    if (cli->format != FORMAT_TABLE) {
        g_autoptr(json_t) receipt = json_pack("{ss}", "index", index);
        json_object_update(receipt, (json_t *)counts);
        cli_print_json(stdout, receipt, cli->format);
        return;
    }
    int64_t cases = json_get_int(counts, "cases"), steps = json_get_int(counts, "steps");
    cli_say("%" PRId64 " case%s in %" PRId64 " series, with %" PRId64 " step%s", cases, plural(cases),
            json_get_int(counts, "series"), steps, plural(steps));
    puts(index);
}

bool command_site(Cli *cli, GError **error)
{
    g_auto(SeriesFilter) filter;
    series_filter_init(&filter);
    g_autofree char *title = NULL;
    const GOptionEntry own[] = { TEXT_OPTION("title", &title, "The pages' heading (Benchmarks)", "TEXT"),
                                 { 0 } };
    if (!cli_parse(cli, (const GOptionEntry *[]){ filter.entries, own, NULL }, 1, 1, error))
        return false;
    if (cli->format == FORMAT_CSV || cli->format == FORMAT_MARKDOWN)
        return fail(error, ERROR_INPUT, "--format: site prints only table, json or jsonl");
    if (!*cli->args[0])
        return fail(error, ERROR_INPUT, "the folder's name is empty");
    g_autoptr(Link) link = link_open(cli->socket, error);
    g_autoptr(Site) site = site_new(title ? title : "Benchmarks");
    if (!link || !history_visit(link, &filter, true, add_series, site, error))
        return false;
    /* A mistyped filter should not empty a published site. */
    if (json_get_int(site_counts(site), "series") == 0)
        return fail(error, ERROR_INPUT,
                    "no series match, so nothing was written\nhint: `matrixctl results --latest` lists what "
                    "there is; results of uncommitted changes have no history");
    if (!site_write(site, cli->args[0], error))
        return false;
    print_receipt(cli, site_counts(site));
    return true;
}

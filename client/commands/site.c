/* matrixctl site. */
#include "client/pages/site.h"

#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/history.h"
#include "schema/util/text.h"

#define RECEIPT(X) X(TEXT, index) SITE_COUNTS(X)
DECLARE_RECORD(Receipt, receipt, RECEIPT)

static void add_series(void *site, const SeriesHistory *series)
{
    site_add(site, series);
}

static void print_receipt(const Cli *cli, const SiteCounts *counts)
{
    g_autofree char *index = g_build_filename(cli->args[0], "index.html", NULL);
    if (cli->format != FORMAT_TABLE) {
        cli_print_record(cli, receipt_type(),
                         &(Receipt){ index, counts->cases, counts->series, counts->steps });
        return;
    }
    cli_say("%" PRId64 " case%s in %" PRId64 " series, with %" PRId64 " step%s", counts->cases,
            plural(counts->cases), counts->series, counts->steps, plural(counts->steps));
    puts(index);
}

bool command_site(Cli *cli, GError **error)
{
    SeriesFilter filter = { 0 };
    const char *title = NULL;
    const GOptionEntry *options = OPTIONS(
        SERIES_OPTIONS(filter), TEXT_OPTION("title", &title, "The pages' heading (Benchmarks)", "TEXT"));
    if (!cli_read(cli, options, 1, 1, error))
        return false;
    if (cli->format == FORMAT_CSV || cli->format == FORMAT_MARKDOWN)
        return fail(error, ERROR_INPUT, "--format: site prints only table, json or jsonl");
    if (!*cli->args[0])
        return fail(error, ERROR_INPUT, "the folder's name is empty");
    g_autoptr(Site) site = site_new(title ? title : "Benchmarks");
    if (!cli_connect(cli, error))
        return false;
    g_autoptr(History) history = history_new(cli->link);
    if (!history_visit(history, &filter, HISTORY_FOR_SITE, add_series, site, error))
        return false;
    /* A mistyped filter should not empty a published site. */
    if (site_count(site)->series == 0)
        return fail(
            error, ERROR_INPUT,
            "no series match, so nothing was written\nhint: `matrixctl results --latest` lists what "
            "there is; results of uncommitted changes have no history, and those of `ab` need --name");
    if (!site_write(site, history, cli->link, cli->args[0], error))
        return false;
    print_receipt(cli, site_count(site));
    return true;
}

/* matrixctl results. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/link.h"
#include "client/render/digest.h"
#include "client/render/rows.h"
#include "client/render/values.h"
#include "schema/util/text.h"

enum { DEFAULT_LIMIT = 1000, MOST_IN_TRENDS = 10000 };

static const struct {
    const char *key, *help, *placeholder;
} filters[] = {
    { "name", "Jobs with this name", "GLOB" },
    { "job", "One job", "JOB" },
    { "case", "These cases, or all of a benchmark's", "GLOB" },
    { "variant", "These variants", "GLOB" },
    { "revision", "This commit, by the start of its hash or by the ref that was submitted", "REVISION" },
    { "device", "These device models, or cpu", "GLOB" },
    { "metric", "These metrics", "GLOB" },
};

typedef struct {
    const Cli *cli;
    Rows *rows;
    int64_t limit, seen;
    const char *columns; /* or NULL */
    json_t *kept;        /* the rows that a digest is made of, or NULL */
} Listing;

static char *show_value(const json_t *row)
{
    return text_quantity(json_get_number(row, "value"), json_get_text(row, "unit"));
}

static const Column human_columns[] = {
    { .key = "time" },    { .key = "job", .right = true },
    { .key = "name" },    { .key = "case" },
    { .key = "variant" }, { .key = "revision", .show = values_revision },
    { .key = "metric" },  { .key = "value", .right = true, .show = show_value },
    { .key = "device" },  { 0 },
};

static const Column csv_columns[] = {
    { .key = "job" },
    { .key = "name" },
    { .key = "case" },
    { .key = "variant" },
    { .key = "revision" },
    { .key = "device" },
    { .key = "time" },
    { .key = "metric" },
    { .key = "value" },
    { .key = "unit" },
    { .key = "series" },
    { .key = "dirty" },
    { 0 },
};

static void add_page(void *data, const json_t *message)
{
    Listing *listing = data;
    const json_t *page = json_object_get(message, "rows");
    Format format = listing->cli->format;
    if (!listing->rows && !listing->columns)
        listing->rows = rows_begin(stdout, format, format == FORMAT_CSV ? csv_columns : human_columns);
    for (size_t i = 0; i < json_array_size(page); i++) {
        if (listing->seen++ >= listing->limit && listing->limit)
            continue;
        if (listing->rows)
            rows_add(listing->rows, json_array_get(page, i));
        if (listing->columns || json_array_size(listing->kept) < MOST_IN_TRENDS)
            json_array_append(listing->kept, json_array_get(page, i));
    }
}

static bool check_columns(const Cli *cli, const char *key, GError **error)
{
    static const char *const keys[] = { "device", "variant", "revision", "metric", "name", NULL };
    g_autofree char *message = key && text_index(key, keys) < 0 ? text_unknown("column", key, keys) : NULL;
    if (message)
        return fail(error, ERROR_INPUT, "--columns: %s", message);
    return !key || cli->format == FORMAT_TABLE || cli->format == FORMAT_MARKDOWN ||
           fail(error, ERROR_INPUT, "--columns is for a table or Markdown");
}

static json_t *parse_request(Cli *cli, char **columns, GError **error)
{
    char *values[G_N_ELEMENTS(filters)] = { 0 };
    g_autofree char *since = NULL;
    g_autofree char *limit = NULL;
    gboolean latest = false;
    GOptionEntry entries[G_N_ELEMENTS(filters) + 5] = {
        [G_N_ELEMENTS(filters)] =
            TEXT_OPTION("since", &since, "From this date, UTC time or age, such as 7d", "TIME"),
        FLAG_OPTION("latest", 0, &latest, "Only the newest value of each case"),
        TEXT_OPTION("columns", columns, "Put each device, variant, revision, metric or name side by side",
                    "KEY"),
        TEXT_OPTION("limit", &limit, "At most this many rows (1000, or all of one job); 0 is all", "N"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        entries[i] =
            (GOptionEntry)TEXT_OPTION(filters[i].key, &values[i], filters[i].help, filters[i].placeholder);
    bool parsed = cli_parse(cli, (const GOptionEntry *[]){ entries, NULL }, 0, 0, error);
    g_autoptr(json_t) request = json_pack("{ss sb}", "op", "results", "latest", latest);
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        if (values[i])
            json_set_text(request, filters[i].key, values[i]);
        g_free(values[i]);
    }
    parsed = parsed && cli_set_number(request, "limit", limit, 0, error) &&
             cli_set_time(request, "since", since, error) && check_columns(cli, *columns, error);
    return parsed ? g_steal_pointer(&request) : NULL;
}

static void print_digest(const Listing *listing)
{
    g_autoptr(Table) table =
        listing->columns ? digest_pivot(listing->kept, listing->columns) : digest_trends(listing->kept);
    if (table && !listing->columns)
        putchar('\n');
    if (table)
        (listing->cli->format == FORMAT_MARKDOWN ? table_print_markdown : table_print)(table, stdout);
}

bool command_results(Cli *cli, GError **error)
{
    g_autofree char *columns = NULL;
    g_autoptr(json_t) request = parse_request(cli, &columns, error);
    g_autoptr(Link) link = request ? link_open(cli->socket, error) : NULL;
    if (!link)
        return false;
    bool for_people = cli->format == FORMAT_TABLE || cli->format == FORMAT_MARKDOWN;
    g_autoptr(json_t) kept =
        columns || (for_people && json_object_get(request, "case")) ? json_array() : NULL;
    Listing listing = {
        .cli = cli, .limit = json_get_int(request, "limit"), .columns = columns, .kept = kept
    };
    /* One row past the default limit shows whether it cut anything off. */
    if (!json_object_get(request, "limit") && !json_object_get(request, "job") &&
        !json_get_bool(request, "latest")) {
        listing.limit = DEFAULT_LIMIT;
        json_set_int(request, "limit", DEFAULT_LIMIT + 1);
    }
    g_autoptr(json_t) reply = link_stream(link, json_incref(request), add_page, &listing, error);
    if (reply)
        add_page(&listing, reply);
    if (listing.rows)
        rows_end(listing.rows);
    if (json_array_size(kept))
        print_digest(&listing);
    if (reply && listing.seen == 0 && cli->format == FORMAT_TABLE)
        cli_say("no results match");
    if (listing.limit && listing.seen > listing.limit)
        cli_say("note: these are the newest %" PRId64 " rows; --limit 0 lists all", listing.limit);
    return reply != NULL;
}

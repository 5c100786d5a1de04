/* matrixctl results. */
#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/history.h"
#include "client/render/digest.h"
#include "client/render/rows.h"
#include "client/render/values.h"
#include "schema/util/text.h"

enum { DEFAULT_LIMIT = 1000, MOST_IN_TRENDS = 10000 };

typedef struct {
    Format format;
    int across;          /* the Facet that goes side by side, in place of a list; or -1 */
    int64_t limit, seen; /* a limit of 0 is none */
    Rows *rows;          /* of the list, once it has begun */
    GPtrArray *kept;     /* the MeasuredValues that a digest is made of */
    size_t most_kept;
} Listing;

static char *show_revision(const void *record)
{
    const MeasuredValue *row = record;
    return values_revision(row->revision, row->dirty);
}

static char *show_value(const void *record)
{
    const MeasuredValue *row = record;
    g_autofree char *quantity = text_quantity(row->value, row->unit);
    return g_strconcat(row->edited ? DIGEST_EDIT_MARK " workload edited: " : "", quantity, NULL);
}

static const ColumnStyle styles[] = {
    { "job", .right = true }, { "revision", .show = show_revision }, { "value", true, show_value }, { 0 }
};
static const RowLayout for_people = { measured_value_type,
                                      "time,job,name,case,variant,revision,metric,value,device", styles };
static const RowLayout for_csv = {
    .keys = "job,name,case,variant,revision,device,time,metric,value,unit,series,dirty,edited"
};

static void add_page(void *data, const json_t *message)
{
    Listing *listing = data;
    if (!listing->rows && listing->across < 0)
        listing->rows =
            rows_begin(stdout, listing->format, listing->format == FORMAT_CSV ? &for_csv : &for_people);
    const json_t *row;
    size_t index;
    json_array_foreach(json_object_get(message, "rows"), index, row) {
        listing->seen++;
        if (listing->limit && listing->seen > listing->limit)
            continue;
        if (listing->rows)
            rows_add(listing->rows, row);
        MeasuredValue *value =
            listing->kept->len < listing->most_kept ? measured_value_from_json(row, NULL) : NULL;
        if (value)
            g_ptr_array_add(listing->kept, value);
    }
}

/* `columns` is that option, and `has_trends` whether the rows are those of some cases' histories. */
static bool plan_digest(Listing *listing, const char *columns, bool has_trends, GError **error)
{
    bool is_for_people = listing->format == FORMAT_TABLE || listing->format == FORMAT_MARKDOWN;
    if (!columns) {
        listing->most_kept = is_for_people && has_trends ? MOST_IN_TRENDS : 0;
        return true;
    }
    listing->most_kept = SIZE_MAX;
    listing->across = cli_choose("columns", "column", columns, facet_names, error);
    if (listing->across < 0)
        return false;
    return is_for_people || fail(error, ERROR_INPUT, "--columns is for a table or Markdown");
}

static json_t *parse_request(Cli *cli, Listing *listing, GError **error)
{
    SeriesFilter filter = { 0 };
    const char *job = NULL, *revision = NULL, *since = NULL, *columns = NULL, *limit = NULL;
    gboolean latest = false;
    const GOptionEntry *options = OPTIONS(
        TEXT_OPTION("name", &filter.name, "Jobs with this name", "GLOB"),
        TEXT_OPTION("job", &job, "One job", "JOB"),
        TEXT_OPTION("case", &filter.cases, "These cases, or all of a benchmark's", "GLOB"),
        TEXT_OPTION("variant", &filter.variant, "These variants", "GLOB"),
        TEXT_OPTION("revision", &revision,
                    "This commit, by the start of its hash or by the ref that was submitted", "REVISION"),
        TEXT_OPTION("device", &filter.device, "These device models, or cpu", "GLOB"),
        TEXT_OPTION("metric", &filter.metric, "These metrics", "GLOB"),
        TEXT_OPTION("since", &since, "From this date, UTC time or age, such as 7d", "TIME"),
        FLAG_OPTION("latest", 0, &latest, "Only the newest value of each case"),
        TEXT_OPTION("columns", &columns, "Put each device, variant, revision, metric or name side by side",
                    "KEY"),
        TEXT_OPTION("limit", &limit, "At most this many rows (1000, or all of one job); 0 is all", "N"));
    int64_t earliest = 0;
    if (!cli_read(cli, options, 0, 0, error) || !cli_read_number("limit", limit, 0, &listing->limit, error) ||
        !cli_read_time("since", since, &earliest, error))
        return NULL;
    listing->format = cli->format;
    if (!plan_digest(listing, columns, filter.cases != NULL, error))
        return NULL;
    json_t *request = json_pack("{ss sb ss* ss* ss* ss* ss* ss* ss* sI}", "op", "results", "latest", latest,
                                "name", filter.name, "job", job, "case", filter.cases, "variant",
                                filter.variant, "revision", revision, "device", filter.device, "metric",
                                filter.metric, "limit", (json_int_t)listing->limit);
    if (since)
        json_set_int(request, "since", earliest);
    /* One row past the default limit shows whether it cut anything off. */
    if (!limit && !job && !latest) {
        listing->limit = DEFAULT_LIMIT;
        json_set_int(request, "limit", DEFAULT_LIMIT + 1);
    }
    return request;
}

static void print_digest(const Listing *listing)
{
    g_autoptr(Table) table = listing->across < 0 ? digest_trends(listing->kept)
                                                 : digest_pivot(listing->kept, (Facet)listing->across);
    if (table && listing->across < 0)
        putchar('\n');
    if (table)
        table_print(table, stdout, listing->format == FORMAT_MARKDOWN);
}

bool command_results(Cli *cli, GError **error)
{
    g_autoptr(GPtrArray) kept = records_new(measured_value_type());
    Listing listing = { .across = -1, .kept = kept };
    g_autoptr(json_t) request = parse_request(cli, &listing, error);
    if (!request || !cli_connect(cli, error))
        return false;
    g_autoptr(json_t) reply = link_stream(cli->link, json_incref(request), add_page, &listing, error);
    if (reply)
        add_page(&listing, reply);
    if (listing.rows)
        rows_end(listing.rows);
    if (kept->len)
        print_digest(&listing);
    if (reply && listing.seen == 0 && cli->format == FORMAT_TABLE)
        cli_say("no results match");
    if (listing.limit && listing.seen > listing.limit)
        cli_say("note: these are the newest %" PRId64 " rows; --limit 0 lists all", listing.limit);
    return reply != NULL;
}

#include "schema/spec/cron.h"

#include "schema/util/text.h"

enum { MINUTE, HOUR, DAY, MONTH, WEEKDAY, N_FIELDS };
enum {
    DAY_S = 86400,
    SEARCHED_DAYS = 41 * 366 /* 29 February can take 40 years to fall on a given weekday */
};

struct Cron {
    uint64_t allowed[N_FIELDS];
    bool either_day; /* both kinds of day are restricted, and cron takes a date that has one of them */
    GTimeZone *zone;
};

static const char *const months[] = { "jan", "feb", "mar", "apr", "may", "jun", "jul",
                                      "aug", "sep", "oct", "nov", "dec", NULL };
static const char *const weekdays[] = { "sun", "mon", "tue", "wed", "thu", "fri", "sat", NULL };

static const struct {
    const char *noun;
    int first, last;
    const char *const *names;
} fields[] = {
    { "minute", 0, 59, NULL },
    { "hour", 0, 23, NULL },
    { "day of the month", 1, 31, NULL },
    { "month", 1, 12, months },
    { "day of the week", 0, 7, weekdays },
};

static const char *const shorthands[] = { "@yearly", "@annually", "@monthly", "@weekly",
                                          "@daily",  "@midnight", "@hourly",  NULL };
static const char *const meanings[] = { "0 0 1 1 *", "0 0 1 1 *", "0 0 1 * *", "0 0 * * 0",
                                        "0 0 * * *", "0 0 * * *", "0 * * * *" };

static bool parse_value(int field, const char *text, int64_t *value)
{
    int index = fields[field].names ? text_index(text, fields[field].names) : -1;
    *value = index + fields[field].first;
    return index >= 0 ||
           g_ascii_string_to_signed(text, 10, fields[field].first, fields[field].last, value, NULL);
}

static bool parse_item(int field, const char *item, uint64_t *allowed)
{
    g_auto(GStrv) parts = g_strsplit(item, "/", 2);
    g_auto(GStrv) ends = g_strsplit(parts[0] ? parts[0] : "", "-", 2);
    int64_t first = fields[field].first, last = fields[field].last, step = 1;
    if (!ends[0] || (parts[1] && !g_ascii_string_to_signed(parts[1], 10, 1, last, &step, NULL)))
        return false;
    if (!streq(parts[0], "*") &&
        !(parse_value(field, ends[0], &first) &&
          ((parts[1] && !ends[1]) || parse_value(field, ends[ends[1] != NULL], &last))))
        return false;
    if (field == WEEKDAY && last == 0 && first > 0)
        last = 7;
    for (int64_t value = first; value <= last; value += step)
        *allowed |= UINT64_C(1) << (field == WEEKDAY ? value % 7 : value);
    return first <= last;
}

static bool parse_fields(Cron *cron, const char *expression, GError **error)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(expression, -1));
    int shorthand = text_index(lower, shorthands);
    if (*lower == '@' && shorthand < 0) {
        g_autofree char *message = text_unknown("schedule", lower, shorthands);
        return fail(error, ERROR_INPUT, "%s", message);
    }
    g_auto(GStrv) words = g_regex_split_simple("\\s+", shorthand < 0 ? lower : meanings[shorthand], 0, 0);
    if (g_strv_length(words) != N_FIELDS)
        return fail(
            error, ERROR_INPUT,
            "expected five fields (minute, hour, day, month, weekday) as in \"0 2 * * *\", found \"%s\"",
            expression);
    for (int field = 0; field < N_FIELDS; field++) {
        g_auto(GStrv) items = g_strsplit(words[field], ",", -1);
        for (char **item = items; *item; item++)
            if (!parse_item(field, *item, &cron->allowed[field]))
                return fail(error, ERROR_INPUT,
                            "the %s is from %d to %d, or a range, list or step of those; found \"%s\"",
                            fields[field].noun, fields[field].first, fields[field].last, words[field]);
    }
    cron->either_day = *words[DAY] != '*' && *words[WEEKDAY] != '*';
    return true;
}

/* GLib also takes POSIX rules, so a slip such as UTC+2 would mean two hours west. */
static GTimeZone *find_zone(const char *name, GError **error)
{
    if (streq(name, "UTC"))
        return g_time_zone_new_utc();
    g_autofree char *path =
        g_build_filename(g_getenv("TZDIR") ? g_getenv("TZDIR") : "/usr/share/zoneinfo", name, NULL);
    bool listed = g_regex_match_simple("^[A-Z][\\w+-]*(/[\\w+-]+)*$", name, 0, 0) &&
                  g_file_test(path, G_FILE_TEST_IS_REGULAR);
    GTimeZone *zone = listed ? g_time_zone_new_identifier(name) : NULL;
    return zone ? zone
                : fail_null(
                      error, ERROR_INPUT,
                      "unknown time zone \"%s\": use a name such as Europe/Zurich, with tzdata installed",
                      name);
}

Cron *cron_parse(const char *expression, const char *zone, GError **error)
{
    g_autoptr(Cron) cron = g_new0(Cron, 1);
    if (!parse_fields(cron, expression, error))
        return NULL;
    cron->zone = find_zone(zone, error);
    if (!cron->zone)
        return NULL;
    if (!cron_next(cron, 0))
        return fail_null(error, ERROR_INPUT, "\"%s\" would never run: those months have no such day",
                         expression);
    return g_steal_pointer(&cron);
}

void cron_free(Cron *cron)
{
    if (cron)
        g_clear_pointer(&cron->zone, g_time_zone_unref);
    g_free(cron);
}

static bool allows(const Cron *cron, int field, int64_t value)
{
    return cron->allowed[field] >> value & 1;
}

static bool runs_on(const Cron *cron, GDateTime *date)
{
    bool day = allows(cron, DAY, g_date_time_get_day_of_month(date));
    bool weekday = allows(cron, WEEKDAY, g_date_time_get_day_of_week(date) % 7);
    return allows(cron, MONTH, g_date_time_get_month(date)) &&
           (cron->either_day ? day || weekday : day && weekday);
}

/* What the zone's clocks read at a moment, in seconds as if they were in UTC. */
static int64_t clock_reading(const Cron *cron, int64_t moment)
{
    return moment + g_time_zone_get_offset(
                        cron->zone, g_time_zone_find_interval(cron->zone, G_TIME_TYPE_UNIVERSAL, moment));
}

/* The first moment at which the clocks read `local` or later. */
static int64_t first_reaching(const Cron *cron, int64_t local)
{
    int64_t by_old_offset = local - (clock_reading(cron, local - DAY_S) - (local - DAY_S));
    int64_t by_new_offset = local - (clock_reading(cron, local + DAY_S) - (local + DAY_S));
    int64_t early = MIN(by_old_offset, by_new_offset), late = MAX(by_old_offset, by_new_offset);
    while (early < late && clock_reading(cron, early) < local) {
        int64_t middle = early + (late - early) / 2;
        if (clock_reading(cron, middle) < local)
            early = middle + 1;
        else
            late = middle;
    }
    return early;
}

int64_t cron_next(const Cron *cron, int64_t after)
{
    int64_t reading = clock_reading(cron, after);
    for (int64_t day = reading / DAY_S - 1; day < reading / DAY_S + SEARCHED_DAYS; day++) {
        g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(day * DAY_S);
        if (!date)
            break;
        for (int64_t minute = runs_on(cron, date) ? 0 : DAY_S / 60; minute < DAY_S / 60; minute++) {
            int64_t local = day * DAY_S + minute * 60;
            if (local > reading && allows(cron, HOUR, minute / 60) && allows(cron, MINUTE, minute % 60) &&
                first_reaching(cron, local) > after)
                return first_reaching(cron, local);
        }
    }
    return 0;
}

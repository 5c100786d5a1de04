/* Catch2's default reporter, which is what a saved log has. Cases are named as in catch2_xml.c, as far as a
 * name that was wrapped can be put together again.
 *
 *     -------------------------------------------
 *     TEST
 *       SECTION
 *     -------------------------------------------
 *     file.cpp:12
 *     ...........................................
 *     benchmark name   samples   iterations   ...
 *     -------------------------------------------
 *     BENCHMARK            100           34   177.14 us
 *                      MEAN us   ...
 *                 DEVIATION ns   ...
 */
#include <math.h>

#include "schema/formats/reader.h"

enum { LINE_WIDTH = 79, NAME_WIDTH = 35 };

#define TIME "(-?nan|[0-9.]+(?:e[-+][0-9]+)?) (ns|us|ms|s|m)"

/* A text that is put together from the lines that it was wrapped into. */
typedef struct {
    GString *whole;
    const char *last; /* its latest line, or NULL */
} Wrapped;

typedef struct {
    Reader *reader;
    ResultRun *run;
    GStrv lines;
    GRegex *row, *estimate, *two_times;
    GString *heading;    /* TEST/SECTION/... */
    guint first_case;    /* under that heading */
    const char *failure; /* the first under that heading */
    bool in_table, has_estimates, has_rules, has_ended;
    Wrapped name; /* of the next row */
} Log;

static bool is_rule(const char *line, const char *character)
{
    return line && strspn(line, character) == LINE_WIDTH && !line[LINE_WIDTH];
}

/* Whether `next` would not have fitted on the line before it. */
static bool continues(const Wrapped *text, const char *next, size_t width)
{
    return text->last && strlen(text->last) + 1 + strcspn(next, " ") > width;
}

/* A word that is too long is cut at punctuation, or else with a hyphen. */
static void continue_with(Wrapped *text, const char *next, size_t width)
{
    const char *words = text->last + strspn(text->last, " ");
    bool is_one_word = !strchr(words, ' ');
    if (is_one_word && strlen(text->last) == width && g_str_has_suffix(words, "-"))
        g_string_truncate(text->whole, text->whole->len - 1);
    else if (!is_one_word ||
             !(strchr("])}>.,:;*+-=&/\\", words[strlen(words) - 1]) || strchr("[({<|", *next)))
        g_string_append_c(text->whole, ' ');
    g_string_append(text->whole, next);
}

static void close_heading(Log *log)
{
    for (guint i = log->first_case; log->failure && i < log->run->cases->len; i++) {
        ResultCase *result = log->run->cases->pdata[i];
        if (result->parity == PARITY_UNCHECKED)
            reader_set_outcome(log->reader, result, PARITY_ERROR, log->failure);
        g_array_set_size(result->figures, 0);
    }
    log->first_case = log->run->cases->len;
    log->failure = NULL;
    log->in_table = false;
}

/* Returns the number of lines that a heading takes after the rule at `lines`, or 0 if there is none. */
static size_t read_heading(Log *log, char **lines)
{
    size_t end = 1;
    while (lines[end] && *lines[end] && !is_rule(lines[end], "-"))
        end++;
    if (end == 1 || !is_rule(lines[end], "-") || !lines[end + 1] || !is_rule(lines[end + 2], "."))
        return 0;
    close_heading(log);
    log->has_ended = false;
    Wrapped heading = { g_string_truncate(log->heading, 0), NULL };
    for (size_t i = 1; i < end; i++) {
        const char *words = lines[i] + strspn(lines[i], " ");
        bool is_first_section = heading.last && *heading.last != ' ' && words == lines[i] + 2;
        if (!is_first_section && continues(&heading, words, LINE_WIDTH))
            continue_with(&heading, words, LINE_WIDTH);
        else
            g_string_append_printf(heading.whole, "%s%s", heading.last ? "/" : "", words);
        heading.last = lines[i];
    }
    return end + 2;
}

/* What the test itself printed is forgotten here, since the name does not continue it. */
static void add_to_name(Log *log, const char *line)
{
    if (continues(&log->name, line, NAME_WIDTH))
        continue_with(&log->name, line, NAME_WIDTH);
    else
        g_string_assign(log->name.whole, line);
    log->name.last = line;
}

static ResultCase *add_case(Log *log)
{
    g_autofree char *name = g_strconcat(log->heading->str, "/", log->name.whole->str, NULL);
    log->name.last = NULL;
    return reader_add_case(log->reader, log->run, reader_named_case(name, "/"));
}

/* Of a match whose last two groups are a TIME. */
static double time_of(const GMatchInfo *match)
{
    static const struct {
        const char *name;
        double scale;
    } units[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }, { "m", 60e9 } };
    int count = g_match_info_get_match_count(match);
    g_autofree char *number = g_match_info_fetch(match, count - 2);
    g_autofree char *unit = g_match_info_fetch(match, count - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (streq(unit, units[i].name))
            return g_ascii_strtod(number, NULL) * units[i].scale;
    return NAN;
}

static bool read_estimate(const Log *log, const char *line, double *time_ns)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!line || !g_regex_match(log->estimate, line, 0, &match))
        return false;
    *time_ns = time_of(match);
    return true;
}

/* Returns false for a row that lacks its name or its estimates. */
static bool read_table_line(Log *log, char **line)
{
    static const char failed[] = "Benchmark failed (";
    g_autoptr(GMatchInfo) match = NULL;
    char *failure = strstr(*line, failed);
    if (failure) {
        g_autofree char *message = g_strdup(failure);
        *failure = '\0';
        if (*g_strchomp(*line))
            add_to_name(log, *line);
        if (log->name.last)
            reader_set_outcome(log->reader, add_case(log), PARITY_ERROR, message);
        return true;
    }
    if (!g_regex_match(log->row, *line, 0, &match)) {
        if (**line && **line != ' ' && strlen(*line) <= NAME_WIDTH + 1)
            add_to_name(log, *line);
        /* After an assertion fails inside a benchmark, version 2 shifts the cells of every later table. */
        return **line == ' ' || !g_regex_match(log->two_times, *line, 0, NULL);
    }
    g_autofree char *name = g_match_info_fetch(match, 1);
    double mean_ns = time_of(match), deviation_ns = NAN;
    if (!*name || (log->has_estimates &&
                   !(read_estimate(log, line[1], &mean_ns) && read_estimate(log, line[2], &deviation_ns))))
        return false;
    add_to_name(log, name);
    reader_add_time(log->reader, add_case(log), mean_ns, deviation_ns);
    return true;
}

/* `line` ends with FAILED: or SKIPPED:. It also ends a benchmark whose row was begun. */
static void read_interruption(Log *log, char **line, Parity parity)
{
    g_autofree char *message = g_strconcat(*line, " ", line[1] ? line[1] + strspn(line[1], " ") : "", NULL);
    if (log->in_table && log->name.last)
        reader_set_outcome(log->reader, add_case(log), parity, message);
    else if (parity == PARITY_ERROR && !log->failure)
        log->failure = reader_keep(log->reader, message);
    log->in_table = false;
}

static bool read_lines(Log *log, GError **error)
{
    for (char **line = log->lines; *line; line++) {
        const char *banner = strstr(*line, " is a Catch");
        log->has_rules = log->has_rules || is_rule(*line, "~") || is_rule(*line, "-");
        if (banner && g_str_has_suffix(banner, " host application.") && !log->run->name) {
            g_autofree char *program = g_strndup(*line, (size_t)(banner - *line));
            log->run->name = reader_program_name(log->reader, program);
        } else if (is_rule(*line, "-")) {
            line += read_heading(log, line);
        } else if (is_rule(*line, "=")) {
            close_heading(log);
            log->has_ended = true;
        } else if (g_str_has_prefix(*line, "benchmark name  ")) {
            log->in_table = log->heading->len > 0;
            log->has_estimates = !g_str_has_suffix(*line, " mean");
            log->name.last = NULL;
        } else if (g_str_has_suffix(*line, ": FAILED:") || g_str_has_suffix(*line, ": SKIPPED:")) {
            read_interruption(log, line, g_str_has_suffix(*line, "FAILED:") ? PARITY_ERROR : PARITY_SKIPPED);
        } else if (log->in_table && !read_table_line(log, line)) {
            return fail(error, ERROR_INPUT,
                        "%s:%td: this row of Catch2's table is cut short, shifted or mixed with other "
                        "output: run it with "
                        "--reporter xml --out FILE",
                        log->reader->path, line - log->lines + 1);
        }
        if (!reader_check_size(log->reader, 0, error))
            return false;
    }
    if (!log->has_ended && !log->has_rules)
        return fail(error, ERROR_INPUT,
                    "%s: this log's lines are not Catch2's own, 79 columns wide: remove what CI or ctest put "
                    "before each, or run it with --reporter xml --out FILE",
                    log->reader->path);
    return log->has_ended ||
           fail(error, ERROR_INPUT, "%s: truncated log: it ends before Catch2's totals", log->reader->path);
}

/* Without colours, or blanks at their ends. */
static GStrv split_lines(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    char *out = valid;
    for (const char *at = valid; *at; at++) {
        const char *end = at[0] == '\033' && at[1] == '[' ? at + 2 + strspn(at + 2, "0123456789;") : at;
        if (end > at && *end == 'm')
            at = end;
        else
            *out++ = *at;
    }
    *out = '\0';
    GStrv lines = g_strsplit(valid, "\n", -1);
    for (char **line = lines; *line; line++)
        g_strchomp(*line);
    return lines;
}

static bool read_text(Reader *reader, GError **error)
{
    g_auto(GStrv) lines = split_lines(reader->text->str);
    g_autoptr(GRegex) row = g_regex_new("^(.{0,60}?) +[0-9]+ +[0-9]+ +" TIME "$", 0, 0, NULL);
    g_autoptr(GRegex) estimate = g_regex_new("^ +" TIME " ", 0, 0, NULL);
    g_autoptr(GRegex) two_times = g_regex_new("^" TIME " +" TIME, 0, 0, NULL);
    g_autoptr(GString) heading = g_string_new(NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    Log log = { reader,  reader_add_run(reader, 0), lines, row, estimate, two_times,
                heading, .name.whole = name };
    return read_lines(&log, error) &&
           (log.run->cases->len ||
            fail_empty(error, "%s: this log of Catch2's has no table of benchmarks", reader->path));
}

/* JSON cannot have a line end inside a string. */
static bool recognise_text(const char *text)
{
    const char *banner = strstr(text, " host application.");
    const char *rest = banner ? banner + strlen(" host application.") : NULL;
    return rest && strchr("\r\n", rest[strspn(rest, " \t")]);
}

const ResultFormat catch2_console_format = { .name = "catch2",
                                             .recognise_text = recognise_text,
                                             .read_text = read_text };

/* What the readers of the formats share. */
#pragma once

#include "schema/formats/result_file.h"

/* How to get a format that has no reader into one that has. */
#define CONVERSION_HINT                                                                                      \
    "hint: the simplest format to convert to is JSON Lines, with one value on each line:\n"                  \
    "  {\"case\": \"sort[n=100]\", \"metric\": \"time_ns\", \"value\": 1250}\n"                              \
    "time_ns is in nanoseconds; a line may add \"revision\", \"device\" and \"time\" (2026-01-31T08:00:00Z)"

/* As fail(), for a file that is in order but holds no results. */
#define fail_empty(error, ...) (g_set_error(error, EMPTY_FILE_ERROR, ERROR_INPUT, __VA_ARGS__), error_false())

typedef struct {
    const char *path;
    GString *text;
    FormatOptions options;
    ResultFile *file;
    GHashTable *names;        /* by run, a table of how often each case name has been seen */
    size_t cases, name_bytes; /* of all runs */
    char place[160];          /* in the file, for messages */
} Reader;

/* Each format defines one of these, which formats.c lists. It reads a JSON value, or other text, or both. */
typedef struct {
    const char *name;
    bool (*recognise)(const json_t *root);
    bool (*read)(Reader *reader, json_t *root, GError **error);
    bool (*recognise_text)(const char *text); /* from its first character that is not blank */
    bool (*read_text)(Reader *reader, GError **error);
    bool is_kept_whole; /* as the file's `document` */
} ResultFormat;

Reader reader_begin(const char *path, GString *text, const FormatOptions *options);
void reader_clear(Reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

/* A copy that lives as long as the file; NULL for NULL or "". */
const char *reader_keep(Reader *reader, const char *text);
G_GNUC_PRINTF(2, 3) void reader_at(Reader *reader, const char *format, ...);
/* Fails at the current place: member `key` of `object` should be `expected`. */
bool reader_expected(const Reader *reader, const json_t *object, const char *key, const char *expected,
                     GError **error);
/* These require a member, and fail with reader_expected(). A number may be null or not finite. */
const char *reader_text(const Reader *reader, const json_t *object, const char *key, GError **error);
const json_t *reader_object(const Reader *reader, const json_t *object, const char *key, GError **error);
bool reader_number(const Reader *reader, const json_t *object, const char *key, double *value,
                   GError **error);

typedef bool ReadItem(Reader *reader, ResultRun *run, const json_t *item, GError **error);
/* Reads each item of the list `key` of `root`, at its place. */
bool reader_each(Reader *reader, ResultRun *run, const json_t *root, const char *key, ReadItem *read,
                 GError **error);

ResultRun *reader_add_run(Reader *reader, guint job);
/* Takes `id`. */
ResultCase *reader_add_case(Reader *reader, ResultRun *run, Case *id);
/* For a format in which a few bytes can stand for many cases, or long names: fails once there are too many.
 */
bool reader_check_size(const Reader *reader, double cases_to_come, GError **error);
/* A case whose tool has named it. Its benchmark is what comes before the first of `separators`. */
Case *reader_named_case(const char *name, const char *separators);
/* Adds member `key` as an axis, if it is a number or text. */
void reader_add_axis(Case *id, const json_t *object, const char *key);
void reader_set_outcome(Reader *reader, ResultCase *self, Parity parity, const char *detail);

/* Which way is better follows from the unit. A metric that the case already has is left alone. */
Figure *reader_add_figure(Reader *reader, ResultCase *self, const char *metric, const char *unit,
                          double value);
/* Adds member `key`, times `scale`, under its own name, if it is a number. */
void reader_add_member(Reader *reader, ResultCase *self, const json_t *object, const char *key,
                       const char *unit, double scale);
/* Adds the main time, and its noise if `deviation_ns` is positive. */
void reader_add_time(Reader *reader, ResultCase *self, double time_ns, double deviation_ns);
/* The same from a median and its quartiles. One pause in thousands of samples swamps their deviation, and
 * leaves these where they were. */
void reader_add_median(Reader *reader, ResultCase *self, double median_ns, double interquartile_ns);
/* Keeps a sample of the main time if it is finite. */
void reader_add_sample(ResultCase *self, double sample_ns);
/* Keeps an array's numbers, times `scale`, as samples. */
void reader_add_samples(ResultCase *self, const json_t *array, double scale);
/* NaN for fewer than two samples. */
double reader_sample_deviation(const ResultCase *self);
/* Adds the samples' median as the main time. */
void reader_add_time_from_samples(Reader *reader, ResultCase *self);

/* Copies member `from` to `facts` as `to`, if it is there. */
void reader_copy_fact(json_t *facts, const char *to, const json_t *object, const char *from);
/* The same for several, under their own names, which end with NULL. */
void reader_copy_facts(json_t *facts, const json_t *object, const char *const *keys);
/* The name of a program, without its folder. */
const char *reader_program_name(Reader *reader, const char *path);
/* ISO 8601, in UTC unless it says otherwise. */
bool reader_parse_time(const char *text, int64_t *time);
/* Makes a time that is not positive null, with the reason. */
void reader_check_time(Figure *figure);

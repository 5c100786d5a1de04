#include "schema/formats/reader.h"

#include <math.h>

#include "schema/formats/decode.h"
#include "schema/util/robust.h"

static void free_case(void *data)
{
    ResultCase *self = data;
    case_free(self->id);
    g_array_unref(self->figures);
    g_clear_pointer(&self->samples_ns, g_array_unref);
    g_free(self);
}

static void free_run(void *data)
{
    ResultRun *run = data;
    json_decref(run->environment);
    g_ptr_array_unref(run->cases);
    g_free(run);
}

Reader reader_begin(const char *path, GString *text, const FormatOptions *options)
{
    ResultFile *file = g_new(ResultFile, 1);
    *file =
        (ResultFile){ .runs = g_ptr_array_new_with_free_func(free_run), .strings = g_string_chunk_new(1024) };
    return (Reader){ .path = path,
                     .text = text,
                     .options = options ? *options : (FormatOptions){ 0 },
                     .file = file,
                     .names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref) };
}

void reader_clear(Reader *reader)
{
    g_hash_table_unref(reader->names);
    result_file_free(reader->file);
}

const char *reader_keep(Reader *reader, const char *text)
{
    return text && *text ? g_string_chunk_insert_const(reader->file->strings, text) : NULL;
}

void reader_at(Reader *reader, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_vsnprintf(reader->place, sizeof reader->place, format, args);
    va_end(args);
}

bool reader_expected(const Reader *reader, const json_t *object, const char *key, const char *expected,
                     GError **error)
{
    g_autofree char *found = decode_describe(json_is_object(object) ? json_object_get(object, key) : object);
    g_autofree char *place = g_utf8_make_valid(reader->place, -1);
    if (!json_is_object(object))
        return fail(error, ERROR_INPUT, "%s: %s: expected an object with \"%s\", found %s", reader->path,
                    place, key, found);
    return fail(error, ERROR_INPUT, "%s: %s%s\"%s\" should be %s, found %s", reader->path, place,
                *place ? ": " : "", key, expected, found);
}

const char *reader_text(const Reader *reader, const json_t *object, const char *key, GError **error)
{
    const char *text = json_get_text(object, key);
    if (text && *text)
        return text;
    reader_expected(reader, object, key, "text", error);
    return NULL;
}

const json_t *reader_object(const Reader *reader, const json_t *object, const char *key, GError **error)
{
    const json_t *member = json_object_get(object, key);
    if (json_is_object(member))
        return member;
    reader_expected(reader, object, key, "an object", error);
    return NULL;
}

bool reader_number(const Reader *reader, const json_t *object, const char *key, double *value, GError **error)
{
    const json_t *member = json_object_get(object, key);
    *value = decode_number(member);
    return decode_is_number(member) || json_is_null(member) ||
           reader_expected(reader, object, key, "a number", error);
}

bool reader_each(Reader *reader, ResultRun *run, const json_t *root, const char *key, ReadItem *read,
                 GError **error)
{
    const json_t *items = json_object_get(root, key);
    for (size_t i = 0; i < json_array_size(items); i++) {
        reader_at(reader, "%s[%zu]", key, i);
        if (!read(reader, run, json_array_get(items, i), error))
            return false;
    }
    return true;
}

ResultRun *reader_add_run(Reader *reader, guint job)
{
    ResultRun *run = g_new(ResultRun, 1);
    *run = (ResultRun){ .job = job,
                        .environment = json_object(),
                        .cases = g_ptr_array_new_with_free_func(free_case) };
    g_ptr_array_add(reader->file->runs, run);
    g_hash_table_insert(reader->names, run, g_hash_table_new(g_str_hash, g_str_equal));
    return run;
}

ResultCase *reader_add_case(Reader *reader, ResultRun *run, Case *id)
{
    GHashTable *names = g_hash_table_lookup(reader->names, run);
    void *taken, *count;
    if (g_hash_table_lookup_extended(names, id->name, &taken, &count)) {
        guint number = GPOINTER_TO_UINT(count);
        do {
            number++;
            g_free(id->name);
            id->name = g_strdup_printf("%s#%u", (char *)taken, number);
        } while (g_hash_table_contains(names, id->name));
        g_hash_table_insert(names, taken, GUINT_TO_POINTER(number));
    }
    g_hash_table_insert(names, id->name, GUINT_TO_POINTER(1));
    ResultCase *self = g_new(ResultCase, 1);
    *self = (ResultCase){ .id = id,
                          .parity = PARITY_UNCHECKED,
                          .figures = g_array_new(false, false, sizeof(Figure)) };
    g_ptr_array_add(run->cases, self);
    reader->cases++;
    reader->name_bytes += strlen(id->name);
    return self;
}

bool reader_check_size(const Reader *reader, double cases_to_come, GError **error)
{
    enum { MAX_CASES = 250000, MAX_NAME_BYTES = 64 << 20 };
    return ((double)reader->cases + cases_to_come <= MAX_CASES && reader->name_bytes <= MAX_NAME_BYTES) ||
           fail(error, ERROR_INPUT,
                "%s: the file is past the limit of 250,000 cases, or of 64 MiB for their names",
                reader->path);
}

Case *reader_named_case(const char *name, const char *separators)
{
    Case *id = case_new(name);
    size_t length = strcspn(name, separators);
    if (length)
        id->benchmark[length] = '\0';
    return id;
}

void reader_add_axis(Case *id, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    g_autofree char *number = json_is_number(value) ? json_to_line(value) : NULL;
    if (number || json_is_string(value))
        case_add_value(id, key, number ? number : json_string_value(value), json_is_integer(value));
}

void reader_set_outcome(Reader *reader, ResultCase *self, Parity parity, const char *detail)
{
    self->parity = parity;
    self->detail = reader_keep(reader, detail);
}

Figure *reader_add_figure(Reader *reader, ResultCase *self, const char *metric, const char *unit,
                          double value)
{
    const Figure *existing = result_case_figure(self, metric);
    if (existing)
        return (Figure *)existing;
    Figure figure = { g_string_chunk_insert_const(reader->file->strings, metric),
                      g_string_chunk_insert_const(reader->file->strings, unit), BETTER_UNKNOWN, value, NULL };
    if (g_str_has_suffix(unit, "/s"))
        figure.better = BETTER_HIGHER;
    else if (streq(unit, "ns") || streq(unit, "bytes"))
        figure.better = BETTER_LOWER;
    if (!isfinite(value)) {
        figure.why = isnan(value) ? "the file gives NaN, or no number" : "the file gives an infinity";
        figure.value = NAN;
    }
    g_array_append_val(self->figures, figure);
    return &g_array_index(self->figures, Figure, self->figures->len - 1);
}

void reader_add_member(Reader *reader, ResultCase *self, const json_t *object, const char *key,
                       const char *unit, double scale)
{
    const json_t *member = json_object_get(object, key);
    if (decode_is_number(member))
        reader_add_figure(reader, self, key, unit, decode_number(member) * scale);
}

void reader_check_time(Figure *figure)
{
    if (figure->value <= 0) {
        figure->why = figure->value < 0 ? "the file gives a negative time" : "the file gives a time of zero";
        figure->value = NAN;
    }
}

void reader_add_time(Reader *reader, ResultCase *self, double time_ns, double deviation_ns)
{
    Figure *figure = reader_add_figure(reader, self, MAIN_METRIC, "ns", time_ns);
    reader_check_time(figure);
    if (!figure->why && deviation_ns > 0)
        reader_add_figure(reader, self, NOISE_METRIC, "fraction", deviation_ns / time_ns);
}

void reader_add_median(Reader *reader, ResultCase *self, double median_ns, double interquartile_ns)
{
    const double quartiles_in_deviations = 1.349;
    reader_add_time(reader, self, median_ns, interquartile_ns / quartiles_in_deviations);
}

void reader_add_sample(ResultCase *self, double sample_ns)
{
    if (!isfinite(sample_ns))
        return;
    if (!self->samples_ns)
        self->samples_ns = g_array_new(false, false, sizeof(double));
    g_array_append_val(self->samples_ns, sample_ns);
}

void reader_add_samples(ResultCase *self, const json_t *array, double scale)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        reader_add_sample(self, decode_number(json_array_get(array, i)) * scale);
}

double reader_sample_deviation(const ResultCase *self)
{
    size_t count = self->samples_ns ? self->samples_ns->len : 0;
    const double *samples = count ? &g_array_index(self->samples_ns, double, 0) : NULL;
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        mean += samples[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(samples[i] - mean, 2);
    return count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
}

void reader_add_time_from_samples(Reader *reader, ResultCase *self)
{
    const GArray *samples = self->samples_ns;
    reader_add_time(reader, self,
                    samples ? robust_median(&g_array_index(samples, double, 0), samples->len) : NAN,
                    reader_sample_deviation(self));
}

void reader_copy_fact(json_t *facts, const char *to, const json_t *object, const char *from)
{
    json_t *value = json_object_get(object, from);
    if (value && !json_is_null(value))
        json_object_set(facts, to, value);
}

void reader_copy_facts(json_t *facts, const json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        reader_copy_fact(facts, *keys, object, *keys);
}

const char *reader_program_name(Reader *reader, const char *path)
{
    const char *name = path;
    for (const char *at = path; at && *at; at++)
        if (*at == '/' || *at == '\\')
            name = at + 1;
    return reader_keep(reader, name);
}

bool reader_parse_time(const char *text, int64_t *time)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) moment = text ? g_date_time_new_from_iso8601(text, utc) : NULL;
    /* An offset can carry a time out of the years that GLib can print. */
    g_autoptr(GDateTime) in_utc = moment ? g_date_time_to_utc(moment) : NULL;
    if (in_utc)
        *time = g_date_time_to_unix(in_utc);
    return in_utc != NULL;
}

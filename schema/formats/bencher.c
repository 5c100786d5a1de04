/* The Bencher Metric Format. It states no units, so only those of Bencher's own measures are known. */
#include <math.h>

#include "schema/formats/decode.h"
#include "schema/formats/reader.h"

static bool recognise(const json_t *root)
{
    const char *name, *measure;
    json_t *measures, *metric;
    json_object_foreach((json_t *)root, name, measures)
        json_object_foreach(measures, measure, metric)
            if (json_object_get(metric, "value"))
                return true;
    return false;
}

static const char *measure_unit(const char *measure)
{
    if (streq(measure, "latency") || g_str_has_suffix(measure, "_ns"))
        return "ns";
    if (streq(measure, "file-size") || g_str_has_suffix(measure, "_bytes"))
        return "bytes";
    return streq(measure, "throughput") ? "items/s" : "";
}

static bool read_measure(Reader *reader, ResultCase *self, const char *measure, const json_t *metric,
                         GError **error)
{
    static const char *const bounds[] = { "lower_value", "upper_value" };
    double value, scale = streq(measure, "build-time") ? 1e9 : 1;
    const char *unit = scale > 1 ? "ns" : measure_unit(measure);
    if (!reader_number(reader, metric, "value", &value, error))
        return false;
    if (streq(measure, "latency") || streq(measure, MAIN_METRIC))
        reader_add_time(reader, self, value, NAN);
    else
        reader_add_figure(reader, self, measure, unit, value * scale);
    /* Bounds have no fixed meaning, so they are figures like any other, and no measure of noise. */
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        g_autofree char *name = g_strjoin("/", measure, bounds[i], NULL);
        if (json_is_number(json_object_get(metric, bounds[i])))
            reader_add_figure(reader, self, name, unit, json_get_number(metric, bounds[i]) * scale);
    }
    return true;
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    if (!decode_check_keys(reader->path, reader->text->str, reader->text->len, error))
        return false;
    ResultRun *run = reader_add_run(reader, 0);
    const char *name, *measure;
    json_t *measures, *metric;
    json_object_foreach(root, name, measures) {
        reader_at(reader, "%s", "");
        if (!json_is_object(measures) || !*name)
            return reader_expected(reader, root, name, "a named object of measures", error);
        ResultCase *self = reader_add_case(reader, run, reader_named_case(name, "["));
        json_object_foreach(measures, measure, metric) {
            reader_at(reader, "%s.%s", name, measure);
            if (!read_measure(reader, self, measure, metric, error))
                return false;
        }
    }
    return true;
}

const ResultFormat bencher_format = { .name = "bencher", .recognise = recognise, .read = read_file };

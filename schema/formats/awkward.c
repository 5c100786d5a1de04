#include "schema/formats/awkward.h"

/* A plain `failed` is an exception, but in a list of parity checks. */
static const struct {
    const char *word;
    Parity parity;
} statuses[] = {
    { "passed", PARITY_PASSED },           { "measured", PARITY_UNCHECKED },
    { "partial", PARITY_UNCHECKED },       { "parity-failed", PARITY_FAILED },
    { "parity_failed", PARITY_FAILED },    { "failed", PARITY_ERROR },
    { "absent", PARITY_MISSING },          { "missing", PARITY_MISSING },
    { "unavailable", PARITY_MISSING },     { "missing_case", PARITY_SKIPPED },
    { "missing_fixture", PARITY_SKIPPED },
};

static const char *find_reason(const json_t *entry)
{
    const char *reasons[] = {
        json_get_text(entry, "error"),
        json_get_text(json_object_get(entry, "error"), "message"),
        json_get_text(entry, "failure"),
        json_get_text(entry, "reason"),
        json_get_text(json_object_get(entry, "timing"), "detail"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (reasons[i])
            return reasons[i];
    return json_get_text(entry, "status");
}

bool awkward_read_status(Reader *reader, ResultCase *self, const json_t *entry, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        if (!streq(json_get_text(entry, "status"), statuses[i].word))
            continue;
        self->parity = statuses[i].parity;
        if (!awkward_is_timed(self))
            reader_set_outcome(reader, self, self->parity, find_reason(entry));
        return true;
    }
    return reader_expected(reader, entry, "status", "a word such as passed, measured or failed", error);
}

bool awkward_is_timed(const ResultCase *self)
{
    return self->parity == PARITY_PASSED || self->parity == PARITY_UNCHECKED;
}

bool awkward_read_times(Reader *reader, ResultCase *self, const json_t *entry, GError **error)
{
    const json_t *median = json_object_get(entry, "median"), *samples = json_object_get(entry, "samples");
    const char *key = json_object_get(median, "completion_us") ? "completion_us" : "total_us";
    double time_us;
    if (!reader_number(reader, median, key, &time_us, error))
        return false;
    for (size_t i = 0; i < json_array_size(samples); i++)
        reader_add_sample(self, json_get_number(json_array_get(samples, i), key) * 1e3);
    reader_add_time(reader, self, time_us * 1e3, reader_sample_deviation(self));
    if (json_object_get(median, "host_us"))
        reader_add_figure(reader, self, "host_ns", "ns", json_get_number(median, "host_us") * 1e3);
    if (json_object_get(median, "stream_us"))
        reader_add_figure(reader, self, "stream_ns", "ns", json_get_number(median, "stream_us") * 1e3);
    return true;
}

#include "schema/formats/ginkgo.h"

#include <math.h>

#include "schema/formats/decode.h"
#include "schema/formats/reader.h"

const GinkgoSection ginkgo_sections[] = {
    { "spmv", "spmv", "format" },
    { "conversions", "conversion", "operation" },
    { "conversion", "conversion", "operation" },
    { "blas", "blas", "operation" },
    { "sparse_blas", "sparse_blas", "operation" },
    { "solver", "solver", "solver" },
    { "preconditioner", "preconditioner", "preconditioner" },
    { "results", "results", "variant" }, /* what `matrixctl export` makes of other jobs */
    { 0 },
};

static const double suspect_relative_error = 1e-6;

static bool recognise(const json_t *root)
{
    const json_t *first = json_array_get(root, 0);
    for (const GinkgoSection *section = ginkgo_sections; section->key; section++)
        if (json_is_object(json_object_get(first, section->key)))
            return true;
    return json_object_get(first, "stencil") || json_is_object(json_object_get(first, "problem")) ||
           (json_object_get(first, "filename") && json_object_size(first) == 1);
}

static char *matrix_name(const char *group, const char *name, const char *file)
{
    if (name)
        return group ? g_strjoin("/", group, name, NULL) : g_strdup(name);
    /* The rest of a file's path differs from one machine to the next. */
    char *base = g_path_get_basename(file);
    if (g_str_has_suffix(base, ".mtx"))
        *strrchr(base, '.') = '\0';
    return base;
}

Case *ginkgo_case(const json_t *problem, const char *benchmark, const char *axis, const char *operation)
{
    static const char *const sizes[] = { "stencil", "size", "comm_pattern", "n", "m", "k", "r" };
    const json_t *about = json_object_get(problem, "problem");
    const char *name = json_get_text(about, "name"), *group = json_get_text(about, "group");
    const char *file = json_get_text_or(problem, "filename", "");
    Case *id = case_new(benchmark);
    if (name || *file) {
        g_autofree char *matrix = matrix_name(group, name, file);
        case_add_value(id, "matrix", matrix, false);
    } else {
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
            reader_add_axis(id, problem, sizes[i]);
    }
    if (operation)
        case_add_value(id, axis, operation, false);
    return id;
}

json_t *ginkgo_timed_part(json_t *record)
{
    return json_is_object(json_object_get(record, "apply")) ? json_object_get(record, "apply") : record;
}

/* Ginkgo began to count repetitions a few months after it changed to seconds. Files from between are told
 * by a time that no operation takes in nanoseconds. */
double ginkgo_infer_unit_ns(const json_t *root)
{
    const double fewest_ns = 10;
    const char *operation;
    json_t *record;
    for (size_t i = 0; i < json_array_size(root); i++)
        for (const GinkgoSection *section = ginkgo_sections; section->key; section++)
            json_object_foreach(json_object_get(json_array_get(root, i), section->key), operation, record) {
                const json_t *timed = ginkgo_timed_part(record);
                double time = json_get_number(timed, "time");
                if (json_get_bool(record, "completed") &&
                    (json_object_get(record, "repetitions") || json_object_get(timed, "repetitions") ||
                     (time > 0 && time < fewest_ns)))
                    return 1e9;
            }
    return 1;
}

static void add_figures(Reader *reader, ResultCase *self, json_t *record, double unit_ns)
{
    static const char *const errors[] = { "max_relative_norm2", "residual_norm" };
    const json_t *generate = json_object_get(record, "generate");
    if (json_object_get(generate, "time"))
        reader_add_figure(reader, self, "generate_ns", "ns", json_get_number(generate, "time") * unit_ns);
    /* Old files hold a number of elements here, so it has no unit. */
    reader_add_member(reader, self, record, "storage", unit_ns > 1 ? "bytes" : "", 1);
    reader_add_member(reader, self, record, "flops", "flop/s", 1);
    reader_add_member(reader, self, record, "bandwidth", "bytes/s", 1);
    reader_add_member(reader, self, ginkgo_timed_part(record), "iterations", "count", 1);
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++) {
        const json_t *value = json_object_get(record, errors[i]);
        if (decode_is_number(value))
            reader_add_figure(reader, self, errors[i], "", decode_number(value))->better = BETTER_LOWER;
    }
    const Figure *norm = result_case_figure(self, errors[0]);
    if (norm && !(norm->value <= suspect_relative_error)) {
        g_autofree char *detail = g_strdup_printf("completed with a relative error of %.3g", norm->value);
        self->detail = reader_keep(reader, detail);
    }
}

static bool read_record(Reader *reader, ResultCase *self, json_t *record, double unit_ns, GError **error)
{
    const json_t *correct = json_object_get(record, "correct");
    double time;
    if (!json_is_boolean(json_object_get(record, "completed")))
        return reader_expected(reader, record, "completed", "true or false", error);
    if (!json_get_bool(record, "completed")) {
        reader_set_outcome(reader, self, PARITY_ERROR, json_get_text_or(record, "error", "did not complete"));
        return true;
    }
    if (json_is_false(correct)) {
        reader_set_outcome(reader, self, PARITY_FAILED, "Ginkgo found the result incorrect");
        return true;
    }
    if (!reader_number(reader, ginkgo_timed_part(record), "time", &time, error))
        return false;
    self->parity = json_is_true(correct) ? PARITY_PASSED : PARITY_UNCHECKED;
    reader_add_time(reader, self, time * unit_ns, NAN);
    add_figures(reader, self, record, unit_ns);
    return true;
}

static bool read_problem(Reader *reader, ResultRun *run, const json_t *problem, size_t index, double unit_ns,
                         GError **error)
{
    reader_at(reader, "[%zu]", index);
    if (!json_is_object(problem))
        return reader_expected(reader, problem, "problem", "", error);
    for (const GinkgoSection *section = ginkgo_sections; section->key; section++) {
        json_t *records = json_object_get(problem, section->key), *record;
        const char *operation;
        if (records && !json_is_object(records) && !json_is_null(records)) {
            reader_at(reader, "[%zu]", index);
            return reader_expected(reader, problem, section->key, "an object", error);
        }
        json_object_foreach(records, operation, record) {
            reader_at(reader, "[%zu].%s.%s", index, section->key, operation);
            Case *id = ginkgo_case(problem, section->benchmark, section->axis, operation);
            if (!read_record(reader, reader_add_case(reader, run, id), record, unit_ns, error))
                return false;
        }
    }
    if (json_get_text(problem, "error"))
        reader_set_outcome(reader, reader_add_case(reader, run, ginkgo_case(problem, "problem", NULL, NULL)),
                           PARITY_ERROR, json_get_text(problem, "error"));
    return true;
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    ResultRun *run = reader_add_run(reader, 0);
    double unit_ns =
        reader->options.ginkgo_unit_ns ? reader->options.ginkgo_unit_ns : ginkgo_infer_unit_ns(root);
    for (size_t i = 0; i < json_array_size(root); i++)
        if (!read_problem(reader, run, json_array_get(root, i), i, unit_ns, error))
            return false;
    return true;
}

const ResultFormat ginkgo_format = {
    .name = "ginkgo", .recognise = recognise, .read = read_file, .is_kept_whole = true
};

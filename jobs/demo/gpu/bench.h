/* The workload for every variant of gpu.yaml and cub.yaml. The file that includes it has defined:
 *
 *   void upload(void *to, const void *from, size_t size);
 *
 *   class Composer, constructed from the stream, with
 *       compose(out, outer, rows, inner, inner_rows), as in ../compose.h but for any index types, and
 *       int64_t first_bad(), which gives the latest call's first index that is out of range, or -1. */
#pragma once

#include <matrix/workload.h>

#include <random>
#include <string>
#include <type_traits>
#include <vector>

template <typename T> static T *input(mx_case *mx, const char *name, const std::vector<T> &values)
{
    mx_type type = sizeof(T) == 8 ? MX_INT64 : std::is_signed_v<T> ? MX_INT32 : MX_UINT32;
    T *buffer = mx_device_buffer(mx, name, type, values.size(), MX_IN);
    upload(buffer, values.data(), values.size() * sizeof(T));
    return buffer;
}

template <typename Outer, typename Inner> static void measure(mx_case *mx)
{
    const int64_t rows = mx_axis_int(mx, "rows"), inner_rows = 1024;
    std::mt19937_64 random(mx_seed(mx));
    std::vector<Outer> outer(rows);
    std::vector<Inner> inner(inner_rows);
    for (Inner &value : inner)
        value = random() % 1000000;
    for (Outer &value : outer)
        value = std::is_signed_v<Outer> && random() % 8 == 0 ? Outer(-1) : Outer(random() % inner_rows);
    /* Two bad indexes, so that reporting any but the first is caught. */
    if (std::string(mx_axis_str(mx, "input")) == "out_of_range") {
        outer[rows - 1] = inner_rows + 1;
        outer[rows / 2] = inner_rows;
    }

    const Outer *outer_buffer = input(mx, "outer", outer);
    const Inner *inner_buffer = input(mx, "inner", inner);
    int64_t *out = mx_device_buffer(mx, "out", MX_INT64, rows, MX_OUT);
    Composer composer(mx_stream(mx).address);
    while (mx_next(mx))
        composer.compose(out, outer_buffer, rows, inner_buffer, inner_rows);
    if (int64_t bad = composer.first_bad(); bad >= 0)
        mx_error(mx, "index out of range", bad, outer[bad]);
}

/* Calls `then` with a value of the type that an axis names. */
template <typename Then> static void with_type(mx_case *mx, const char *axis, Then then)
{
    std::string name = mx_axis_str(mx, axis);
    if (name == "int32")
        then(int32_t());
    else if (name == "uint32")
        then(uint32_t());
    else if (name == "int64")
        then(int64_t());
    else
        mx_skip(mx, "the index types are int32, uint32 and int64");
}

MX_BENCH(compose)
{
    measure<int64_t, int64_t>(mx);
}

MX_BENCH(compose_typed)
{
    with_type(mx, "outer", [&](auto outer) {
        with_type(mx, "inner", [&](auto inner) { measure<decltype(outer), decltype(inner)>(mx); });
    });
}

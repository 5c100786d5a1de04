/* matrixd's declarations against NVIDIA's headers, and its decoder against the real libcupti, whose record
 * iterator and names work without a GPU. */
#include <cupti.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include "daemon/gpu/nvidia/decode.h"
#include "daemon/gpu/nvidia/driver_abi.h"
#include "daemon/gpu/nvidia/nvtx_abi.h"
#include "daemon/gpu/tally.h"
#include "daemon/runner/passes/kernels/blame.h"
#include "tests/fakes/records.h"
#include "tests/unit/unit.h"

#define SAME(ours, theirs) assert_int_equal(ours, theirs)
#define AT(Ours, our_member, Theirs, their_member)                                                           \
    do {                                                                                                     \
        SAME(offsetof(Ours, our_member), offsetof(Theirs, their_member));                                    \
        SAME(sizeof((Ours *)0)->our_member, sizeof((Theirs *)0)->their_member);                              \
    } while (0)
#define ADD(buffer, Type, ...)                                                                               \
    g_byte_array_append(buffer, (const guint8 *)&(Type){ __VA_ARGS__ }, sizeof(Type))

static Cupti cupti;

static int load_cupti(void **state)
{
    g_autofree char *major = g_strdup_printf("libcupti.so.%d", CUDA_VERSION / 1000);
    const char *folders[] = { TOOLKIT "/lib64", TOOLKIT "/extras/CUPTI/lib64", TOOLKIT "/lib", "" };
    void *library = NULL;
    for (size_t i = 0; !library && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(folders[i], major, NULL);
        library = dlopen(path, RTLD_NOW);
    }
    return !library || decode_bind(&cupti, library);
}

static void test_constants_are_those_of_the_headers(void **state)
{
    /* clang-format off */
    const int pairs[][2] = {
        { ACTIVITY_COPY, CUPTI_ACTIVITY_KIND_MEMCPY }, { ACTIVITY_MEMSET, CUPTI_ACTIVITY_KIND_MEMSET },
        { ACTIVITY_DRIVER, CUPTI_ACTIVITY_KIND_DRIVER }, { ACTIVITY_RUNTIME, CUPTI_ACTIVITY_KIND_RUNTIME },
        { ACTIVITY_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL }, { ACTIVITY_OVERHEAD, CUPTI_ACTIVITY_KIND_OVERHEAD },
        { ACTIVITY_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2 }, { ACTIVITY_MEMORY, CUPTI_ACTIVITY_KIND_MEMORY2 },
        { ACTIVITY_EXTERNAL, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION },
        { ACTIVITY_INTERNAL_LAUNCH, CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API },
        { DRIVER_DEFAULT_STREAM, (int)(intptr_t)CU_STREAM_LEGACY },
        { RESULT_END_OF_BUFFER, CUPTI_ERROR_MAX_LIMIT_REACHED },
        { RESULT_OTHER_SUBSCRIBER, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED },
        { DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API }, { DOMAIN_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API },
        { CALLBACK_DEVICE_RESET, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020 },
        { THREAD_ID_SYSTEM, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM }, { FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED },
        { EXTERNAL_OURS, CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2 },
        { OVERHEAD_COMPILER, CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER },
        { OVERHEAD_MODULE_LOADING, CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING },
        { OVERHEAD_FUNCTION_LOADING, CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING },
        { COPY_H2D, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD }, { COPY_D2H, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH },
        { COPY_H2A, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA }, { COPY_A2H, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH },
        { COPY_D2D, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD }, { COPY_H2H, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH },
        { COPY_PEER, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP },
        { MEMORY_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE }, { MEMORY_DEVICE, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE },
        { MEMORY_MANAGED, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED },
        { MEMORY_ALLOCATE, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION },
        { MEMORY_RELEASE, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE },
        { DRIVER_LEGACY_STREAM, CU_GET_PROC_ADDRESS_LEGACY_STREAM }, { DRIVER_STREAM_BLOCKING, CU_STREAM_DEFAULT },
        { DRIVER_L2_SIZE, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE },
        { EXPORT_CALLBACKS, NVTX_ETID_CALLBACKS }, { MODULE_CORE, NVTX_CB_MODULE_CORE }, { MODULE_DOMAINS, NVTX_CB_MODULE_CORE2 },
        { CORE_START_EX, NVTX_CBID_CORE_RangeStartEx }, { CORE_END, NVTX_CBID_CORE_RangeEnd },
        { CORE_PUSH_EX, NVTX_CBID_CORE_RangePushEx }, { CORE_POP, NVTX_CBID_CORE_RangePop },
        { DOMAINS_START_EX, NVTX_CBID_CORE2_DomainRangeStartEx }, { DOMAINS_POP, NVTX_CBID_CORE2_DomainRangePop },
        { DOMAINS_REGISTER_A, NVTX_CBID_CORE2_DomainRegisterStringA }, { DOMAINS_CREATE_W, NVTX_CBID_CORE2_DomainCreateW },
        { MESSAGE_ASCII, NVTX_MESSAGE_TYPE_ASCII }, { MESSAGE_REGISTERED, NVTX_MESSAGE_TYPE_REGISTERED },
    };
    /* clang-format on */
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            fail_msg("pair %zu: %d is not %d", i, pairs[i][0], pairs[i][1]);
}

/* The newest records are covered by decoding them, below. */
static void test_layouts_fit_the_oldest_records(void **state)
{
    AT(KernelRecord, start, CUpti_ActivityKernel9, start);
    AT(KernelRecord, stream, CUpti_ActivityKernel9, streamId);
    AT(KernelRecord, grid[0], CUpti_ActivityKernel9, gridX);
    AT(KernelRecord, block[0], CUpti_ActivityKernel9, blockX);
    AT(KernelRecord, correlation, CUpti_ActivityKernel9, correlationId);
    AT(KernelRecord, name, CUpti_ActivityKernel9, name);
    AT(CopyRecord, to, CUpti_ActivityMemcpy5, dstKind);
    AT(CopyRecord, bytes, CUpti_ActivityMemcpy5, bytes);
    AT(CopyRecord, runtime_correlation, CUpti_ActivityMemcpy5, runtimeCorrelationId);
    AT(MemoryRecord, correlation, CUpti_ActivityMemory3, correlationId);
    AT(MemoryRecord, time, CUpti_ActivityMemory3, timestamp);
    AT(OverheadRecord, end, CUpti_ActivityOverhead, end);
    AT(RangeAttributes, message_type, nvtxEventAttributes_t, messageType);
    AT(RangeAttributes, message, nvtxEventAttributes_t, message);
    SAME(offsetof(CallbackExports, get_table), offsetof(NvtxExportTableCallbacks, GetModuleFunctionTable));
    SAME(offsetof(CUpti_CallbackData, callbackSite), CUPTI_API_ENTER);
}

/* Takes `buffer`. */
static char *decode(GByteArray *buffer)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    decode_buffer(&cupti, buffer->data, buffer->len, out);
    fclose(out);
    g_byte_array_unref(buffer);
    return text;
}

static void test_every_kind_of_record_is_decoded(void **state)
{
    GByteArray *buffer = g_byte_array_new();
    ADD(buffer, CUpti_ActivityAPI, CUPTI_ACTIVITY_KIND_RUNTIME,
        CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_ptsz_v7000, .start = 1, .end = 2, .threadId = 3,
        .correlationId = 4);
    ADD(buffer, CUpti_ActivityAPI, CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoHAsync_v2,
        .start = 1, .end = 2, .threadId = 3, .correlationId = 5);
    ADD(buffer, CUpti_ActivityAPI, CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, .start = 1, .end = 2, .threadId = 3, .correlationId = 15,
        .returnValue = 1);
    ADD(buffer, NewestKernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .start = 6, .end = 7, .streamId = 8,
        .gridX = 21, .gridY = 22, .gridZ = 23, .blockX = 31, .blockY = 32, .blockZ = 33, .correlationId = 4,
        .name = "two words");
    ADD(buffer, CUpti_ActivityMemcpy6, CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = 2, .srcKind = 3, .dstKind = 1,
        .bytes = 16, .start = 6, .end = 7, .streamId = 8, .correlationId = 5, .runtimeCorrelationId = 9);
    ADD(buffer, CUpti_ActivityMemcpyPtoP4, CUPTI_ACTIVITY_KIND_MEMCPY2, .copyKind = 10, .dstKind = 3,
        .bytes = 32, .start = 6, .end = 7, .streamId = 8, .srcContextId = 99, .correlationId = 10);
    ADD(buffer, CUpti_ActivityMemset4, CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 64, .start = 6, .end = 7,
        .streamId = 8, .correlationId = 11);
    ADD(buffer, CUpti_ActivityMemory4, CUPTI_ACTIVITY_KIND_MEMORY2, .memoryOperationType = 1, .memoryKind = 3,
        .correlationId = 12, .address = 4096, .bytes = 128, .timestamp = 6);
    ADD(buffer, CUpti_ActivityOverhead3, CUPTI_ACTIVITY_KIND_OVERHEAD,
        .overheadKind = CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH);
    ADD(buffer, CUpti_ActivityOverhead3, CUPTI_ACTIVITY_KIND_OVERHEAD,
        CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING, .start = 6, .end = 7);
    ADD(buffer, CUpti_ActivityExternalCorrelation, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
        CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, .correlationId = 13);
    ADD(buffer, CUpti_ActivityExternalCorrelation, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
        CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2, .correlationId = 14);
    assert_text(decode(buffer), "call 4 1 2 3 1 cudaLaunchKernel\n"
                                "call 5 1 2 3 0 cuMemcpyDtoHAsync\n"
                                "call 15 1 2 3 0 cuLaunchKernel\n"
                                "failed 15\n"
                                "kernel 4 6 7 8 21 22 23 31 32 33 two words\n"
                                "copy 5 6 7 8 16 2 1 9 3\n"
                                "copy 10 6 7 8 32 10 3 0 0\n"
                                "memset 11 6 7 8 64\n"
                                "memory 12 6 1 3 128 4096\n"
                                "loading 0 6 7\n"
                                "own 14\n");
}

static void test_an_invalid_record_loses_the_trace(void **state)
{
    GByteArray *buffer = g_byte_array_new();
    ADD(buffer, CUpti_ActivityMemset4, CUPTI_ACTIVITY_KIND_MEMSET, .correlationId = 1);
    ADD(buffer, CUpti_ActivityMemset4, CUPTI_ACTIVITY_KIND_INVALID, .correlationId = 2);
    assert_text(decode(buffer),
                "memset 1 0 0 0 0\nlost CUPTI delivered a record that cannot be read (error 21)\n");
}

static int32_t extent(const json_t *args, const char *shape, size_t axis)
{
    return (int32_t)json_integer_value(json_array_get(json_object_get(args, shape), axis));
}

/* Kineto keeps decoded records, in microseconds. */
static void add_recorded(GByteArray *buffer, const json_t *event)
{
    const json_t *args = json_object_get(event, "args");
    const char *category = json_get_text(event, "cat"), *name = json_get_text(event, "name");
    uint64_t start = (uint64_t)json_get_int(event, "ts") * 1000,
             end = start + (uint64_t)json_get_int(event, "dur") * 1000;
    uint32_t id = (uint32_t)json_get_int(args, "correlation"), lane = (uint32_t)json_get_int(event, "tid");
    uint64_t bytes = (uint64_t)json_get_int(args, "bytes");
    if (streq(category, "cuda_runtime"))
        ADD(buffer, CUpti_ActivityAPI, CUPTI_ACTIVITY_KIND_RUNTIME, (uint32_t)json_get_int(args, "cbid"),
            start, end, .threadId = lane, .correlationId = id);
    if (streq(category, "kernel"))
        ADD(buffer, NewestKernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .start = start, .end = end,
            .streamId = lane, .correlationId = id, .name = name, .gridX = extent(args, "grid", 0),
            .gridY = extent(args, "grid", 1), .gridZ = extent(args, "grid", 2),
            .blockX = extent(args, "block", 0), .blockY = extent(args, "block", 1),
            .blockZ = extent(args, "block", 2));
    if (streq(category, "gpu_memset"))
        ADD(buffer, CUpti_ActivityMemset4, CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes, .start = start,
            .end = end, .streamId = lane, .correlationId = id);
    if (!streq(category, "gpu_memcpy"))
        return;
    bool up = streq(name, "Memcpy HtoD (Pageable -> Device)");
    assert_true(up || streq(name, "Memcpy DtoH (Device -> Pageable)"));
    ADD(buffer, CUpti_ActivityMemcpy6, CUPTI_ACTIVITY_KIND_MEMCPY,
        up ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
        .srcKind = up ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .dstKind = up ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
        .bytes = bytes, .start = start, .end = end, .streamId = lane, .correlationId = id);
}

static Trace *replay(const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/gpu-traces/%s.json.gz", g_getenv("MATRIX_TEST_DATA"), name);
    g_autofree char *text = NULL;
    assert_true(g_spawn_sync(NULL, (char *[]){ "gzip", "-dc", path, NULL }, NULL, G_SPAWN_SEARCH_PATH, NULL,
                             NULL, &text, NULL, NULL, NULL));
    g_autoptr(json_t) recording = json_loads(text, 0, NULL);
    GByteArray *buffer = g_byte_array_new();
    size_t index;
    json_t *event;
    json_array_foreach(json_object_get(recording, "traceEvents"), index, event)
        add_recorded(buffer, event);
    g_autofree char *lines = decode(buffer);
    g_autofree char *file = g_strconcat("start\n", lines, "end\n", NULL);
    Trace *trace = trace_new();
    trace_add(trace, file, true);
    return trace;
}

/* The expected values are sums over the recordings' own events, by name. */
static void test_recordings_from_an_a100_add_up(void **state)
{
    static const char *const metrics[] = { "kernel_launches", "kernel_ns", "sync_calls", "sync_ns",
                                           "query_calls",     "h2d_bytes", "d2h_bytes",  "blocking_copies" };
    static const struct {
        const char *name;
        int64_t calls, values[G_N_ELEMENTS(metrics)];
    } recordings[] = {
        { "alexnet", 361, { 79, 10692000, 21, 1497000, 0, 244403360, 0, 16 } },
        { "event-sync", 12, { 4, 49000, 3, 48000, 1, 0, 1, 1 } },
        { "event-sync-multi-stream", 39, { 3, 369000, 1, 20000, 3, 0, 0, 0 } },
    };
    if (!g_getenv("MATRIX_TEST_DATA"))
        skip();
    for (size_t i = 0; i < G_N_ELEMENTS(recordings); i++) {
        g_autoptr(Trace) trace = replay(recordings[i].name);
        Tally found = tally_metrics(trace);
        g_autoptr(TracedNames) names = tally_names(trace);
        for (size_t metric = 0; metric < G_N_ELEMENTS(metrics); metric++)
            SAME(found.values[metric_find(metrics[metric]) - metric_table], recordings[i].values[metric]);
        int64_t calls = 0;
        EACH(const TracedName, call, names->calls)
            calls += g_str_has_prefix(call->name, "cuda") ? call->count : 0;
        SAME(calls, recordings[i].calls);
    }
}

/* What is done to a recording. Its rounds are made up: each of its times gets noise of 2%. */
typedef struct {
    const char *kernel; /* a part of the name of one that is slower; or NULL */
    double factor;
    double late_ns; /* added to the gap ahead of the last work */
} Plant;

static GPtrArray *make_rounds(const Trace *recording, Plant plant, GRand *random)
{
    GPtrArray *rounds = g_ptr_array_new_with_free_func(kernel_round_free);
    while (rounds->len < 6) {
        g_autoptr(Trace) trace = trace_new();
        uint64_t recorded_ns = 0, now_ns = 0;
        Event *last = NULL;
        EACH(const Event, event, recording->events) {
            if (!event_is_work(event))
                continue;
            double noise =
                1 + 0.02 * sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
            double factor = plant.kernel && strstr(event->name, plant.kernel) ? plant.factor : 1;
            uint64_t gap_ns =
                last && event->start_ns > recorded_ns ? MIN(event->start_ns - recorded_ns, 10000) : 0;
            last = g_memdup2(event, sizeof *event);
            last->start_ns = now_ns + (uint64_t)((double)gap_ns * noise);
            last->end_ns =
                last->start_ns + (uint64_t)((double)(event->end_ns - event->start_ns) * noise * factor);
            now_ns = last->end_ns;
            recorded_ns = event->end_ns;
            g_ptr_array_add(trace->events, last);
        }
        g_assert(last);
        last->start_ns += (uint64_t)plant.late_ns;
        last->end_ns += (uint64_t)plant.late_ns;
        g_ptr_array_add(rounds, kernel_round_new());
        kernel_round_add(rounds->pdata[rounds->len - 1], trace, 1);
    }
    return rounds;
}

static GPtrArray *blame_plant(const Trace *recording, Plant plant, GRand *random)
{
    g_autoptr(GPtrArray) baseline = make_rounds(recording, (Plant){ 0 }, random);
    g_autoptr(GPtrArray) own = make_rounds(recording, plant, random);
    GPtrArray *causes = records_new(cause_type());
    blame_kernels(baseline, own, &(BlameRule){ .threshold = 0.02, .with_idle = true }, causes);
    return causes;
}

static void test_a_slower_kernel_of_a_recording_is_blamed(void **state)
{
    if (!g_getenv("MATRIX_TEST_DATA"))
        skip();
    g_autoptr(Trace) recording = replay("alexnet");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int named = 0, covered = 0;
    for (int trial = 0; trial < 200; trial++) {
        g_autoptr(GPtrArray) causes =
            blame_plant(recording, (Plant){ "ampere_sgemm_32x32_sliced1x4_tn", 1.5, 0 }, random);
        const Cause *cause = causes->len ? causes->pdata[0] : NULL;
        if (!cause || !streq(cause->name, "ampere_sgemm_32x32_sliced1x4_tn"))
            continue;
        named++;
        covered += cause->low_ns <= 1310500 && 1310500 <= cause->high_ns;
        SAME(cause->calls->value, 6);
        g_autoptr(json_t) shapes =
            json_pack("[oo]", shape_pair_to_json(cause->grid), shape_pair_to_json(cause->block));
        assert_text(
            json_to_line(shapes),
            "[{\"baseline\":[32,4,6],\"value\":[32,4,6]},{\"baseline\":[128,1,1],\"value\":[128,1,1]}]");
    }
    print_message("named first in %d of 200, and within its interval in %d\n", named, covered);
    assert_in_range(named, 190, 200);
    assert_in_range(covered, 182, 200);
}

static void test_a_recording_is_seldom_blamed_for_noise(void **state)
{
    if (!g_getenv("MATRIX_TEST_DATA"))
        skip();
    g_autoptr(Trace) recording = replay("alexnet");
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int blamed = 0;
    for (int trial = 0; trial < 1000; trial++) {
        g_autoptr(GPtrArray) causes = blame_plant(recording, (Plant){ 0 }, random);
        blamed += causes->len > 0;
    }
    print_message("blamed in %d of 1000\n", blamed);
    assert_in_range(blamed, 0, 10);
}

static void test_a_late_launch_in_a_recording_is_an_idle_gap(void **state)
{
    if (!g_getenv("MATRIX_TEST_DATA"))
        skip();
    g_autoptr(Trace) recording = replay("event-sync");
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GPtrArray) causes = blame_plant(recording, (Plant){ .late_ns = 50000 }, random);
    SAME(causes->len, 1);
    assert_string_equal(((Cause *)causes->pdata[0])->name, BLAME_IDLE);
    assert_near(((Cause *)causes->pdata[0])->delta_ns, 50000, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_constants_are_those_of_the_headers),
        cmocka_unit_test(test_layouts_fit_the_oldest_records),
        cmocka_unit_test(test_every_kind_of_record_is_decoded),
        cmocka_unit_test(test_an_invalid_record_loses_the_trace),
        cmocka_unit_test(test_recordings_from_an_a100_add_up),
        cmocka_unit_test(test_a_slower_kernel_of_a_recording_is_blamed),
        cmocka_unit_test(test_a_recording_is_seldom_blamed_for_noise),
        cmocka_unit_test(test_a_late_launch_in_a_recording_is_an_idle_gap),
    };
    return cmocka_run_group_tests_name("cupti", tests, load_cupti, NULL);
}

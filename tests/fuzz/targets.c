#include "tests/fuzz/targets.h"

#include <sys/socket.h>

#include "client/exchange/parts.h"
#include "client/lib/decode.h"
#include "daemon/gpu/code/cubin.h"
#include "daemon/gpu/code/image.h"
#include "daemon/gpu/code/ptx.h"
#include "daemon/gpu/code/sass.h"
#include "daemon/gpu/code/symbols.h"
#include "daemon/store/ingest.h"
#include "daemon/store/jobs.h"
#include "schema/formats/nvbench.h"
#include "schema/journal.h"
#include "schema/protocol.h"
#include "schema/spec/cron.h"
#include "schema/submission.h"
#include "schema/util/forge.h"
#include "schema/util/fs.h"
#include "tests/fuzz/archive.h"
#include "tests/report.h"

static bool feed_spec(const GString *input, GError **error)
{
    g_autoptr(json_t) sent = json_pack("{so}", "spec", json_text(input->str));
    g_autoptr(Submission) submission = submission_from_json(sent, NULL);
    g_autoptr(Spec) spec = spec_load(submission, error);
    g_autoptr(json_t) description = spec ? spec_describe(spec) : NULL;
    g_autoptr(GPtrArray) members = spec ? spec_sweep_members(spec) : NULL;
    g_assert(!spec || (description && members->len));
    return spec != NULL;
}

static bool feed_cron(const GString *input, GError **error)
{
    const int64_t night_of_a_gap = 1806195000;
    g_autofree char *valid = g_utf8_make_valid(input->str, -1);
    g_autoptr(Cron) cron = cron_parse(valid, "Europe/Zurich", error);
    g_assert(!cron || cron_next(cron, night_of_a_gap) > night_of_a_gap);
    return cron != NULL;
}

static bool feed_remote(const GString *input, GError **error)
{
    g_autofree char *forge = forge_from_remote(input->str);
    g_assert(!forge || g_regex_match_simple("^https?://[\\w./:-]+\\z", forge, G_REGEX_RAW, 0));
    return forge || fail(error, ERROR_INPUT, "it has no forge");
}

static bool feed_formats(const GString *input, GError **error)
{
    g_autoptr(ResultFile) file =
        fs_write("results", input->str, input->len, error) ? formats_read("results", NULL, error) : NULL;
    g_autoptr(GPtrArray) parts = file ? parts_make(file, &(Origin){ .document = "" }) : NULL;
    for (guint i = 0; parts && i < parts->len; i++) {
        g_autoptr(json_t) part = json_loads(parts->pdata[i], 0, NULL);
        g_assert(json_is_object(json_object_get(part, "job")));
    }
    return file != NULL;
}

static bool feed_nvbench_list(const GString *input, GError **error)
{
    g_autoptr(json_t) benchmarks = nvbench_expand_list(input->str);
    json_t *benchmark, *state;
    size_t index, position;
    json_array_foreach(benchmarks, index, benchmark)
        json_array_foreach(json_object_get(benchmark, "states"), position, state)
            case_free(nvbench_state_case("b", state));
    return benchmarks || fail(error, ERROR_INPUT, "it has no list");
}

static bool place(int64_t id, void *data, GError **error)
{
    return true;
}

static bool feed_journal(const GString *input, GError **error)
{
    g_autoptr(json_t) sent = json_pack("{ss}", "spec", "{name: n, check: c, variants: {a: {}, b: {}}}");
    g_autoptr(Submission) submission = submission_from_json(sent, NULL);
    g_autoptr(Spec) spec = spec_load(submission, NULL);
    g_autoptr(Store) store = store_open(":memory:", NULL);
    int64_t job = jobs_add(store, &(NewJob){ .spec = spec, .submission = submission, .place = place }, NULL),
            offset = 0;
    g_autoptr(json_t) records = fs_write("journal", input->str, input->len, error)
                                    ? journal_read("journal", &offset, INT32_MAX, error)
                                    : NULL;
    g_autoptr(json_t) report = records && ingest_records(store, job, records, offset, error)
                                   ? report_load(store, job, true, error)
                                   : NULL;
    return report != NULL;
}

/* The client's own reader must agree with jansson. */
static bool feed_reply(const GString *input, GError **error)
{
    g_autoptr(json_t) others = json_object();
    g_autoptr(Report) report = decode_member(input->str, "report", report_type(), others, error);
    json_error_t problem;
    g_autoptr(json_t) tree = json_loads(input->str, JSON_REJECT_DUPLICATES, &problem);
    if (!tree && json_error_code(&problem) == json_error_duplicate_key)
        return report != NULL;
    g_autoptr(Report) expected = report_from_json(json_object_get(tree, "report"), NULL);
    g_autoptr(json_t) found = report_to_json(report);
    g_autoptr(json_t) wanted = report_to_json(expected);
    g_assert(json_equal(found, wanted));
    json_object_del(tree, "report");
    g_assert(!tree || !json_is_object(tree) || json_equal(tree, others));
    return report != NULL;
}

/* Of the daemon at MATRIX_SOCKET, whose queue should be paused. Whatever it is sent, it must answer or hang
 * up. */
static bool feed_protocol(const GString *input, GError **error)
{
    g_auto(Fd) fd = protocol_connect(g_getenv("MATRIX_SOCKET"), NULL);
    g_assert(fd >= 0);
    signal(SIGPIPE, SIG_IGN);
    fs_write_all(fd, input->str, input->len);
    fs_write_all(fd, "\n", 1);
    char reply[4096] = { 0 };
    g_assert(read(fd, reply, sizeof reply - 1) > 0);
    return !g_str_has_prefix(reply, "{\"ok\":false") || fail(error, ERROR_INPUT, "%s", reply);
}

static bool read_device_code(const GString *input, const char *file_name, GError **error)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(1024);
    g_autoptr(GBytes) content = g_bytes_new(input->str, input->len);
    g_autoptr(GPtrArray) images = images_find(content, file_name);
    EACH(const Image, image, images) {
        g_autoptr(GBytes) bytes = image_unpack(image, error);
        if (!bytes)
            return false;
        g_autoptr(Module) module =
            image->kind == IMAGE_PTX ? ptx_read(bytes, names, true, error) : cubin_read(bytes, names, error);
        if (!module)
            return false;
        EACH(const Definition, definition, module->definitions) {
            g_autofree char *title = symbol_title(definition->name);
            g_free(title_abbreviate(title, KEEP_TEMPLATE));
            g_ptr_array_unref(definition_reach(definition));
        }
    }
    return images->len > 0 || fail(error, ERROR_INPUT, "it has no device code");
}

static bool feed_cubin(const GString *input, GError **error)
{
    return read_device_code(input, "sample", error);
}

static bool feed_ptx(const GString *input, GError **error)
{
    return read_device_code(input, "sample.ptx", error);
}

static bool feed_sass(const GString *input, GError **error)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(1024);
    g_autoptr(Module) module = module_new(names);
    Definition *kernel = module_define(module, DEFINES_KERNEL, "k");
    kernel->symbol = 1;
    sass_read(module, input->str);
    return kernel->listing || fail(error, ERROR_INPUT, "the kernel is not listed");
}

#define SAMPLES(...)                                                                                         \
    (const char *const[])                                                                                    \
    {                                                                                                        \
        __VA_ARGS__, NULL                                                                                    \
    }

const Target targets[] = {
    { "spec", feed_spec,
      .samples = SAMPLES(
          "name: n\nvars: {x: a b}\ncheck: c\nlauncher: A=1 sudo apptainer exec -B '$x' \"$HOME\" ~/${x}\n"
          "variants: {a: {}, b: {launcher: taskset -c 1 env}, c: {launcher: }}\n",
          "name: n\nvars: &v {x: 1}\nsource: .\nvariants: {a: {ref: \"@last\"}, b: {ref: \"${x}\", env: "
          "*v}}\ncheck: c\n"
          "sweep: {y: [1, 2]}\nschedule: {cron: \"@daily\", timezone: UTC, bisect: true}\nexecutor: "
          "e\nshards: 2\n",
          "{name: n, workload: {command: c}, axes: {k: [1, 2], j: [a]}, compare: k, baseline: 2, cases: "
          "[\"c*\"], "
          "measure: {rounds: {min: 1, max: 2}, budget: 1s}, gate: {max_increase: {sync_calls: 0}, "
          "cases: {'a*': {max_regression: 2, max_ratio: {cpu_ns: 5%}}}}}") },
    { "nvbench-list", feed_nvbench_list,
      .samples = SAMPLES("banner\n{\n  \"benchmarks\": [{\"name\": \"b\", \"axes\": [{\"name\": \"T\", "
                         "\"type\": \"type\", \"values\": [{\"input_string\": \"I8\"}]}, {\"name\": \"F\", "
                         "\"type\": \"float64\", \"values\": [{\"value\": 0.1}, {\"value\": 2}]}]}]\n}\n") },
    { "cron", feed_cron,
      .samples = SAMPLES("0 2 * * *", "*/15 0-6/2 1,15 jan-mar mon-fri", "@weekly", "59 23 29 2 7") },
    { "remote", feed_remote,
      .samples = SAMPLES("https://me:pw@gitlab.com:8443/a/b/c.git?x=y", "git@github.com:org/lib.git",
                         "ssh://git@code.example:22/org/lib") },
    { "formats", feed_formats,
      .samples = SAMPLES(
          "{\"results\": [{\"command\": \"a\", \"mean\": 1, \"stddev\": null, \"times\": [1, 2], "
          "\"exit_codes\": [0, 0]}]}",
          "[{\"filename\": \"a.mtx\", \"spmv\": {\"csr\": {\"completed\": true, \"time\": 1, \"storage\": "
          "NaN}}}]",
          "{\"schema\": 1, \"mode\": \"raw\", \"environment\": {\"device\": \"b'x'\", \"packages\": "
          "{\"awkward\": \"2\"}}, \"cases\": [{\"id\": \"operation/a/b/c/1:2\", \"status\": \"measured\", "
          "\"errors\": [{\"message\": \"not regular\"}], \"median\": {\"completion_us\": 1}, \"samples\": "
          "[{\"completion_us\": 1}]}]}",
          "{\"schema\": 1, \"environments\": {\"cpu\": {}}, \"cases\": [{\"id\": \"kernel/k\", \"cpu\": "
          "{\"status\": \"measured\", \"errors\": [{\"message\": \"not regular\"}], \"median\": "
          "{\"completion_us\": 1}, \"samples\": [{\"completion_us\": 1}]}, \"modes\": {\"raw\": {\"parity\": "
          "\"failed\", \"measurement\": {\"status\": \"measured\", \"errors\": [{\"message\": \"not "
          "regular\"}], \"median\": {\"completion_us\": 1}, \"samples\": [{\"completion_us\": 1}]}}, "
          "\"compute\": {\"measurement\": {\"status\": \"missing\"}}}}]}",
          "{\"schema_version\": 1, \"releases\": [{\"awkward\": \"2\", \"results\": [{\"api\": \"f\", "
          "\"size\": 1, \"status\": \"partial\", \"timing\": {\"samples_ns\": [1]}, \"memory\": "
          "[{\"sample\": {\"delta_bytes\": 1}}, {\"detail\": \"d\"}]}]}]}",
          "{\"context\": {\"date\": \"01/02/18 03:04:05\"}, \"benchmarks\": [{\"name\": \"a_mean\", "
          "\"real_time\": 1}, {\"name\": \"a_stddev\", \"real_time\": 1}]}",
          "{\"environment\": {\"git_sha\": \"a\"}, \"parity\": [{\"case\": \"k:1\", \"status\": "
          "\"passed\"}], \"measurements\": "
          "[{\"case\": \"f:1:2\", \"status\": \"passed\", \"median\": {\"total_us\": 1}, \"samples\": "
          "[{\"total_us\": 1}]}]}",
          "{\"name\": \"n\", \"case\": \"f[a=1]\", \"metric\": \"m\", \"value\": 1, \"time\": "
          "\"2026-01-01T00:00:00Z\"}\n"
          "{\"name\": \"n\", \"case\": \"f[a=1]\", \"variant\": \"b\", \"metric\": \"m\", \"value\": 2}\n") },
    { "journal", feed_journal,
      .samples = SAMPLES(
          "{\"type\": \"environment\", \"variant\": \"a\", \"facts\": {\"host\": \"h\"}}\n"
          "{\"type\": \"series\", \"variant\": \"b\", \"device\": \"d\", \"workload\": \"w\", \"method\": "
          "\"m\"}\n"
          "{\"type\": \"case\", \"case\": 0, \"name\": \"f\", \"benchmark\": \"f\", \"axes\": {}, \"rows\": "
          "[{\"variant\": \"b\", "
          "\"parity\": \"passed\", \"notes\": [], \"gate\": \"pass\", \"ratio\": 1.5, \"rounds\": 6, "
          "\"more\": {\"changes\": []}}]}\n"
          "{\"type\": \"round\", \"case\": 0, \"round\": 1, \"variants\": {\"b\": {\"calls\": 1, "
          "\"samples\": {\"m\": [1]}}}}\n"
          "{\"type\": \"values\", \"case\": 0, \"variant\": \"b\", \"metrics\": {\"m\": 1, \"n\": \"why\"}}\n"
          "{\"type\": \"findings\", \"members\": {\"notes\": [\"x\"], \"unmeasured\": {\"b\": {\"k\": "
          "\"off\"}}}}\n"
          "{\"type\": \"gate\", \"gate\": \"pass\", \"reasons\": []}\n") },
    { "reply", feed_reply,
      .samples = SAMPLES(
          "{\"ok\": true, \"report\": {\"job\": 1, \"settings\": {\"measure\": {}}, \"coverage\": "
          "[{\"total\": 1}], "
          "\"jobs\": [{\"settings\": {\"measure\": {}}, \"cases\": [{\"case\": \"é]}\", \"ratio\": 1.5}, "
          "{}]}]}}",
          "{\"report\": {\"coverage\": null, \"settings\": {\"measure\": {}}, \"c\\u0061ses\": [ ]}, "
          "\"ok\": false}\n") },
    { "protocol", feed_protocol,
      .samples = SAMPLES(
          "{\"op\": \"submit\", \"spec\": \"{name: n, check: c, sweep: {a: [1, 2]}}\", \"set\": {}, "
          "\"seed\": 1, \"like\": 1, \"rerun_of\": 1}",
          "{\"op\": \"submit\", \"spec\": \"{name: n, check: c, source: .}\", \"pair\": {\"good\": "
          "\"a\", \"bad\": \"b\"}, \"run\": 1, "
          "\"pins\": {\"good\": {\"trees\": [{\"path\": \"\", \"commit\": \"a\"}]}}}",
          "{\"op\": \"import\", \"parts\": [{\"key\": \"k\", \"job\": {\"key\": \"j\", \"name\": \"i\", "
          "\"format\": \"f\", \"metric\": \"m\", "
          "\"time\": 1, \"may_overlap\": true, \"variants\": {\"v\": {\"device\": \"d\", \"method\": "
          "\"m\", \"environment\": "
          "{}}}}, \"units\": {\"m\": {\"unit\": \"ns\"}}, "
          "\"cases\": [[\"c[a=1]\", \"c\", [\"a\", \"1\"], [\"v\", {\"samples\": {\"m\": [1]}}, \"m\", "
          "1]]]}]}",
          "{\"op\": \"compare\", \"baseline\": \"i\", \"job\": \"i\", \"variants\": [\"v\"], \"across\": "
          "[\"device\"], \"metric\": \"m\", \"threshold\": 0.1}",
          "{\"op\": \"results\", \"name\": \"i\", \"case\": \"c*\", \"latest\": true, \"since\": 0, "
          "\"limit\": 5}",
          "{\"op\": \"history\", \"metric\": \"m\", \"points\": true, \"after\": 0}",
          "{\"op\": \"report\", \"job\": \"i\", \"samples\": true}",
          "{\"op\": \"upload\", \"file\": \"a/b\", \"data\": \"AAAA\"}",
          "{\"op\": \"missing\", \"commits\": []}", "{\"op\": \"logs\", \"job\": 1, \"offset\": 0}",
          "{\"op\": \"cancel\", \"job\": \"n\"}", "{\"op\": \"status\", \"limit\": 3}",
          "{\"op\": \"rename\", \"name\": \"i\", \"from\": \"c\", \"to\": \"d\", \"undo\": false}",
          "{\"op\": \"measured\", \"name\": \"i\", \"variant\": \"v\", \"revision\": \"a\"}",
          "{\"op\": \"retime\", \"name\": \"s\", \"added\": 1, \"cron\": \"@daily\", \"timezone\": \"UTC\"}",
          "{\"op\": \"submit\", \"spec\": \"{name: b, source: ., check: a}\", \"backfill\": true, "
          "\"members\": [{\"past\": {\"revision\": \"a\", \"suite\": \"b\"}}]}",
          "{\"op\": \"identities\", \"jobs\": [\"i\"], \"name\": \"i\", \"since\": 0, \"after\": 0}",
          "{\"op\": \"pack\", \"jobs\": [2]}", "{\"op\": \"annotate\", \"job\": 1, \"bisect\": {}}",
          "{\"op\": \"last\", \"name\": \"n\", \"variant\": \"v\"}",
          "{\"op\": \"end_run\", \"run\": 1, \"outcome\": \"failure\"}",
          "{\"op\": \"documents\", \"job\": 1, \"after\": 0}", "{\"op\": \"unschedule\", \"name\": \"n\"}") },
    { "archive", feed_archive, .samples = (const char *const[]){ NULL } },
    { "cubin", feed_cubin, .samples = SAMPLES("\x50\xed\x55\xba is how a fatbin starts"), .is_binary = true },
    { "ptx", feed_ptx,
      .samples = SAMPLES(
          ".version 9.0\n.target sm_90\n.global .b8 $str[3] = {47, 97, 0};\n.func (.param .b32 r) f(.param "
          ".b32 f_param_0) { ret; }\n"
          ".entry __nv_static_22__08714691_4_k_cu_table__ZN33_GLOBAL__N__08714691_4_k_cu_table1kIiEEvv() "
          "{\n.loc 1 2 3\n$L__BB0_1: call f, ($str); /* c */ bra $L__BB0_1;\n}\n") },
    { "sass", feed_sass,
      .samples = SAMPLES("\t.section\t.text.k,\"ax\",@progbits\nk:\n /*0000*/ @!P0 DFMA R2, R2, R4, R6 "
                         ";\n.L_x_1:\n /*0010*/ BRA `(.L_x_1);\n") },
    { 0 },
};

/* matrixctl validate. */
#include "client/commands/commands.h"
#include "client/lib/sources/suite.h"
#include "client/lib/submission.h"
#include "client/lib/upload.h"
#include "client/render/values.h"
#include "schema/case_limits.h"
#include "schema/spec/cases.h"
#include "schema/util/text.h"

static bool is_remote(const Variant *variant)
{
    return variant && variant->ref && (streq(variant->ref, SPEC_LAST) || spec_source_is_url(variant->source));
}

static bool describe_pin(Sources *sources, const Spec *spec, const Submission *submission,
                         const Variant *variant, json_t *entry, GError **error)
{
    g_autoptr(Graft) graft = NULL;
    if (!is_remote(suite_owner(spec, variant)) &&
        !suite_find(sources, spec, submission, variant, &graft, error))
        return false;
    if (!variant->ref && !variant->path && !graft)
        return true;
    g_autoptr(Pin) pin = sources_pin(sources, variant, graft, error);
    if (!pin)
        return false;
    json_object_update_new(entry, json_pack("{ss? sb}", "revision", pin->revision, "dirty", pin->dirty));
    if (pin->suite)
        json_object_set_new(entry, "suite", json_texts(pin->suite->paths));
    return true;
}

/* Refs come and go, so one that is missing today does not make the spec wrong. URLs are not fetched. */
static void add_revisions(const Spec *spec, const Submission *submission, json_t *description)
{
    g_autoptr(Sources) sources = sources_new();
    g_autoptr(GPtrArray) said = texts_new();
    EACH(const Variant, variant, spec->variants) {
        g_autoptr(GError) problem = NULL;
        json_t *entry = json_array_get(json_object_get(description, "variants"), variant_index);
        if (!is_remote(variant) && !describe_pin(sources, spec, submission, variant, entry, &problem) &&
            texts_add_once(said, problem->message))
            cli_say("warning: submitting this now would fail: %s", problem->message);
    }
}

static void warn_of_unmatched_limits(const Spec *spec, const GPtrArray *cases)
{
    bool matched[SPEC_MAX_GLOBS] = { false };
    EACH(const Case, id, cases)
        case_limits_free(
            limits_of_case(spec->gate.cases, (CaseNames){ id->name, id->benchmark, NULL }, matched));
    EACH(const CaseLimits, entry, spec->gate.cases)
        if (!matched[entry_index])
            cli_say("warning: no case matches \"%s\" in gate.cases", entry->glob);
}

/* Only a command's benchmark is known without building the workload. */
static json_t *expand_cases(const Spec *spec)
{
    WorkloadKindId kind = ((const Variant *)spec->variants->pdata[0])->workload.kind;
    g_autoptr(GPtrArray) cases = cases_new();
    json_t *names = json_array();
    if (kind != WORKLOAD_NONE)
        cases_expand(cases, kind == WORKLOAD_COMMAND ? "command" : "*", spec->axes);
    if (kind == WORKLOAD_COMMAND)
        cases_select(cases, spec->cases, NULL);
    if (kind == WORKLOAD_COMMAND && !spec->gate.is_partial)
        warn_of_unmatched_limits(spec, cases);
    EACH(const Case, id, cases)
        json_array_append_new(names, json_text(id->name));
    return names;
}

static bool is_blank(const json_t *value)
{
    return json_is_null(value) || json_is_false(value) ||
           (json_is_object(value) && !json_object_size(value)) ||
           (json_is_array(value) && !json_array_size(value));
}

static void print_scalar(const json_t *value, int indent)
{
    g_autofree char *raw =
        json_is_real(value) ? g_strdup_printf("%g", json_real_value(value)) : values_plain(value);
    g_autofree char *safe = text_printable(raw ? g_strchomp(raw) : "null", true);
    g_auto(GStrv) lines = g_strsplit(safe, "\n", -1);
    if (lines[0] && !lines[1])
        printf(" %s", safe);
    for (char **line = lines; lines[0] && lines[1] && *line; line++)
        printf("\n%*s%s", indent + 2, "", *line);
}

static void print_outline(json_t *object, int indent)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (is_blank(value))
            continue;
        g_autofree char *safe = text_printable(key, false);
        printf("%*s%s:", indent, "", safe);
        for (size_t i = 0; i < json_array_size(value); i++) {
            fputs(i ? "," : "", stdout);
            print_scalar(json_array_get(value, i), indent);
        }
        if (!json_is_object(value) && !json_is_array(value))
            print_scalar(value, indent);
        putchar('\n');
        if (json_is_object(value))
            print_outline(value, indent + 2);
    }
}

static void print_description(json_t *description, const json_t *cases)
{
    enum { SHOWN_CASES = 20 };
    json_t *by_name = json_object(), *variant;
    size_t index, count = json_array_size(cases);
    json_array_foreach(json_object_get(description, "variants"), index, variant) {
        json_object_set(by_name, json_get_text(variant, "name"), variant);
        json_object_del(variant, "name");
    }
    json_object_set_new(description, "variants", by_name);
    print_outline(description, 0);
    bool each = count && *json_text_at(cases, 0) == '*';
    if (count)
        printf("\n%zu case%s%s:\n", count, plural((int64_t)count),
               each ? " for each benchmark of the workload" : "");
    for (size_t i = 0; i < MIN(count, SHOWN_CASES); i++) {
        g_autofree char *safe = text_printable(json_text_at(cases, i), false);
        printf("  %s\n", safe);
    }
    if (count > SHOWN_CASES)
        printf("  and %zu more\n", count - SHOWN_CASES);
}

bool command_validate(Cli *cli, GError **error)
{
    Overrides overrides = { 0 };
    if (!cli_read(cli, OPTIONS(SET_OPTION(overrides), OVERRIDE_OPTIONS(overrides)), 1, 1, error))
        return false;
    if (cli->format == FORMAT_CSV || cli->format == FORMAT_MARKDOWN)
        return fail(error, ERROR_INPUT, "--format: validate prints table, json or jsonl");
    g_autoptr(Submission) submission = submission_read(cli->args[0], &overrides, error);
    g_autoptr(Spec) spec = submission ? spec_load(submission, error) : NULL;
    if (!spec || !upload_check_files(spec, error))
        return false;
    g_autoptr(json_t) description = spec_describe(spec);
    g_autoptr(json_t) cases = expand_cases(spec);
    add_revisions(spec, submission, description);
    secrets_mask_json(cli_secrets(), description);
    secrets_mask_json(cli_secrets(), cases);
    if (cli->format == FORMAT_TABLE) {
        print_description(description, cases);
    } else {
        json_object_set(description, "expansion", cases);
        cli_print_json(stdout, description, cli->format);
    }
    return true;
}

/* Every step is a job that measures one commit beside the good one, whose build is cached after the first. */
#include "client/lib/bisect.h"

#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/lib/follow.h"
#include "client/lib/regression.h"
#include "client/lib/sources/mirror.h"
#include "client/lib/sources/refs.h"
#include "client/lib/submission.h"
#include "client/render/values.h"
#include "schema/util/fs.h"
#include "schema/util/git.h"
#include "schema/util/text.h"

/* With fewer, no commit could be called the same. */
enum { FEWEST_ROUNDS = 12 };

static const char *const step_names[] = { "good", "bad", "skipped" };

typedef struct {
    Link *link;
    Submission *submission;
    json_t *result;
    json_t *cases; /* the names of those that the search is about */
    char *repository, *good, *bad;
    json_t *ends; /* the report on the good commit and the bad one */
    Regression regression;
} Search;

static void search_clear(Search *search)
{
    submission_free(search->submission);
    json_decref(search->result);
    json_decref(search->cases);
    json_decref(search->ends);
    g_free(search->repository);
    g_free(search->good);
    g_free(search->bad);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static Spec *load_pair(const Search *search, Submission *submission, const char *commit, GError **error)
{
    if (!submission->pair)
        submission->pair = commit_pair_new();
    set_text(&submission->pair->good, search->good);
    set_text(&submission->pair->bad, commit);
    return spec_load(submission, error);
}

static json_t *measure(Search *search, const char *commit, GError **error)
{
    g_autoptr(Submission) submission = submission_copy(search->submission);
    if (json_array_size(search->cases))
        g_ptr_array_set_size(submission->cases, 0);
    for (size_t i = 0; i < json_array_size(search->cases); i++)
        texts_add(submission->cases, json_text_at(search->cases, i));
    if (search->regression.kind != REGRESSION_NONE && search->regression.kind != REGRESSION_SLOWER)
        submission->rounds = 1;
    g_autoptr(Spec) spec = load_pair(search, submission, commit, error);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Upload) upload = spec ? upload_pack(search->link, spec, submission, NULL, &problem) : NULL;
    /* A commit on the way whose sources cannot be had, such as a lost submodule's, is like one that does not
     * build. */
    if (problem && problem->code == ERROR_INPUT && search->ends)
        return json_pack("{ss s{so}}", "state", "failed", "error", "message", json_text(problem->message));
    if (problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    int64_t id = upload ? upload_submit(upload, search->link, submission, true, error) : 0;
    g_autofree char *job = g_strdup_printf("%" PRId64, id);
    g_autoptr(json_t) reply =
        id ? link_ask(search->link, json_pack("{ss ss}", "op", "wait", "job", job), error) : NULL;
    if (streq(json_get_text(json_object_get(reply, "status"), "state"), "cancelled"))
        return fail_null(error, ERROR_FAILED, "job %s was cancelled, so the bisection stops", job);
    return reply ? follow_fetch_report(search->link, job, false, error) : NULL;
}

static void note_step(Search *search, const char *commit, const json_t *report, StepResult result)
{
    const json_t *row = regression_row(&search->regression, report);
    /* A counter's steps have one round, and so a detail about their time. */
    const char *detail = search->regression.counter ? NULL : json_get_text(row, "detail");
    const char *why = json_get_text_or(json_object_get(report, "error"), "message", detail);
    json_array_append_new(json_ensure_array(search->result, "steps"),
                          json_pack("{ss sO? ss sO? ss?}", "revision", commit, "job",
                                    json_object_get(report, "job"), "result", step_names[result], "ratio",
                                    json_object_get(row, "ratio"), "detail", why));
    g_autofree char *ratio =
        search->regression.kind == REGRESSION_SLOWER && json_is_number(json_object_get(row, "ratio"))
            ? g_strdup_printf("%.2f×", json_get_number(row, "ratio"))
            : NULL;
    const char *remark = ratio ? ratio : why;
    if (json_get_int(report, "job"))
        cli_say("%.10s is %s (job %" PRId64 "%s%s)", commit, step_names[result], json_get_int(report, "job"),
                remark ? ": " : "", remark ? remark : "");
    else
        cli_say("%.10s is %s (%s)", commit, step_names[result], remark);
}

/* Sets `*confirmed` if the ends differ, and narrows the search to the case in which they differ most. */
static bool confirm(Search *search, bool *confirmed, GError **error)
{
    cli_say("comparing %.10s with %.10s", search->bad, search->good);
    g_autoptr(json_t) report = measure(search, search->bad, error);
    if (!report)
        return false;
    if (!streq(json_get_text(report, "state"), "done"))
        return fail(error, ERROR_FAILED, "the two ends cannot be compared (job %" PRId64 "): %s",
                    json_get_int(report, "job"), json_get_text(json_object_get(report, "error"), "message"));
    search->regression = regression_find(report);
    search->ends = json_incref(report);
    const Regression *regression = &search->regression;
    *confirmed = regression->kind != REGRESSION_NONE;
    g_autofree char *doubt = *confirmed ? NULL : regression_doubt(report);
    json_array_clear(search->cases);
    if (regression->selects)
        json_array_append(search->cases, json_object_get(regression->row, "case"));
    json_object_update_new(search->result,
                           json_pack("{sb ss? ss? so ss?}", "confirmed", *confirmed, "kind",
                                     regression_names[regression->kind], "case",
                                     json_get_text(regression->row, "case"), "ratio",
                                     json_finite(json_get_number(regression->row, "ratio")), "doubt", doubt));
    if (regression->counter)
        json_set_text(search->result, "counter", regression->counter);
    note_step(search, search->bad, report, *confirmed ? STEP_BAD : doubt ? STEP_SKIPPED : STEP_GOOD);
    return true;
}

/* The commits that may be the first bad one, those that would tell most first. */
static GStrv list_suspects(const Search *search, const char *bad, const GString *goods, GError **error)
{
    g_autoptr(TempDir) dir = temp_dir_new(error);
    g_autofree char *path = dir ? g_build_filename(dir, "revisions", NULL) : NULL;
    g_autofree char *revisions = g_strconcat(bad, "\n", goods->str, NULL);
    g_autofree char *listing = dir && fs_write(path, revisions, strlen(revisions), error)
                                   ? git_read(&(Git){ .dir = search->repository, .input = path }, error,
                                              "rev-list", "--bisect-all", "--stdin", NULL)
                                   : NULL;
    GStrv suspects = listing ? g_strsplit(listing, "\n", -1) : NULL;
    for (char **line = suspects; line && *line; line++)
        (*line)[strcspn(*line, " ")] = '\0';
    return suspects;
}

/* A broken commit's neighbours are likely broken too, so each skip in a row moves further from the middle. */
static const char *choose(char **suspects, const char *bad, const json_t *skipped, guint skips)
{
    g_autoptr(GPtrArray) untried = g_ptr_array_new();
    for (; *suspects; suspects++)
        if (!streq(*suspects, bad) && !json_object_get(skipped, *suspects))
            g_ptr_array_add(untried, *suspects);
    return untried->len ? untried->pdata[((1U << MIN(skips, 20)) - 1) % untried->len] : NULL;
}

static void conclude(Search *search, char **suspects)
{
    json_t *range = json_ensure_array(search->result, "range");
    for (char **suspect = suspects; *suspect; suspect++)
        json_array_append_new(range, json_string(*suspect));
    if (json_array_size(range) != 1)
        return;
    g_autofree char *subject = git_read(&(Git){ .dir = search->repository }, NULL, "log", "-1", "--format=%s",
                                        suspects[0], "--", NULL);
    json_set_text(search->result, "revision", suspects[0]);
    json_set_text(search->result, "subject", subject);
    const json_t *step;
    size_t index;
    json_array_foreach(json_object_get(search->result, "steps"), index, step)
        if (streq(json_get_text(step, "revision"), suspects[0]))
            json_object_set(search->result, "revision_ratio", json_object_get(step, "ratio"));
}

/* Where the good commit is on another branch, the difference may be something that it gained. */
static bool check_fork(Search *search, GError **error)
{
    g_autofree char *fork =
        git_read(&(Git){ .dir = search->repository }, NULL, "merge-base", search->good, search->bad, NULL);
    if (streq(fork, search->good))
        return true;
    g_autoptr(json_t) report = fork ? measure(search, fork, error) : NULL;
    if (fork && !report)
        return false;
    StepResult result = report ? regression_judge(&search->regression, report) : STEP_SKIPPED;
    if (report)
        note_step(search, fork, report, result);
    if (result != STEP_GOOD)
        json_object_set_new(
            search->result, "error",
            !fork ? json_string("the two have no history in common")
                  : json_sprintf("they part at %.10s, which %s: rebase onto the good one", fork,
                                 result == STEP_BAD
                                     ? "is bad too, so the difference is something that the good one gained"
                                     : "could not be judged"));
    return true;
}

static bool narrow(Search *search, GError **error)
{
    g_autoptr(GString) goods = g_string_new(NULL);
    g_autoptr(json_t) skipped = json_object();
    g_autofree char *bad = g_strdup(search->bad);
    g_string_printf(goods, "^%s\n", search->good);
    for (guint skips = 0;;) {
        g_auto(GStrv) suspects = list_suspects(search, bad, goods, error);
        const char *commit = suspects ? choose(suspects, bad, skipped, skips) : NULL;
        if (suspects && !commit)
            conclude(search, suspects);
        if (!commit)
            return suspects != NULL;
        cli_say("%u commits are left", g_strv_length(suspects));
        g_autoptr(json_t) report = measure(search, commit, error);
        if (!report)
            return false;
        StepResult result = regression_judge(&search->regression, report);
        note_step(search, commit, report, result);
        skips = result == STEP_SKIPPED ? skips + 1 : 0;
        if (result == STEP_GOOD) {
            g_string_append_printf(goods, "^%s\n", commit);
        } else if (result == STEP_SKIPPED) {
            json_object_set_new(skipped, commit, json_true());
        } else {
            g_free(bad);
            bad = g_strdup(commit);
        }
    }
}

static bool find_commits(Search *search, const Spec *spec, GError **error)
{
    const char *source = ((const Variant *)spec->variants->pdata[0])->source;
    g_autoptr(GHashTable) fetched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char **ends[] = { &search->good, &search->bad };
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        g_autofree char *ref = g_steal_pointer(ends[i]);
        g_free(search->repository);
        search->repository =
            spec_source_is_url(source) ? mirror_fetch(source, ref, fetched, error) : g_strdup(source);
        if (!search->repository || !(*ends[i] = refs_resolve(search->repository, ref, error)))
            return false;
    }
    const Git git = { .dir = search->repository };
    g_autofree char *shallow = git_read(&git, NULL, "rev-parse", "--is-shallow-repository", NULL);
    if (streq(shallow, "true") && !git_run(&git, NULL, "merge-base", search->good, search->bad, NULL))
        return fail(error, ERROR_INPUT,
                    "%s is a shallow clone, which lacks the commits in between: fetch more of its history",
                    source);
    return !git_run(&git, NULL, "merge-base", "--is-ancestor", search->bad, search->good, NULL) ||
           fail(error, ERROR_INPUT, "no commit leads from %.10s to %.10s: the good one comes first",
                search->good, search->bad);
}

static json_t *run_search(Search *search, GError **error)
{

    Submission *submission = search->submission;
    g_autoptr(Spec) spec = load_pair(search, submission, search->bad, error);
    if (spec && json_object_size(spec->sweep))
        return fail_null(error, ERROR_INPUT, "a sweep cannot be bisected as a whole: name one of its jobs");
    if (!spec || !find_commits(search, spec, error))
        return NULL;
    /* Its jobs keep out of the history that they are about. */
    g_autofree char *name =
        g_strdup_printf(BISECT_PREFIX "%.150s", submission->name ? submission->name : spec->name);
    if (submission->point->len && !submission->name && strchr(name, '['))
        *strchr(name, '[') = '\0';
    set_text(&submission->name, name);
    submission->priority = spec->priority;
    if (spec->measure.max_rounds < FEWEST_ROUNDS)
        submission->rounds = FEWEST_ROUNDS;
    g_ptr_array_set_size(submission->pins, 0);
    set_text(&submission->fingerprint, NULL);
    submission->run = submission->rerun_of = 0;
    search->result = json_pack("{sn ss ss}", "revision", "good", search->good, "bad", search->bad);
    bool confirmed = false;
    if (!confirm(search, &confirmed, error) || (confirmed && !check_fork(search, error)))
        return NULL;
    return !confirmed || json_get_text(search->result, "error") || narrow(search, error)
               ? json_incref(search->result)
               : NULL;
}

static json_t *globs_of(char **cases)
{
    json_t *globs = json_array();
    for (; cases && *cases; cases++)
        json_array_append_new(globs, json_text(*cases));
    return globs;
}

json_t *bisect_job(Link *link, const char *job, char **cases, GError **error)
{
    g_autoptr(json_t) report = follow_fetch_report(link, job, false, error);
    g_auto(Search) search = { .link = link, .cases = globs_of(cases) };
    int64_t id = json_get_int(report, "job");
    if (!report || !(search.submission = submission_fetch(link, id, error)))
        return NULL;
    if (json_get_int(report, "members"))
        return fail_null(error, ERROR_INPUT, "job %" PRId64 " is a sweep: name one of its jobs", id);
    const json_t *worst = regression_worst_row(report), *variant;
    bool dirty = false;
    size_t index;
    json_array_foreach(json_object_get(report, "variants"), index, variant) {
        const char *role = json_get_text(variant, "role"), *name = json_get_text(variant, "name");
        bool blamed = worst ? streq(name, json_get_text(worst, "variant")) : streq(role, "candidate");
        char **end = streq(role, "baseline") ? &search.good : blamed ? &search.bad : NULL;
        if (end && !*end) {
            *end = g_strdup(json_get_text(variant, "revision"));
            dirty = dirty || json_get_bool(variant, "dirty");
        }
        if (end == &search.bad && !search.submission->pair) {
            search.submission->pair = commit_pair_new();
            search.submission->pair->variant = g_strdup(name);
        }
    }
    if (!search.good || !search.bad)
        return fail_null(error, ERROR_INPUT,
                         "job %" PRId64 " does not compare two commits: use matrixctl bisect SPEC GOOD BAD",
                         id);
    if (streq(search.good, search.bad))
        return fail_null(error, ERROR_INPUT,
                         "both sides of job %" PRId64 " are at %.10s, so no commit is to blame%s", id,
                         search.good, dirty ? ": they differ in uncommitted changes" : "");
    if (!cases && worst)
        json_array_append(search.cases, json_object_get(worst, "case"));
    g_autoptr(json_t) result = run_search(&search, error);
    if (result && dirty)
        json_object_set_new(result, "dirty", json_true());
    /* Another user's job keeps its report as it is. */
    if (result)
        json_decref(link_ask(
            link, json_pack("{ss sI sO}", "op", "annotate", "job", (json_int_t)id, "bisect", result), NULL));
    return g_steal_pointer(&result);
}

bool command_bisect(Cli *cli, GError **error)
{
    g_auto(Overrides) overrides;
    overrides_init(&overrides);
    if (!cli_parse(cli, (const GOptionEntry *[]){ overrides.set_entries, overrides.entries, NULL }, 1, 3,
                   error))
        return false;
    bool from_job = !cli->args[1];
    if (!from_job && !cli->args[2])
        return fail(error, ERROR_INPUT, "usage: matrixctl bisect %s", cli->command->arguments);
    if (from_job && (overrides.set || overrides.axes || overrides.name || overrides.priority ||
                     overrides.rounds || overrides.seed))
        return fail(error, ERROR_INPUT, "a job is bisected as it was submitted: only --case applies");
    g_auto(Search) search = { .cases = json_array() };
    if (!from_job && !(search.submission = submission_read(cli->args[0], &overrides, error)))
        return false;
    g_autoptr(Link) link = search.link = link_open(cli->socket, error);
    search.good = g_strdup(cli->args[1]);
    search.bad = from_job ? NULL : g_strdup(cli->args[2]);
    g_autoptr(json_t) result = !link      ? NULL
                               : from_job ? bisect_job(link, cli->args[0], overrides.cases, error)
                                          : run_search(&search, error);
    if (!result)
        return false;
    g_autofree char *sentence = values_bisection(result);
    g_autofree char *safe = text_printable(sentence, false);
    if (cli->format == FORMAT_JSON || cli->format == FORMAT_JSONL)
        cli_print_json(stdout, result, cli->format);
    else
        puts(safe);
    cli->status = json_get_text(result, "revision") ? EXIT_PASSED : ERROR_FAILED;
    return true;
}

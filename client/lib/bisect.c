/* The walk through git. Every step is a job that measures one commit beside the good one, whose build is
 * cached after the first. The first step measures the bad end, and the daemon judges each later one by what
 * that showed. */
#include "client/lib/bisect.h"

#include <inttypes.h>
#include <math.h>

#include "client/lib/fetch.h"
#include "client/lib/sources/mirror.h"
#include "client/lib/sources/refs.h"
#include "client/lib/submission.h"
#include "client/lib/upload.h"
#include "client/render/values.h"
#include "schema/report.h"
#include "schema/util/fs.h"
#include "schema/util/git.h"

/* With fewer, no commit could be called the same. */
enum { FEWEST_ROUNDS = 12 };

typedef struct {
    Link *link;
    Submission *submission;
    Bisection *result;
    Git git;
    const char *const *cases; /* globs in place of the submission's, or NULL */
    int64_t ends;             /* the job that measured the bad end, once there is one */
    int64_t origin;           /* the job that has all the cases of both ends, if `ends` has not */
} Search;

static Spec *load_pair(Submission *submission, const char *good, const char *bad, GError **error)
{
    if (!submission->pair)
        submission->pair = commit_pair_new();
    set_text(&submission->pair->good, good);
    set_text(&submission->pair->bad, bad);
    return spec_load(submission, error);
}

static bool is_before(const BisectionStep *step)
{
    return step->result == STEP_GOOD || step->result == STEP_UNCHANGED;
}

static Judgement *await_judgement(const Search *search, int64_t job, GError **error)
{
    g_autoptr(JobStatus) status =
        link_ask_record(search->link, json_pack("{ss sI}", "op", "wait", "job", (json_int_t)job), "status",
                        job_status_type(), error);
    if (!status)
        return NULL;
    if (status->state == JOB_CANCELLED)
        return fail_null(error, ERROR_FAILED, "job %" PRId64 " was cancelled, so the bisection stops", job);
    json_t *request = json_pack("{ss sI sI}", "op", "judge", "job", (json_int_t)job, "ends",
                                (json_int_t)(search->ends ? search->ends : job));
    return link_ask_record(search->link, request, "judgement", judgement_type(), error);
}

/* Whether what is sought is measured over the rounds. */
static bool takes_rounds(const Bisection *result)
{
    return regression_is_of_speed(result->kind) || streq(result->counter, metric_table[METRIC_CPU_NS].name) ||
           streq(result->counter, metric_table[METRIC_PEAK_RSS_BYTES].name);
}

static Judgement *measure(const Search *search, const char *commit, GError **error)
{
    g_autoptr(Submission) submission = submission_copy(search->submission);
    if (search->cases)
        g_ptr_array_set_size(submission->cases, 0);
    for (const char *const *glob = search->cases; glob && *glob; glob++)
        texts_add(submission->cases, *glob);
    if (search->ends && !takes_rounds(search->result))
        submission->rounds = 1;
    g_autoptr(Spec) spec = load_pair(submission, search->result->good, commit, error);
    if (!spec)
        return NULL;
    g_autoptr(GError) problem = NULL;
    g_autoptr(Upload) upload = upload_pack(search->link, spec, submission, NULL, &problem);
    /* A commit on the way whose sources cannot be had, such as a lost submodule's, is like one that does not
     * build. */
    if (!upload && problem->code == ERROR_INPUT && search->ends) {
        Judgement *skipped = judgement_new();
        skipped->step = bisection_step_new();
        skipped->step->detail = g_strdup(problem->message);
        return skipped;
    }
    if (!upload) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    int64_t job = upload_submit(upload, search->link, submission, true, error);
    return job ? await_judgement(search, job, error) : NULL;
}

/* Moves the judgement's step into the result, and returns it. */
static const BisectionStep *note_step(Bisection *result, const char *commit, Judgement *judgement)
{
    BisectionStep *step = g_steal_pointer(&judgement->step);
    set_text(&step->revision, commit);
    g_ptr_array_add(result->steps, step);
    g_autofree char *ratio = values_ratio(step->ratio, NAN, NAN);
    const char *remark = regression_is_of_speed(result->kind) && !isnan(step->ratio) ? ratio : step->detail;
    const char *word = step_result_names[step->result];
    if (step->job)
        cli_say("%.10s is %s (job %" PRId64 "%s%s)", commit, word, step->job, remark ? ": " : "",
                remark ? remark : "");
    else
        cli_say("%.10s is %s (%s)", commit, word, remark);
    return step;
}

static const BisectionStep *take_step(const Search *search, const char *commit, GError **error)
{
    g_autoptr(Judgement) judgement = measure(search, commit, error);
    return judgement ? note_step(search->result, commit, judgement) : NULL;
}

/* The commits that may be the first bad one, those that would tell most first. `goods` has a line of ^COMMIT
 * for each that is good. */
static GStrv list_suspects(const Search *search, const char *bad, const GString *goods, GError **error)
{
    g_autoptr(TempDir) dir = temp_dir_new(error);
    if (!dir)
        return NULL;
    g_autofree char *path = g_build_filename(dir, "revisions", NULL);
    g_autofree char *revisions = g_strconcat(bad, "\n", goods->str, NULL);
    if (!fs_write(path, revisions, strlen(revisions), error))
        return NULL;
    g_autofree char *listing = git_read(&(Git){ .dir = search->git.dir, .input = path }, error, "rev-list",
                                        "--bisect-all", "--stdin", NULL);
    if (!listing)
        return NULL;
    GStrv suspects = g_strsplit(listing, "\n", -1);
    for (char **line = suspects; *line; line++)
        (*line)[strcspn(*line, " ")] = '\0';
    return suspects;
}

/* A broken commit's neighbours are likely broken too, so each skip in a row moves further from the middle. */
static const char *choose(char **suspects, const Bisection *result, guint skips)
{
    g_autoptr(GPtrArray) untried = g_ptr_array_new();
    for (; *suspects; suspects++)
        if (!list_find(result->steps, *suspects))
            g_ptr_array_add(untried, *suspects);
    return untried->len ? untried->pdata[((1U << MIN(skips, 20)) - 1) % untried->len] : NULL;
}

static void conclude(const Search *search, char **suspects)
{
    Bisection *result = search->result;
    for (char **suspect = suspects; *suspect; suspect++)
        texts_add(result->range, *suspect);
    if (result->range->len != 1)
        return;
    result->revision = g_strdup(suspects[0]);
    g_autofree char *subject = git_read(&search->git, NULL, "log", "-1", "--no-show-signature", "--format=%s",
                                        suspects[0], "--", NULL);
    result->subject = secrets_mask(cli_secrets(), subject);
    result->revision_ratio = ((const BisectionStep *)list_find(result->steps, suspects[0]))->ratio;
}

static bool narrow(const Search *search, GError **error)
{
    const char *bad = search->result->bad;
    g_autoptr(GString) goods = g_string_new(NULL);
    g_string_printf(goods, "^%s\n", search->result->good);
    for (guint skips = 0;;) {
        g_auto(GStrv) suspects = list_suspects(search, bad, goods, error);
        if (!suspects)
            return false;
        const char *commit = choose(suspects, search->result, skips);
        if (!commit) {
            conclude(search, suspects);
            return true;
        }
        cli_say("%u commits are left", g_strv_length(suspects));
        const BisectionStep *step = take_step(search, commit, error);
        if (!step)
            return false;
        skips = step->result == STEP_SKIPPED ? skips + 1 : 0;
        if (is_before(step))
            g_string_append_printf(goods, "^%s\n", commit);
        else if (step->result != STEP_SKIPPED)
            bad = step->revision;
    }
}

/* Where the good commit is on another branch, the difference may be something that it gained. Then the result
 * gets an `error`. */
static bool check_fork(const Search *search, GError **error)
{
    Bisection *result = search->result;
    g_autofree char *fork = git_read(&search->git, NULL, "merge-base", result->good, result->bad, NULL);
    if (!fork)
        result->error = g_strdup("the two have no history in common");
    if (!fork || streq(fork, result->good))
        return true;
    const BisectionStep *step = take_step(search, fork, error);
    if (!step)
        return false;
    if (is_before(step))
        return true;
    const char *why = "could not be judged";
    if (step->result == STEP_BAD)
        why = "is bad too, so the difference is something that the good one gained";
    else if (step->result == STEP_FASTER)
        why = "is faster too, so the difference is something that the old one lost";
    result->error = g_strdup_printf("they part at %.10s, which %s: rebase onto the %s one", fork, why,
                                    result->kind == REGRESSION_FASTER ? "old" : "good");
    return true;
}

/* The cases that changed between the ends, besides the one that was sought, and then NULL. */
static GPtrArray *list_bystanders(const Search *search)
{
    g_autofree char *job = g_strdup_printf("%" PRId64, search->origin ? search->origin : search->ends);
    g_autoptr(Report) report = fetch_report(search->link, job, false, NULL);
    GPtrArray *names = texts_new();
    for (guint i = 0; report && i < report->cases->len; i++) {
        const ReportRow *row = report->cases->pdata[i];
        bool has_changed = row->verdict == VERDICT_SLOWER || row->verdict == VERDICT_FASTER;
        if (has_changed && !streq(row->name, search->result->case_name))
            texts_add(names, row->name);
    }
    g_ptr_array_add(names, NULL);
    return names;
}

/* One more job shows history which other changes are the same commit's. The finding stands without it. */
static void confirm(Search search)
{
    Bisection *result = search.result;
    g_autofree char *first = g_strconcat(result->revision, "^", NULL);
    g_autofree char *parent = git_read(&search.git, NULL, "rev-parse", "--verify", "--quiet", first, NULL);
    if (!parent || (streq(parent, result->good) && streq(result->revision, result->bad)))
        return;
    g_autoptr(GPtrArray) names = list_bystanders(&search);
    if (!names->pdata[0])
        return;
    cli_say("measuring the other cases that changed, on %.10s and its parent", result->revision);
    Bisection neighbours = *result;
    neighbours.good = parent;
    search.result = &neighbours;
    search.cases = (const char *const *)names->pdata;
    g_autoptr(Judgement) judgement = measure(&search, result->revision, NULL);
    result->confirmation = judgement ? judgement->step->job : 0;
}

/* If the ends differ, the rest of the search is about the case in which they differ most. */
static bool search_commits(Search search, GError **error)
{
    Bisection *result = search.result;
    cli_say("comparing %.10s with %.10s", result->bad, result->good);
    search.submission->pair->speed_up = false;
    g_autoptr(Judgement) ends = measure(&search, result->bad, error);
    if (!ends)
        return false;
    result->confirmed = ends->kind != REGRESSION_NONE;
    result->kind = ends->kind;
    result->case_name = g_strdup(ends->case_name);
    result->ratio = ends->ratio;
    result->doubt = g_strdup(ends->doubt);
    result->counter = g_strdup(ends->counter);
    result->kernel = g_strdup(ends->kernel);
    search.submission->pair->speed_up = ends->kind == REGRESSION_FASTER;
    search.ends = note_step(result, result->bad, ends)->job;
    if (!result->confirmed)
        return true;
    const char *const worst[] = { result->case_name, NULL };
    search.cases = ends->selects ? worst : NULL;
    if (!check_fork(&search, error) || (!result->error && !narrow(&search, error)))
        return false;
    if (result->revision && ends->selects && regression_is_of_speed(result->kind))
        confirm(search);
    return true;
}

/* Sets `*commit`, and returns the folder of a repository that has it. */
static char *find_commit(const char *source, const char *ref, GHashTable *fetched, char **commit,
                         GError **error)
{
    g_autofree char *dir =
        spec_source_is_url(source) ? mirror_fetch(source, ref, fetched, error) : g_strdup(source);
    if (!dir)
        return NULL;
    *commit = refs_resolve(dir, ref, error);
    return *commit ? g_steal_pointer(&dir) : NULL;
}

/* Sets the result's ends, and returns the folder of a repository that has what is between them. */
static char *find_ends(Bisection *result, const char *source, const char *good, const char *bad,
                       GError **error)
{
    g_autoptr(GHashTable) fetched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *first = find_commit(source, good, fetched, &result->good, error);
    g_autofree char *dir = first ? find_commit(source, bad, fetched, &result->bad, error) : NULL;
    if (!dir)
        return NULL;
    const Git git = { .dir = dir };
    if (refs_are_shallow(&git) && !git_run(&git, NULL, "merge-base", result->good, result->bad, NULL))
        return fail_null(
            error, ERROR_INPUT,
            "%s is a shallow clone, which lacks the commits in between: fetch more of its history", source);
    if (git_run(&git, NULL, "merge-base", "--is-ancestor", result->bad, result->good, NULL))
        return fail_null(
            error, ERROR_INPUT,
            "no commit leads from %.10s to %.10s: the good one comes first, or for a speed-up the older",
            result->good, result->bad);
    return g_steal_pointer(&dir);
}

static void prepare_steps(Submission *submission, const Spec *spec)
{
    /* Its jobs keep out of the history that they are about. */
    g_autofree char *name =
        g_strdup_printf(BISECT_PREFIX "%.150s", submission->name ? submission->name : spec->name);
    if (submission->point->len && !submission->name)
        name[strcspn(name, "[")] = '\0';
    set_text(&submission->name, name);
    submission->priority = spec->priority;
    if (spec->measure.max_rounds < FEWEST_ROUNDS)
        submission->rounds = FEWEST_ROUNDS;
    g_ptr_array_set_size(submission->pins, 0);
    set_text(&submission->fingerprint, NULL);
    submission->run = submission->rerun_of = 0;
}

static Bisection *run_search(Search search, const char *good, const char *bad, GError **error)
{
    g_autoptr(Spec) spec = load_pair(search.submission, good, bad, error);
    if (!spec)
        return NULL;
    if (json_object_size(spec->sweep))
        return fail_null(error, ERROR_INPUT, "a sweep cannot be bisected as a whole: name one of its jobs");
    g_autoptr(Bisection) result = bisection_new();
    const Variant *baseline = spec->variants->pdata[0];
    g_autofree char *repository = find_ends(result, baseline->source, good, bad, error);
    if (!repository)
        return NULL;
    if (!search.submission->pair->suite && !spec->bisected_tree)
        search.submission->pair->suite = g_strdup(result->bad);
    prepare_steps(search.submission, spec);
    search.result = result;
    search.git.dir = repository;
    if (!search_commits(search, error))
        return NULL;
    /* History finds it there, even if it started from no job, or from another user's. */
    bisect_annotate(search.link, ((const BisectionStep *)result->steps->pdata[0])->job, result);
    return g_steal_pointer(&result);
}

Bisection *bisect_between(Link *link, Submission *submission, const char *good, const char *bad,
                          GError **error)
{
    return run_search((Search){ .link = link, .submission = submission }, good, bad, error);
}

static bool check_ends(const BisectionEnds *ends, GError **error)
{
    if (ends->sweep)
        return fail(error, ERROR_INPUT, "job %" PRId64 " is a sweep: name one of its jobs", ends->job);
    if (!ends->good || !ends->bad)
        return fail(error, ERROR_INPUT,
                    "job %" PRId64 " does not compare two commits: use matrixctl bisect SPEC OLD NEW",
                    ends->job);
    if (streq(ends->good, ends->bad))
        return fail(error, ERROR_INPUT,
                    "both variants of job %" PRId64 " are at %.10s, so no commit is to blame%s", ends->job,
                    ends->good, ends->dirty ? ": they differ in uncommitted changes" : "");
    return true;
}

Bisection *bisect_job(Link *link, const char *job, char **cases, GError **error)
{
    g_autoptr(BisectionEnds) ends = link_ask_record(link, json_pack("{ss ss}", "op", "ends", "job", job),
                                                    "ends", bisection_ends_type(), error);
    if (!ends)
        return NULL;
    g_autoptr(Submission) submission = submission_fetch(link, ends->job, error);
    if (!submission || !check_ends(ends, error))
        return NULL;
    /* The job may have been in a hurry, but a search is for the cause too. */
    submission->verdicts_only = false;
    if (!submission->pair)
        submission->pair = commit_pair_copy(&(CommitPair){ .variant = ends->variant });
    if (!submission->pair->suite && !ends->dirty)
        submission->pair->suite = g_strdup(ends->bad);
    const char *const worst[] = { ends->worst_case, NULL };
    Search search = { .link = link, .submission = submission, .cases = (const char *const *)cases };
    if (!cases && ends->worst_case) {
        search.cases = worst;
        search.origin = ends->job;
    }
    Bisection *result = run_search(search, ends->good, ends->bad, error);
    if (!result)
        return NULL;
    result->dirty = ends->dirty;
    bisect_annotate(link, ends->job, result);
    return result;
}

void bisect_annotate(Link *link, int64_t job, const Bisection *result)
{
    link_tell(link,
              json_pack("{ss sI so}", "op", "annotate", "job", (json_int_t)job, "bisect",
                        bisection_to_json(result)),
              NULL);
}

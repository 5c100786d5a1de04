#include "daemon/runner/verify.h"

#include "daemon/runner/catalog.h"
#include "daemon/runner/provenance.h"
#include "daemon/runner/tree.h"
#include "schema/util/fs.h"

/* Tells a Python worker whose trees are whose, so that it can refuse to import from the wrong one. */
static bool raise_fence(Worker *worker, const Side *side, GError **error)
{
    const Run *run = side->run;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *worker_dir = g_build_filename(run->cache_dir, "python", NULL);
    g_autofree char *name_cache = side_expand(side, "${MATRIX_CACHE}");
    g_strv_builder_add_many(builder, "fence", "own", side->slot, "own", side_start_dir(side), "own", run->dir,
                            "own", worker_dir, "own", name_cache, NULL);
    EACH(const Side, other, run->sides) {
        g_autofree char *kind = g_strconcat("variant:", other->variant->name, NULL);
        if (!streq(other->slot, side->slot))
            g_strv_builder_add_many(builder, kind, other->slot, NULL);
        /* A side with no sources of its own, such as a released package, may well use a tool from that
         * checkout. */
        if (other->pin->origin && (side->source_dir || other->variant->in_place))
            g_strv_builder_add_many(builder, "original", other->pin->origin, NULL);
    }
    g_auto(GStrv) fields = g_strv_builder_end(builder);
    worker_send_fields(worker, (const char *const *)fields);
    return worker_receive_ok(worker, worker_load_limit_ns(worker), error);
}

static bool await_worker(Worker *worker, const Side *side, GError **error)
{
    return worker_await(worker, error) &&
           (side->variant->workload.kind != WORKLOAD_PYTHON || raise_fence(worker, side, error));
}

static bool describe(Run *run, const Side *side, Worker *worker, GError **error)
{
    worker_send(worker, "describe", NULL);
    g_auto(GStrv) fields = worker_receive(worker, worker_load_limit_ns(worker), error);
    json_t *facts = fields && fields[1] ? json_loads(fields[1], 0, NULL) : NULL;
    if (facts)
        run_record_environment(run, side, facts);
    if (facts && fields[2])
        run_side(run, side->position)->imports_own_tree = true;
    return fields != NULL;
}

static json_t *call_once(const Trial *trial, Leg *leg, Worker *worker, const char *path, GError **error)
{
    int64_t known_ns = 0, started = monotonic_ns();
    for (guint i = 0; i < trial->run->sides->len; i++)
        known_ns = MAX(known_ns, trial->legs[i].verify_ns);
    int64_t limit_ns = trial_hang_limit_ns(trial, known_ns);
    double total_ns[TIME_N_METRICS];

    worker_send_open(worker, trial->id, false);
    if (!worker_receive_ok(worker, limit_ns, error))
        return NULL;
    worker_send_run(worker, 0, 1);
    if (!worker_receive_times(worker, limit_ns, total_ns, error))
        return NULL;
    worker_send(worker, "close", path, NULL);
    json_t *remarks = worker_receive_remarks(worker, limit_ns, error);
    leg->verify_ns = monotonic_ns() - started;
    leg->first_call_ns = total_ns[TIME_COMPLETED];
    return remarks;
}

static bool find_mismatch(const Trial *trial, const Leg *leg, const char *path, const json_t *remarks,
                          char **mismatch, GError **error)
{
    const char *name = leg->side->variant->name;
    *mismatch = g_strdup(json_get_text(remarks, "mismatch"));
    if (!*mismatch && json_get_text(remarks, "expected")) {
        g_autofree char *expected = g_strconcat(path, ".expected", NULL);
        if (!trial_compare(trial, expected, NULL, path, name, false, mismatch, error))
            return false;
    }
    if (*mismatch || !trial->reference)
        return true;
    g_autofree char *reference = trial_outcome_path(trial, trial->reference);
    return trial_compare(trial, reference, trial->reference->side->variant->name, path, name, false, mismatch,
                         error);
}

static bool judge(Trial *trial, Leg *leg, const char *path, const json_t *remarks, GError **error)
{
    g_autofree char *mismatch = NULL;
    if (!find_mismatch(trial, leg, path, remarks, &mismatch, error))
        return false;
    const char *empty = json_get_text(remarks, "empty");
    if (mismatch) {
        bool printed =
            leg->side->variant->workload.kind == WORKLOAD_COMMAND && g_str_has_prefix(mismatch, "output");
        g_autofree char *detail = g_strconcat(
            mismatch, printed ? "; if the output may differ, set parity.output: false" : "", NULL);
        leg_set(leg, PARITY_FAILED, detail);
    } else if (!empty &&
               (json_get_text(remarks, "expected") || json_get_text(remarks, "raised") || trial->reference)) {
        leg_set(leg, PARITY_PASSED, NULL);
    } else {
        leg_set(leg, PARITY_UNCHECKED, empty);
    }
    if (trial->reference && trial->reference->parity == PARITY_UNCHECKED && !trial->reference->detail)
        leg_set(&trial->legs[trial->reference->side->position], PARITY_PASSED, NULL);

    leg->untimed = g_strdup(json_get_text(remarks, "untimed"));
    g_auto(GStrv) notes = g_strsplit(json_get_text_or(remarks, "note", ""), "\n", -1);
    for (char **note = notes; *note; note++)
        if (**note)
            trial_note(trial, "%s", *note);
    if (streq(json_get_text(remarks, "raised"), "finish"))
        trial_note(trial, "%s raises the exception on completion, not in the call", leg->side->variant->name);
    return true;
}

static bool verify_leg(Trial *trial, Leg *leg, Worker *worker, GError **error)
{
    const Spec *spec = trial->run->spec;
    g_autofree char *path = trial_outcome_path(trial, leg);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) remarks = call_once(trial, leg, worker, path, &problem);
    if (!remarks)
        return leg_absorb(leg, problem, "", error);
    /* A command's exit status is only a result, and two variants may fail alike. */
    if (json_get_text(remarks, "nonzero"))
        room_note_failure(trial->run->room);
    if (!judge(trial, leg, path, remarks, error))
        return false;
    /* Where the spec's reference cannot serve, the baseline does. */
    guint position = leg->side->position;
    if (!trial->reference && leg_is_sound(leg) && (position == spec->reference || position == spec->baseline))
        trial->reference = leg;
    else
        unlink(path);
    return true;
}

/* Takes `first_worker`, which may be NULL, and replaces it whenever a case breaks it. */
static bool verify_side(Run *run, const Side *side, Worker *first_worker, const GPtrArray *trials,
                        GError **error)
{
    g_autoptr(Worker) worker = first_worker;
    run_progress(run, "verifying %s", side->variant->name);
    int64_t reported = monotonic_ns();
    EACH(Trial, trial, trials) {
        Leg *leg = &trial->legs[side->position];
        if (!leg->listed)
            continue;
        if (!worker_is_usable(worker)) {
            worker_free(worker);
            worker = worker_start(run, side, PASS_VERIFY, 0, error);
            if (!worker || !await_worker(worker, side, error))
                return false;
        }
        if (!verify_leg(trial, leg, worker, error))
            return false;
        if (monotonic_ns() - reported > 2 * SECOND_NS) {
            run_progress(run, "verifying %s: %u of %u cases", side->variant->name, trial_index + 1,
                         trials->len);
            reported = monotonic_ns();
        }
    }
    if (!worker_is_usable(worker) || side->variant->workload.kind == WORKLOAD_COMMAND)
        return true;
    run_record_environment(run, side,
                           json_pack("{so}", "libraries", provenance_libraries(side, worker_pid(worker))));
    /* Again, since the cases may have imported more. */
    return side->imports_own_tree || !side->source_dir || describe(run, side, worker, error);
}

/* Different sources, one interpreter and no build: then nothing but an import can tell the sides apart. */
static void warn_of_unused_sources(Run *run)
{
    const Side *first = run_side(run, 0);
    bool differ = false;
    EACH(const Side, side, run->sides) {
        if (!side->pin->trees->len || !side->interpreter || !streq(side->interpreter, first->interpreter) ||
            side->variant->build || side->imports_own_tree)
            return;
        differ = differ || !streq(g_array_index(side->pin->trees, PinnedTree, 0).commit,
                                  g_array_index(first->pin->trees, PinnedTree, 0).commit);
    }
    if (differ)
        run_note(run, "No variant imported anything from its own checkout, so all may have measured one "
                      "installed copy: "
                      "put the package's folder on PYTHONPATH, as in ${MATRIX_SOURCE}/python.");
}

static GPtrArray *verify_all(Run *run, GError **error)
{
    g_autoptr(GPtrArray) workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_free);
    g_autoptr(Catalog) catalog = catalog_new(run);
    run_progress(run, "loading the workload");
    /* One at a time, so that what a failing one logs is its own. */
    EACH(const Side, side, run->sides) {
        g_autoptr(Worker) worker = worker_start(run, side, PASS_VERIFY, 0, error);
        if (!worker || !await_worker(worker, side, error) || !catalog_add(catalog, side, worker, error) ||
            !describe(run, side, worker, error))
            return NULL;
        /* A GPU may have room for only one side at a time. */
        g_ptr_array_add(workers, side->variant->on_gpu ? NULL : g_steal_pointer(&worker));
    }
    g_autoptr(GPtrArray) trials = catalog_finish(catalog, error);
    if (!trials)
        return NULL;

    /* The reference goes first and the baseline second, since the others are compared with them. */
    bool done[SPEC_MAX_VARIANTS] = { 0 };
    for (guint turn = 0; turn < workers->len + 2; turn++) {
        guint position = turn == 0 ? run->spec->reference : turn == 1 ? run->spec->baseline : turn - 2;
        if (!done[position] && !verify_side(run, run_side(run, position),
                                            g_steal_pointer(&workers->pdata[position]), trials, error))
            return NULL;
        done[position] = true;
    }
    warn_of_unused_sources(run);
    return g_steal_pointer(&trials);
}

GPtrArray *verify_pass(Run *run, GError **error)
{
    GPtrArray *trials = verify_all(run, error);
    tree_end(0);
    return trials;
}

#include "daemon/runner/passes/kernels/blame.h"

#include <math.h>

#include "daemon/gpu/code/symbols.h"
#include "daemon/gpu/tally.h"
#include "daemon/runner/passes/kernels/couples.h"
#include "daemon/stats/student.h"
#include "schema/util/robust.h"

/* For all of a case's kernels together. It is half of what is promised, since a trimmed mean of few rounds is
 * a little bolder than Student's t says. */
static const double false_blame = 0.005;
/* Of the largest cause for each other, and of the case's change for all together. */
static const double least_share = 0.05;
/* The step of the GPU's timer while it is traced. */
static const double tick_ns = 32;
enum { MAX_CAUSES = 10 };

typedef struct {
    uint64_t grid[3], block[3];
    bool varies; /* then it is the one with the most threads */
} Shape;

typedef struct {
    double total_ns, launches;
    Shape shape;
} Usage;

struct KernelRound {
    GHashTable *usages; /* by interned name */
    double calls;
};

/* One kernel of one variant, over the rounds that both have. */
typedef struct {
    const char *title;
    double *call_ns, *launches; /* per call, by round */
    size_t rounds;
    Shape shape;
} Track;

KernelRound *kernel_round_new(void)
{
    KernelRound *round = g_new0(KernelRound, 1);
    round->usages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return round;
}

void kernel_round_free(void *round)
{
    if (round)
        g_hash_table_unref(((KernelRound *)round)->usages);
    g_free(round);
}

static double threads_of(const Shape *shape)
{
    double threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= (double)shape->grid[axis] * (double)shape->block[axis];
    return threads;
}

static void merge_shape(Shape *kept, const Shape *other)
{
    bool differs = memcmp(kept->grid, other->grid, sizeof kept->grid) != 0 ||
                   memcmp(kept->block, other->block, sizeof kept->block) != 0;
    bool varies = kept->varies || other->varies || (differs && threads_of(kept) > 0);
    if (threads_of(other) > threads_of(kept))
        *kept = *other;
    kept->varies = varies;
}

static Usage *usage_of(KernelRound *round, const char *name)
{
    void *key = (void *)g_intern_string(name);
    if (!g_hash_table_contains(round->usages, key))
        g_hash_table_insert(round->usages, key, g_new0(Usage, 1));
    return g_hash_table_lookup(round->usages, key);
}

void kernel_round_add(KernelRound *round, const Trace *trace, int64_t calls)
{
    round->calls += (double)calls;
    usage_of(round, BLAME_IDLE)->total_ns += (double)tally_idle_ns(trace);
    EACH(const Event, event, trace->events) {
        if (!event_is_work(event))
            continue;
        const char *other = event->kind == EVENT_COPY ? BLAME_COPIES : BLAME_FILLS;
        Usage *usage = usage_of(round, event->kind == EVENT_KERNEL ? event->name : other);
        Shape shape = { 0 };
        memcpy(shape.grid, event->grid, sizeof shape.grid);
        memcpy(shape.block, event->block, sizeof shape.block);
        usage->total_ns += (double)(event->end_ns - event->start_ns);
        usage->launches++;
        merge_shape(&usage->shape, &shape);
    }
}

static void track_free(void *data)
{
    Track *track = data;
    g_free(track->call_ns);
    g_free(track->launches);
    g_free(track);
}

static Track *track_new(const char *title, size_t rounds)
{
    Track *track = g_new(Track, 1);
    *track = (Track){ title, g_new0(double, rounds), g_new0(double, rounds), .rounds = rounds };
    return track;
}

/* The kernels whose symbols have one title share a track. */
static GPtrArray *list_tracks(const GPtrArray *rounds, bool with_idle)
{
    GPtrArray *tracks = g_ptr_array_new_with_free_func(track_free);
    g_autoptr(GHashTable) titles = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_title = g_hash_table_new(NULL, NULL);
    EACH(const KernelRound, round, rounds) {
        GHashTableIter usages;
        void *name, *value;
        for (g_hash_table_iter_init(&usages, round->usages);
             g_hash_table_iter_next(&usages, &name, &value);) {
            if (!with_idle && streq(name, BLAME_IDLE))
                continue;
            if (!g_hash_table_contains(titles, name)) {
                g_autofree char *title = symbol_title(name);
                g_hash_table_insert(titles, name, (void *)g_intern_string(title));
            }
            char *title = g_hash_table_lookup(titles, name);
            Track *track = g_hash_table_lookup(by_title, title);
            if (!track) {
                track = track_new(title, rounds->len);
                g_ptr_array_add(tracks, track);
                g_hash_table_insert(by_title, title, track);
            }
            const Usage *usage = value;
            track->call_ns[round_index] += usage->total_ns / round->calls;
            track->launches[round_index] += usage->launches / round->calls;
            merge_shape(&track->shape, &usage->shape);
        }
    }
    return tracks;
}

static bool is_kernel(const Track *track)
{
    return !streq(track->title, BLAME_IDLE) && !streq(track->title, BLAME_COPIES) &&
           !streq(track->title, BLAME_FILLS);
}

static char *key_title(const void *item)
{
    return g_strdup(((const Track *)item)->title);
}

static char *key_template(const void *item)
{
    return is_kernel(item) ? title_abbreviate(((const Track *)item)->title, KEEP_TEMPLATE) : NULL;
}

static char *key_bare_name(const void *item)
{
    return is_kernel(item) ? title_abbreviate(((const Track *)item)->title, KEEP_NAME) : NULL;
}

static char *key_launches(const void *item)
{
    const Track *track = item;
    double launches = robust_median(track->launches, track->rounds);
    return is_kernel(track) ? g_strdup_printf("%g %.0f", launches, threads_of(&track->shape)) : NULL;
}

static char *key_any(const void *item)
{
    return is_kernel(item) ? g_strdup("") : NULL;
}

/* With which two are paired only if neither has a rival. */
static char *no_title(const void *item)
{
    return g_strdup("");
}

/* Those that stay single are paired with `nothing`. */
static GArray *pair_tracks(GPtrArray *before, GPtrArray *after, Track *nothing)
{
    static const CoupleRule rules[] = {
        { key_title, NULL },        { key_template, key_title }, { key_bare_name, key_title },
        { key_launches, no_title }, { key_any, no_title },
    };
    GArray *couples = g_array_new(false, false, sizeof(Couple));
    g_autoptr(GPtrArray) removed = g_ptr_array_new();
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    g_ptr_array_extend(removed, before, NULL, NULL);
    g_ptr_array_extend(added, after, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        couples_form(couples, (GPtrArray *[]){ removed, added }, rules[i]);
    EACH(Track, track, removed)
        g_array_append_vals(couples, &(Couple){ { track, nothing } }, 1);
    EACH(Track, track, added)
        g_array_append_vals(couples, &(Couple){ { nothing, track } }, 1);
    return couples;
}

static void append_shape(GArray *extents, const uint64_t shape[3])
{
    for (int axis = 0; shape[0] && axis < 3; axis++)
        g_array_append_vals(extents, &(int64_t){ (int64_t)shape[axis] }, 1);
}

static int64_t launches_of(const Track *track)
{
    return llround(robust_median(track->launches, track->rounds));
}

static void describe(Cause *cause, const Track *before, const Track *after)
{
    const Track *latest = after->title ? after : before;
    cause->kind = CULPRIT_KERNEL;
    cause->name = g_strdup(latest->title);
    if (before->title && before->title != latest->title)
        cause->replaces = g_strdup(before->title);
    if (streq(latest->title, BLAME_IDLE)) {
        cause->hint = g_strdup("the GPU waits for the host to launch more; tracing itself widens these gaps");
        return;
    }
    cause->calls = count_pair_copy(&(CountPair){ launches_of(before), launches_of(after) });
    if (!is_kernel(latest))
        return;
    cause->grid = shape_pair_new();
    cause->block = shape_pair_new();
    append_shape(cause->grid->baseline, before->shape.grid);
    append_shape(cause->grid->value, after->shape.grid);
    append_shape(cause->block->baseline, before->shape.block);
    append_shape(cause->block->value, after->shape.block);
    if (before->shape.varies || after->shape.varies)
        cause->hint = g_strdup("its launches have several shapes, of which this is the largest");
}

/* NULL if the change may be noise, given that `tests` are made, or is too small to matter. */
static Cause *test_change(const Track *before, const Track *after, const BlameRule *rule, guint tests)
{
    size_t rounds = before->rounds;
    g_autofree double *differences = g_new(double, rounds);
    for (size_t i = 0; i < rounds; i++)
        differences[i] = after->call_ns[i] - before->call_ns[i];
    TrimmedMean change = robust_trimmed_mean(differences, rounds);
    NumberPair time_ns = { robust_trimmed_mean(before->call_ns, rounds).mean,
                           robust_trimmed_mean(after->call_ns, rounds).mean };
    /* Rounds can agree exactly, because each time is a whole number of ticks. */
    double error_ns = hypot(change.standard_error, tick_ns / sqrt(6 * (double)rounds));
    if (fabs(change.mean) < rule->threshold / 2 * time_ns.baseline ||
        !(student_two_tails(fabs(change.mean) / error_ns, change.df) < false_blame / tests))
        return NULL;
    double margin_ns = student_critical(0.05, change.df) * error_ns;
    Cause *cause = cause_new();
    cause->delta_ns = change.mean;
    cause->low_ns = change.mean - margin_ns;
    cause->high_ns = change.mean + margin_ns;
    cause->time_ns = number_pair_copy(&time_ns);
    describe(cause, before, after);
    return cause;
}

static int largest_first(const void *a, const void *b)
{
    const Cause *first = *(Cause *const *)a, *second = *(Cause *const *)b;
    if (fabs(first->delta_ns) != fabs(second->delta_ns))
        return fabs(first->delta_ns) > fabs(second->delta_ns) ? -1 : 1;
    return strcmp(first->name, second->name);
}

static void keep_largest(GPtrArray *found, const BlameRule *rule, GPtrArray *causes)
{
    double total_ns = 0;
    EACH(const Cause, cause, found)
        total_ns += fabs(cause->delta_ns);
    if (total_ns < least_share * fabs(rule->change_ns))
        return;
    g_ptr_array_sort(found, largest_first);
    EACH(const Cause, cause, found)
        if (cause_index < MAX_CAUSES &&
            fabs(cause->delta_ns) >= least_share * fabs(((Cause *)found->pdata[0])->delta_ns))
            g_ptr_array_add(causes, cause_copy(cause));
}

void blame_kernels(const GPtrArray *baseline, const GPtrArray *own, const BlameRule *rule, GPtrArray *causes)
{
    g_autoptr(GPtrArray) baseline_rounds = g_ptr_array_new();
    g_autoptr(GPtrArray) own_rounds = g_ptr_array_new();
    for (guint i = 0; i < MIN(baseline->len, own->len); i++) {
        if (baseline->pdata[i] && own->pdata[i]) {
            g_ptr_array_add(baseline_rounds, baseline->pdata[i]);
            g_ptr_array_add(own_rounds, own->pdata[i]);
        }
    }
    if (own_rounds->len < 2)
        return;
    g_autoptr(GPtrArray) before = list_tracks(baseline_rounds, rule->with_idle);
    g_autoptr(GPtrArray) after = list_tracks(own_rounds, rule->with_idle);
    Track *nothing = track_new(NULL, own_rounds->len);
    g_autoptr(GArray) couples = pair_tracks(before, after, nothing);
    g_autoptr(GPtrArray) found = records_new(cause_type());
    for (guint i = 0; i < couples->len; i++) {
        const Couple *couple = &g_array_index(couples, Couple, i);
        Cause *cause = test_change(couple->of[BEFORE], couple->of[AFTER], rule, couples->len);
        if (cause)
            g_ptr_array_add(found, cause);
    }
    keep_largest(found, rule, causes);
    track_free(nothing);
}

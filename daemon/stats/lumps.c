#include "daemon/stats/lumps.h"

#include <glib.h>
#include <math.h>

#include "schema/util/robust.h"

enum { NEIGHBOURS = 32 };
/* A slice is slow past this multiple of a usual one. A core that is shared varies by up to 1.6. */
static const double slow = 1.8;
static const double large_ns = 150e3;
/* Filling the caches again after another process takes up to this long, and counts as own time. */
static const double refill_ns = 1e6;
/* Shares of the total time. On a loaded virtual machine, small lumps take up to a tenth of any code's. */
static const double notable = 0.05, notable_if_small = 0.15, notable_beyond_other = 0.08;

/* Below the median, since half of the slices may be slow. */
double lumps_usual_ns(const double *slices_ns, size_t count)
{
    g_autofree double *sorted = robust_sorted(slices_ns, count);
    return count ? sorted[count / 3] : NAN;
}

static void add_excess(Excess *excess, double ns)
{
    excess->ns += ns;
    excess->squares += ns * ns;
}

void lumps_add_one(Lumps *lumps, double slice_ns, double usual_ns, double calls)
{
    lumps->calls += calls;
    lumps->total_ns += slice_ns;
    if (usual_ns <= 0 || slice_ns <= slow * usual_ns)
        return;
    add_excess(&lumps->all, slice_ns - usual_ns);
    if (slice_ns - usual_ns > large_ns)
        add_excess(&lumps->large, slice_ns - usual_ns);
}

void lumps_add(Lumps *lumps, const Slice *slices, size_t count, double calls_per_slice, bool by_own_time)
{
    bool refilling = false;
    for (size_t start = 0, size; start < count; start += size) {
        const Slice *window = slices + start;
        double times_ns[2 * NEIGHBOURS];
        size = count - start < 2 * NEIGHBOURS ? count - start : NEIGHBOURS;
        for (size_t i = 0; i < size; i++)
            times_ns[i] = by_own_time && window[i].own_ns >= 0 ? window[i].own_ns : window[i].wall_ns;
        double usual_ns = lumps_usual_ns(times_ns, size);
        for (size_t i = 0; i < size; i++) {
            refilling = window[i].switched || (refilling && times_ns[i] > slow * usual_ns);
            bool excused = by_own_time && refilling && times_ns[i] - usual_ns < refill_ns;
            lumps_add_one(lumps, excused ? usual_ns : times_ns[i], usual_ns, calls_per_slice);
        }
    }
}

double lumps_per_call_ns(const Lumps *lumps)
{
    return lumps->all.ns / lumps->calls;
}

static double share(const Lumps *lumps, const Excess *excess)
{
    return excess->ns > 0 ? excess->ns / lumps->total_ns : 0;
}

/* Kish's effective sample size: n for n equal lumps, and about 1 for a large one among small ones. */
static double effective_count(const Excess *excess)
{
    return excess->ns > 0 ? excess->ns * excess->ns / excess->squares : 0;
}

static const Excess *weightiest(const Lumps *lumps)
{
    return share(lumps, &lumps->large) >= notable ? &lumps->large : &lumps->all;
}

double lumps_period(const Lumps *lumps)
{
    return lumps->all.ns > 0 ? lumps->calls / effective_count(weightiest(lumps)) : 0;
}

bool lumps_matter(const Lumps *lumps, const Lumps *other)
{
    double all = share(lumps, &lumps->all);
    if (share(lumps, &lumps->large) >= notable || all >= notable_if_small)
        return true;
    return other->calls > 0 && all - share(other, &other->all) >= notable_beyond_other;
}

/* Two accidents count for 2 at most, and a table that doubles four times for 2.6. */
bool lumps_recur(const Lumps *lumps, const Lumps *other)
{
    return lumps_matter(lumps, other) && effective_count(weightiest(lumps)) > 2.4;
}

/* By how much a's lumps exceed b's, each for a unit of its own, and the standard error of that. The variance
 * of a compound Poisson sum is estimated by the sum of its terms' squares. */
typedef struct {
    double size, error;
} Gap;

static Gap gap(const Lumps *a, double a_units, const Lumps *b, double b_units)
{
    return (Gap){ a->all.ns / a_units - b->all.ns / b_units,
                  sqrt(a->all.squares / pow(a_units, 2) + b->all.squares / pow(b_units, 2)) };
}

/* The machine's lumps may be the same for each call, or for each second, so the code's must differ both ways.
 */
static bool differ_by(const Lumps *a, const Lumps *b, double errors)
{
    if (a->calls == 0 || b->calls == 0)
        return false;
    Gap per_call = gap(a, a->calls, b, b->calls),
        per_time = gap(a, a->total_ns - a->all.ns, b, b->total_ns - b->all.ns);
    double a_usual_ns = (a->total_ns - a->all.ns) / a->calls,
           b_usual_ns = (b->total_ns - b->all.ns) / b->calls;
    /* Totals of wall time are noisy, which is not worth it to refine a change that is plain without them. */
    double least_ns = fmax(notable * fmax(a_usual_ns, b_usual_ns), fabs(a_usual_ns - b_usual_ns) / 2);
    return per_call.size * per_time.size > 0 &&
           fabs(per_call.size) > fmax(least_ns, errors * per_call.error) &&
           fabs(per_time.size) > errors * per_time.error;
}

bool lumps_seem_to_differ(const Lumps *a, const Lumps *b)
{
    return differ_by(a, b, 0.5);
}

bool lumps_differ(const Lumps *a, const Lumps *b)
{
    return differ_by(a, b, 3);
}

#include "daemon/runner/passes/profile/flames.h"

#include <math.h>

enum { MOST_FLAMES = 400 };
static const double narrowest_share = 0.003;

typedef struct {
    const Function *function; /* NULL for the whole call */
    Shift shift;
    GPtrArray *callees;
} Path;

typedef struct {
    const Sampling *sampling;
    const Places *places;
    double narrowest_ns, least_ns;
    Bar bar, callee_bar, interval;
    GPtrArray *flames;
} Painter;

static void path_free(void *data)
{
    g_ptr_array_unref(((Path *)data)->callees);
    g_free(data);
}

static Path *add_path(GPtrArray *paths, const Function *function)
{
    Path *path = g_new0(Path, 1);
    path->function = function;
    path->callees = g_ptr_array_new();
    g_ptr_array_add(paths, path);
    return path;
}

static Path *find_callee(GPtrArray *paths, Path *caller, const Function *function)
{
    EACH(Path, callee, caller->callees)
        if (callee->function == function)
            return callee;
    Path *callee = add_path(paths, function);
    g_ptr_array_add(caller->callees, callee);
    return callee;
}

static double width_ns(const Path *path)
{
    return fmax(path->shift.ns[BEFORE], path->shift.ns[AFTER]);
}

static int widest_first(const void *first, const void *second)
{
    double a = width_ns(*(const Path *const *)first), b = width_ns(*(const Path *const *)second);
    return (a < b) - (a > b);
}

static double rounded(double ns)
{
    return round(ns * 1e3) / 1e3;
}

static void name_flame(Flame *flame, const Function *function, const Places *places)
{
    const Site *site = function_site(function);
    flame->name = g_strdup(site->name);
    if (site->path)
        flame->file = g_strdup(places_shorten(places, function_variant(function), site->path));
    else if (site->library)
        flame->file = g_path_get_basename(site->library);
    if (site->line)
        flame->line = site->line;
}

/* Below a change that is beyond noise, the bar is lower: the question is no longer whether there is one. */
static void paint(const Painter *painter, Path *path, int depth, Bar bar)
{
    Flame *flame = flame_new();
    if (path->function)
        name_flame(flame, path->function, painter->places);
    else
        flame->name = g_strdup("all");
    double delta_ns = shift_ns(&path->shift);
    double margin_ns = shift_interval_ns(&path->shift, painter->sampling, painter->interval);
    flame->depth = depth;
    flame->baseline_ns = rounded(path->shift.ns[BEFORE]);
    flame->value_ns = rounded(path->shift.ns[AFTER]);
    flame->low_ns = rounded(delta_ns - margin_ns);
    flame->high_ns = rounded(delta_ns + margin_ns);
    flame->changed =
        fabs(delta_ns) >= painter->least_ns && shift_passes(&path->shift, painter->sampling, bar);
    g_ptr_array_add(painter->flames, flame);
    g_ptr_array_sort(path->callees, widest_first);
    EACH(Path, callee, path->callees)
        if (width_ns(callee) > painter->narrowest_ns)
            paint(painter, callee, depth + 1, flame->changed ? painter->callee_bar : painter->bar);
}

void flames_list(const Contrast *contrast, const Places *places, BlameRule rule, GPtrArray *flames)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(path_free);
    Path *root = add_path(paths, NULL);
    EACH(const Stack, stack, contrast->stacks) {
        Path *path = root;
        shift_add(&path->shift, &stack->shift, 1);
        EACH(const Function, function, stack->functions) {
            path = find_callee(paths, path, function);
            shift_add(&path->shift, &stack->shift, 1);
        }
    }
    g_ptr_array_sort(paths, widest_first);
    double narrowest_ns = narrowest_share * width_ns(root);
    if (paths->len > MOST_FLAMES)
        narrowest_ns = fmax(narrowest_ns, width_ns(paths->pdata[MOST_FLAMES]));
    guint compared = 1;
    EACH(const Path, path, paths)
        compared += width_ns(path) >= fmax(narrowest_ns, rule.least_ns);
    const Sampling *sampling = &contrast->sampling;
    Painter painter = { sampling,
                        places,
                        narrowest_ns,
                        rule.least_ns,
                        shift_bar(sampling, rule.alpha / compared),
                        shift_bar(sampling, rule.alpha),
                        shift_bar(sampling, 0.05),
                        flames };
    paint(&painter, root, 0, shift_bar(sampling, rule.alpha));
}

#include "schema/spec/cases.h"

#include "schema/spec/globs.h"
#include "schema/util/text.h"

static void clear_value(void *data)
{
    CaseValue *value = data;
    g_free(value->axis);
    g_free(value->text);
}

Case *case_new(const char *benchmark)
{
    Case *self = g_new(Case, 1);
    *self = (Case){ g_strdup(benchmark), g_strdup(benchmark), g_array_new(false, false, sizeof(CaseValue)) };
    g_array_set_clear_func(self->values, clear_value);
    return self;
}

void case_add_value(Case *self, const char *axis, const char *text, bool is_integer)
{
    g_autofree char *before = self->name;
    bool first = self->values->len == 0;
    self->name =
        g_strdup_printf("%.*s%c%s=%s]", (int)strlen(before) - !first, before, first ? '[' : ',', axis, text);
    CaseValue value = { g_strdup(axis), g_strdup(text), is_integer };
    g_array_append_val(self->values, value);
}

void case_set_name(Case *self, const char *name)
{
    set_text(&self->name, name);
    g_free(self->benchmark);
    self->benchmark = g_strndup(name, *name == '[' ? strlen(name) : strcspn(name, "["));
}

void case_free(Case *self)
{
    if (!self)
        return;
    g_free(self->name);
    g_free(self->benchmark);
    g_array_unref(self->values);
    g_free(self);
}

const AxisValue *axis_find_value(const Axis *axis, const char *text)
{
    for (guint i = 0; i < axis->values->len; i++)
        if (streq(g_array_index(axis->values, AxisValue, i).text, text))
            return &g_array_index(axis->values, AxisValue, i);
    return NULL;
}

bool case_fits_axes(const Case *self, const GPtrArray *axes)
{
    for (guint i = 0; i < self->values->len; i++) {
        const CaseValue *value = &g_array_index(self->values, CaseValue, i);
        EACH(const Axis, axis, axes)
            if (streq(axis->name, value->axis) && !axis_find_value(axis, value->text))
                return false;
    }
    return true;
}

GPtrArray *cases_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)case_free);
}

double cases_per_benchmark(const GPtrArray *axes)
{
    double count = 1;
    EACH(const Axis, axis, axes)
        count *= axis->values->len;
    return count;
}

void cases_expand(GPtrArray *cases, const char *benchmark, const GPtrArray *axes)
{
    guint count = (guint)cases_per_benchmark(axes);
    for (guint number = 0; number < count; number++) {
        Case *next = case_new(benchmark);
        guint stride = count;
        EACH(const Axis, axis, axes) {
            stride /= axis->values->len;
            const AxisValue *value =
                &g_array_index(axis->values, AxisValue, number / stride % axis->values->len);
            case_add_value(next, axis->name, value->text, value->is_integer);
        }
        g_ptr_array_add(cases, next);
    }
}

static bool fail_no_match(const GPtrArray *cases, const char *glob, GError **error)
{
    if (cases->len == 0)
        return fail(error, ERROR_INPUT, "no case matches \"%s\": there are no cases", glob);
    g_autofree const char **names = g_new0(const char *, 2 * (size_t)cases->len + 1);
    EACH(const Case, candidate, cases) {
        names[candidate_index] = candidate->benchmark;
        names[cases->len + candidate_index] = candidate->name;
    }
    g_autofree char *word = g_strdup(glob);
    const char *nearest = text_nearest(g_strstrip(g_strdelimit(word, "*", ' ')), names);
    if (nearest)
        return fail(error, ERROR_INPUT, "no case matches \"%s\": did you mean \"%s\"?", glob, nearest);
    return fail(error, ERROR_INPUT, "no case matches \"%s\": the %u case%s named like \"%s\"", glob,
                cases->len, cases->len == 1 ? " is" : "s are", names[cases->len]);
}

bool cases_select(GPtrArray *cases, const GPtrArray *globs, GError **error)
{
    if (globs->len == 0)
        return true;
    g_autofree bool *wanted = g_new0(bool, cases->len);
    g_autoptr(Globs) matcher = globs_new(globs);
    EACH(const Case, candidate, cases)
        wanted[candidate_index] = globs_match_case(matcher, candidate->name, candidate->benchmark);
    EACH(const char, glob, globs)
        if (!globs_has_matched(matcher, glob_index))
            return fail_no_match(cases, glob, error);
    guint kept = 0;
    for (guint i = 0; i < cases->len; i++) {
        if (!wanted[i])
            continue;
        void *dropped = cases->pdata[kept];
        cases->pdata[kept++] = cases->pdata[i];
        cases->pdata[i] = dropped;
    }
    g_ptr_array_set_size(cases, (int)kept);
    return true;
}

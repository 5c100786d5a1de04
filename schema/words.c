#include "schema/words.h"

#include "schema/util/text.h"

const char *const job_state_names[] = { "queued", "building", "waiting",   "measuring",
                                        "done",   "failed",   "cancelled", NULL };
const char *const gate_names[] = { "pass", "incomplete", "fail", NULL };
const char *const parity_names[] = { "missing", "passed", "failed", "error", "unchecked", "skipped", NULL };
const char *const verdict_names[] = { "unsure", "faster", "slower", "same", NULL };

bool name_is_selected(const char *glob, const char *name)
{
    g_autofree char *with_axes = g_strconcat(glob, "[*", NULL);
    g_autofree char *with_arguments = g_strconcat(glob, "/*", NULL);
    return text_matches(glob, name) || text_matches(with_axes, name) || text_matches(with_arguments, name);
}

bool parity_is_absent(Parity parity)
{
    return parity == PARITY_MISSING || parity == PARITY_SKIPPED;
}

bool parity_is_sound(Parity parity)
{
    return parity == PARITY_PASSED || parity == PARITY_UNCHECKED;
}

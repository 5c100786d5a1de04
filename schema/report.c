#include "schema/report.h"

#include "schema/util/text.h"

const char *const result_names[] = { "failed", "error",   "slower",  "unsure",  "faster", "same",
                                     "timed",  "untimed", "missing", "skipped", NULL };

Result report_result(const json_t *row)
{
    int result = text_index(json_get_text(row, "parity"), result_names);
    if (result < 0)
        result = text_index(json_get_text(row, "verdict"), result_names);
    if (result >= 0)
        return (Result)result;
    return json_get_int(row, "rounds") && json_is_null(json_object_get(row, "baseline_parity"))
               ? RESULT_TIMED
               : RESULT_UNTIMED;
}

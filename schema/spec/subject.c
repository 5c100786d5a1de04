#include "schema/spec/subject.h"

const Variant *spec_subject(const Spec *spec)
{
    const Variant *subject = NULL;
    EACH(const Variant, variant, spec->variants) {
        bool has_sources = variant->path || (variant->ref && !streq(variant->ref, SPEC_LAST));
        bool is_baseline = variant_index == spec->baseline;
        if (has_sources && (is_baseline ? !subject : variant_index != spec->reference))
            subject = variant;
    }
    return subject;
}

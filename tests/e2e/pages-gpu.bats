#!/usr/bin/env bats
# The page of a job on the scripted GPU.

load pages
load fakes

@test "pages: a GPU report shows what changed in the trace" {
    needs_browser
    gpu_job "${QUICK[@]}" <<'END'
MX_BENCH(check)
{
    while (mx_next(mx)) {
        for (int i = 0; i < 3 - CANDIDATE; i++)
            spin(mx_stream(mx), 20000);
        if (CANDIDATE)
            cudaStreamSynchronize(mx_stream(mx));
    }
}
END
    page 0 report.html submit job.yaml --wait
    browse report.html 'text:phrases=.remark.changes' 'text:changed=.trace .changed td:not(:last-child)' \
        'text:titles=h2' expand 'text:gaps=.content details.remark'
    json '(.phrases[0] | startswith("+1 cudaStreamSynchronize, kernels 3 → 2")) and (.titles | index("What else changed"))'
    json '.changed | join(" ") | startswith("spin_kernel(long) 3 2 −1") and contains("cudaStreamSynchronize 0 1 +1")'
    json '.gaps[0] | contains("pool_allocs")'
}

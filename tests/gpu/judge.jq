# What the steps ask of reports and raw traces. A judgement is {ok, found}.

def shown: if . == null then "null" elif fabs >= 100 then round | tostring else . * 1000 | round / 1000 | tostring end;

# Of a report.
def finished: if .state == "done" then . else error("the job is \(.state): \(.error.message)") end;
def row($name): first(finished.cases[] | select(.case == $name)) // error("there is no case \($name)");

# Of a case. A metric that is missing is an error, since jq would take null for a small number.
def value($name):
    .metrics[$name].value // error("\(.case) has no \($name): \(.metrics[$name].why // .detail)");
def times:
    . as $case | ["device_ns", "kernel_ns", "event_ns", "completed_ns", "host_ns"]
    | map("\(rtrimstr("_ns")) \($case.metrics[.].value | shown)") | join(", ") + " ns";
def first_use:
    "\(.case) \(value("first_call_builds")) builds of \(value("jit_builds")),"
    + " \(value("first_call_ns") / 1e6 | shown) ms against \(value("completed_ns") / 1e6 | shown) warm";
def by_gpu_time: .metrics.device_ns.verdict // error("\(.case) has no verdict on device_ns: \(.metrics.device_ns.why // .detail)");
def by_call: .verdict // error("\(.case) has no verdict: \(.detail // .parity)");
def is_change: IN("slower", "faster");
def ratios: "\(.verdict), \(.ratio | shown); GPU time \(.metrics.device_ns | "\(.verdict), \(.ratio | shown)")";

def tally: group_by(.) | map("\(length) \(.[0])") | join(", ");
def is_near($truth_ns): (. - $truth_ns | fabs) <= ([0.02 * $truth_ns, 1000] | max);

# A kernel that spins for a time also takes the time to start and end, which a spin of 0 shows. That is under 2% of
# the long spins, so they are judged as they are, and the short ones less that.
def known_kernel($ns):
    (if $ns < 200000 then row("spin[ns=0]") | value("device_ns") else 0 end) as $floor_ns
    | row("spin[ns=\($ns)]")
    | {ok: (value("device_ns") - $floor_ns | is_near($ns)),
       found: (times + (if $floor_ns > 0 then "; device less \($floor_ns | shown)" else "" end))};

# A verdict needs six rounds, so a case with fewer could not have been called changed.
def identical($least):
    finished.cases | map(select((by_call | is_change) or (by_gpu_time | is_change))) as $changed
    | map(select(.rounds >= 6)) as $judged
    | {ok: ($changed == [] and ($judged | length) >= $least),
       found: ("\($changed | length) changed of \($judged | length) with enough rounds; by the call \(map(by_call) | tally);"
           + " by GPU time \(map(by_gpu_time) | tally)" + ($changed | map("; \(.case) \(ratios)") | add // ""))};

def planted($variant):
    [finished.cases[] | select(.variant == $variant)]
    | {ok: (length >= 10 and 10 * (map(select(by_gpu_time == "slower")) | length) >= 9 * length),
       found: (group_by(.benchmark) | map("\(.[0].benchmark) \(map(by_gpu_time) | tally)"
           + " (about \(map(.metrics.device_ns.ratio) | sort | .[length / 2 | floor] | shown))") | join("; "))};

# Each case launches one kernel, once.
def blamed($variant):
    [finished.cases[] | select(.variant == $variant and by_gpu_time == "slower")
     | [.causes[] | select(.kind == "kernel" and .grid != null)][0]] as $causes
    | ($causes | map(select(. != null and .low_ns > 0 and .calls.value == 1 and .block.value[0] >= 1))) as $right
    | {ok: ($causes != [] and 10 * ($right | length) >= 9 * ($causes | length)),
       found: ("\($right | length) of \($causes | length)"
           + ($right | unique_by(.name) | map("; \(.name), \(.grid.value) blocks of \(.block.value)") | add // ""))};

def one_launch:
    finished.cases | {ok: (length > 0 and all(.parity == "passed" and value("kernel_launches") == 1)),
                      found: (map("\(.case) \(.parity), \(value("kernel_launches")) launched; \(times)") | join("; "))};

# Of a raw trace, as one string.
def records($kind): [split("\n")[] | split(" ") | select(.[0] == $kind)];
def count($kind): records($kind) | length;
def calls($name): records("call") | map(select(.[6] == $name));
def allocations($bytes): records("memory") | map(select(.[3] == "1" and .[5] == ($bytes | tostring))) | length;

# `enough` is asked of the number of kernels.
def whole_trace(enough):
    (records("call") | map({(.[1]): true}) | add // {}) as $calls
    | (records("kernel") | map(select($calls[.[1]] | not)) | length) as $strays
    | {ok: ((count("kernel") | enough) and $strays == 0 and count("lost") == 0 and count("end") > 0),
       found: (["\(count("kernel")) kernels", "\($strays) of them without a call", "\(count("call")) calls",
                (if count("end") == 0 then "no end" else empty end), (records("lost")[], records("cupti")[0:1][] | join(" "))]
           | join(", "))};

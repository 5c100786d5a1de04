# A report with causes, flames, kernels and costs, for shown-causes.bats.

def pair($before; $after): {baseline: $before, value: $after};

def long_name:
  "void thrust::detail::merge_sort<thrust::zip_iterator<thrust::tuple<" + ([range(40) | "thrust::device_ptr<float>"] | join(", "))
  + "> >, bool (*)(int, int)>(std::vector<int, std::allocator<int> > const&, unsigned long)";

def cause($name; $delta; $margin):
  {kind: "function", name: $name, delta_ns: $delta, low_ns: ($delta - $margin), high_ns: ($delta + $margin),
   time_ns: pair([0, -$delta] | max; [0, $delta] | max)};

def flame($depth; $name; $before; $after; $changed):
  {name: $name, depth: $depth, baseline_ns: $before, value_ns: $after, changed: $changed,
   low_ns: ($after - $before - 2000), high_ns: ($after - $before + 2000)};

def case($name; $verdict; $ratio):
  {case: $name, benchmark: $name, variant: "candidate", parity: "passed", baseline_parity: "passed", gate: "pass",
   verdict: $verdict, ratio: $ratio, low: ($ratio - 0.01), high: ($ratio + 0.01), rounds: 6,
   metrics: {completed_ns: pair(100000; 100000 * $ratio)}};

def unexplained($name; $why): case($name; "slower"; 1.05) + {profile: {why: $why}};

def field:
  case("field"; "slower"; 1.6) + {
    causes: [
      cause("_impl"; 54200; 5500) + {file: "awkward/operations/ak_without_named_axis.py", line: 52, calls: pair(0; 1), touched: true},
      cause(long_name; 26000; 1900) + {file: "sort.h", line: 7, touched: false, replaces: "old_sort", within: "memset"},
      cause("inflate"; 1260; 40) + {library: "libz.so.1", hint: "build libz.so.1 with -g"},
      cause("cached"; -20000; 3000) + {library: "libz.so.1", hint: "build libz.so.1 with -g"}],
    profile: {rounds: 6, samples: 3600, flames: [
      flame(0; "field"; 100000; 160000; true),
      flame(1; "select"; 50000; 130000; true),
      flame(2; "_impl"; 0; 54200; true) + {file: "awkward/operations/ak_without_named_axis.py", line: 52},
      flame(2; long_name; 20000; 46000; true) + {file: "sort.h", line: 7},
      flame(3; "memset"; 5000; 30000; true),
      flame(2; "noisy"; 20000; 25000; false),
      flame(1; "cached"; 20000; 0; true),
      flame(1; "steady"; 30000; 30000; false)]}};

def launch:
  case("launch"; "slower"; 1.2) + {causes: [cause("pick(float*, int const*)"; 20000; 300)
    + {kind: "kernel", calls: pair(2; 2), grid: pair([64, 1, 1]; [32, 2, 1]), block: pair([256, 1, 1]; [256, 1, 1])}]};

def cold:
  case("cold"; "same"; 1) + {changes: ["first call 50.0 ms → 100 ms"]} | .metrics += {
    first_call_ns: (pair(5e7; 1e8) + {verdict: "slower", ratio: 2, low: 1.9, high: 2.1}),
    cpu_ns: (pair(100000; 100100) + {verdict: "same", ratio: 1, low: 0.99, high: 1.01}),
    peak_rss_bytes: (pair(2097152; 1048576) + {verdict: "faster", ratio: 0.5, low: 0.49, high: 0.51}),
    jit_builds: pair(1; 3)};

def kernel($name):
  {variant: "candidate", name: $name, architecture: "sm_90", file: "libpick.so", changed: true, gate: "pass",
   registers: pair(31; 32), stack_bytes: pair(0; 0), shared_bytes: pair(1024; 1024), instructions: pair(112; 344),
   fp64_ops: pair(null; null), occupancy: pair(1; 0.75)};

def device_code:
  {device_code: [{variant: "candidate", kernels: 40, changed: 3, identical: false}],
   kernels: [
     kernel(long_name),
     kernel("fresh()") + {added: true, registers: pair(null; 8)},
     kernel("pick(float*, int const*)")
       + {stack_bytes: pair(0; 128), gate: "fail", notes: ["it now uses the stack"], diff: "kernels/pick.diff"}]};

def report($cases):
  {job: 1, name: "lib", state: "done", gate: "pass", settings: {measure: {metric: "completed_ns", threshold: 0.02}},
   variants: [{name: "baseline", role: "baseline", environment: {}}, {name: "candidate", role: "candidate", environment: {}}],
   cases: $cases,
   summary: ({cases: ($cases | length)} + ($cases | group_by(.verdict) | map({(.[0].verdict): length}) | add))};

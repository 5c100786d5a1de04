# Puts a value's type in its place wherever the machine or the moment decides it. With $timed, that includes all that
# follows from a real clock.
def typed: if type == "null" then . else "<\(type)>" end;
def mask(names): walk(if type == "object" then with_entries(if .key | IN(names) then .value |= typed else . end) else . end);

(.. | objects | .differences? | arrays) |= map(select(.key | test("^(variables.(N|SCALE|CANDIDATE)|build_command)$")))
| (.. | objects | .build? | objects) |= mask("key")
| mask("submitted", "started", "finished", "seed", "owner", "timing", "host", "os", "kernel", "architecture", "cpu", "cpus",
       "load", "load_after", "matrixd", "compiler", "variables", "libraries", "library_sha256", "spec_sha256")
| del(.. | objects | .governor, .cxx_compiler, .cuda_compiler)
| (.. | objects | .variants? | arrays | .[]) |= mask("device")
| if $timed then
    (.cases[] | select(.parity == "passed")) |= (mask("ratio", "low", "high", "verdict", "baseline", "value", "notes") | del(.detail))
    | .summary |= mask("ratio") | del(.notes)
  else . end

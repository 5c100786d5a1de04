# matrix-run with one more entry in its list of passes. This list is linked in place of the library's.
toy_passes = custom_target('toy-passes',
  input: '../../daemon/runner/passes/list.c',
  output: 'list.c',
  command: ['sed', 's/^#define PASSES(X)/& X(toy_pass)/', '@INPUT@'],
  capture: true)
executable('matrix-run-toy', '../../daemon/runner/main.c', 'pass.c', toy_passes, dependencies: runner_dep)

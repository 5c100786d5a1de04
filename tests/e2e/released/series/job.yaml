name: ${name}
vars: {name: same}
workload: {python: bench.py}
measure: {rounds: 1}

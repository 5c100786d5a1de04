def bench_f(case):
    case.measure(lambda: 1)

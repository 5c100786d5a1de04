"""One JAX function, on a stream of its own: a workload, and as a script, two calls to trace."""

import jax
import numpy

COUNT = 4096
EXPECTED = list(range(1, 2 * COUNT, 2))


def addition():
    numbers = jax.device_put(numpy.arange(COUNT, dtype=numpy.int32), jax.devices("gpu")[0])
    function = jax.jit(lambda values: 2 * values + 1)
    return lambda: function(numbers)


def bench_awaited(case):
    call = addition()
    case.measure(lambda: call().block_until_ready(), expected=EXPECTED)


def bench_returned(case):
    case.measure(addition(), expected=EXPECTED)


if __name__ == "__main__":
    call = addition()
    call()
    assert call().tolist() == EXPECTED

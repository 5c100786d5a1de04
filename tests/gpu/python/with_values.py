"""Results on the GPU, against those of NumPy and SciPy. The variant `wrong` changes one element of each."""

import os

import numpy

VARIANT = os.environ["MATRIX_VARIANT"]


def numbers():
    values = numpy.arange(12, dtype="float32").reshape(3, 4)
    values[2, 1] += VARIANT == "wrong"
    return values


def bench_strided(case):
    if VARIANT == "host":
        array = numbers()
    else:
        import cupy

        array = cupy.asarray(numbers())
    case.measure(lambda: array.T[1::2], timed=False)


def bench_tensor(case):
    if VARIANT == "host":
        array = numbers()
    else:
        import torch

        array = torch.tensor(numbers(), device="cuda", requires_grad=True)
    case.measure(lambda: array.T * 2, timed=False)


def bench_sparse(case):
    if VARIANT == "host":
        import scipy.sparse

        matrix = scipy.sparse.csr_matrix(numbers())
    else:
        import cupy
        import cupyx.scipy.sparse

        matrix = cupyx.scipy.sparse.csr_matrix(cupy.asarray(numbers()))
    case.measure(lambda: matrix, timed=False)

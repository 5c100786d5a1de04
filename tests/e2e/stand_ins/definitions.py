"""Definitions of some of the stand-ins, as a specification has them."""


def awkward_IndexedArray_numnull(numnull, fromindex, lenindex):
    numnull[0] = sum(entry < 0 for entry in fromindex)


def awkward_IndexedArray_simplify(toindex, outerindex, outerlength, innerindex, innerlength):
    toindex[:] = [innerindex[entry] if entry >= 0 else -1 for entry in outerindex]


def awkward_reduce_sum(toptr, fromptr, offsets, outlength):
    toptr[:] = [sum(fromptr[start:stop]) for start, stop in zip(offsets, offsets[1:])]

"""The kernels that are moving from RawKernel to cuda.compute, by the suite that selects them."""

from __future__ import annotations

GENERATED = "generated"  # every other kernel that has a rule
RECORDED = "recorded"  # calls recorded from public operations

_MIGRATIONS = {
    "indexed": ["IndexedArray_simplify"],
    "listarray": [
        "ListArray_getitem_jagged_expand",
        "ListArray_getitem_next_array_advanced",
        "ListArray_getitem_next_range_spreadadvanced",
    ],
    "listoffsetarray": [
        "ListOffsetArray_drop_none_indexes",
        "ListOffsetArray_flatten_offsets",
        "ListOffsetArray_reduce_nonlocal_outstartsstops_64",
        "ListOffsetArray_toRegularArray",
    ],
    "regulararray": [
        "RegularArray_getitem_next_array_regularize",
        "RegularArray_reduce_local_nextparents_64",
    ],
    "unionarray": [
        "UnionArray_flatten_length",
        "UnionArray_flatten_combine",
        "UnionArray_nestedfill_tags_index",
    ],
}

NAMES = [*_MIGRATIONS, GENERATED, RECORDED]
BY_KERNEL = {f"awkward_{kernel}": suite for suite, kernels in _MIGRATIONS.items() for kernel in kernels}

# These are timed on a failing input too: part of the message that the first fault of each one's rule brings.
FAILURES = {
    "awkward_IndexedArray_simplify": "index out of range",
    "awkward_ListArray_getitem_jagged_expand": "cannot fit jagged slice into nested list",
    "awkward_ListArray_getitem_next_array_advanced": "index out of range",
    "awkward_ListOffsetArray_toRegularArray": "subarray lengths are not regular",
    "awkward_RegularArray_getitem_next_array_regularize": "index out of range",
}

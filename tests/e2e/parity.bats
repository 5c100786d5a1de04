#!/usr/bin/env bats
# Parity of Python's objects, and of real releases of the libraries of tables and ragged arrays.
# shellcheck disable=SC2034 # helpers.bash reads PYTHON

load helpers
load pairs

need_libraries() {
    PYTHON=$(python_with_tables)
}

# bats test_tags=sanitize
@test "parity: the standard library's values, and plain objects" {
    sort_pairs <<'END'
import array, collections, dataclasses, datetime as dt, enum, functools, io, threading, types
from decimal import Decimal
from fractions import Fraction

def make(name, *bases, **members): return type(name, bases, members)
def filled(kind, *arguments, **attributes):
    value = kind(*arguments)
    for name, item in attributes.items(): setattr(value, name, item)
    return value

Thing, Other, Slim = make("Thing"), make("Other"), make("Slim", __slots__=("a", "b"))
Lazy = make("Lazy", total=functools.cached_property(lambda self: 3))
Rows, Measured = make("Rows", tolist=lambda self: self.rows), make("Measured", float)
Columns, Stored = make("Columns", tolist=lambda self: list(self.named.values())), make("Stored", __fspath__=lambda self: "a")
XY, YX = collections.namedtuple("P", "x y"), collections.namedtuple("P", "y x")
Colour, Access = enum.Enum("Colour", "RED BLUE"), enum.IntEnum("Access", "READ")

@dataclasses.dataclass
class Fit:
    slope: float
    seconds: float = dataclasses.field(default=0, compare=False)

class Key:
    __slots__ = ("text", "origin")
    def __init__(self, text, origin): self.text, self.origin = text, origin
    def __eq__(self, other): return self.folded() == other.folded()
    def folded(self): return self.text.lower()

Whole = make("Whole", __eq__=lambda self, other: vars(self) == vars(other))

def ring(*values):
    nodes = [filled(Thing, value=value) for value in values]
    for node, following in zip(nodes, nodes[1:] + nodes): node.next = following
    return nodes[0]

def tangle(count):
    nodes = [Thing() for _ in range(count)]
    return [filled(lambda: node, others=list(nodes)) for node in nodes]

def chain(length): return functools.reduce(lambda tail, _: filled(Thing, next=tail), range(length), None)
def noon(hours): return dt.datetime(2020, 1, 1, 12, tzinfo=dt.timezone(dt.timedelta(hours=hours)))
shared, words = filled(Thing, a=1), [f"wörd{n}" for n in range(200)]

PASSED = {
    "object": (filled(Thing, a=1, b=[2]), filled(Thing, b=[2], a=1)),
    "gains_private": (filled(Thing, a=1), filled(Thing, a=1, _table=[1])),
    "cache": (filled(Lazy, a=1, _cache={}), filled(Lazy, a=1, _cache={1: 2}, total=3)),
    "ring": (ring(1, 2), ring(1, 2)),
    "shared": ([shared, shared], [shared, filled(Thing, a=1)]),
    "not_compared": (Fit(1.0, 5), Fit(1.0, 6)),
    "own_equality": (Key("a", 1), Key("a", 1)),
    "dataclass_gains_private": (Fit(1.0), filled(lambda: Fit(1.0), _table=[1])),
    "tuple": (XY(1, 2), (1, 2)),
    "decimal": ([Decimal("100"), Decimal("0.0"), Decimal("1.10")], [Decimal("1E2"), Decimal("-0"), Decimal("1.1")]),
    "keys": ({(1, "a"): 0, Decimal("1.0"): 1, 2: 2}, {2.0: 2, Decimal("1"): 1, (1.0, "a"): 0}),
    "object_keys": ({filled(Thing, a=1): 0}, {filled(Thing, a=1): 0}),
    "sets": ({frozenset("abc"), 2, None}, {None, 2, frozenset("cba")}),
    "counter": (collections.Counter(a=1, b=0), collections.Counter("a")),
    "ordered": (collections.OrderedDict(a=1, b=2), {"b": 2, "a": 1}),
    "int_enum": (Access.READ, 1),
    "buffer": (array.array("d", [1]), [1.0]),
    "words": (words, collections.deque(words)),
    "wrapper": (filled(Rows, rows=[1, 2]), [1, 2]),
}
FAILED = {
    "attribute": (filled(Thing, a=[1, 2]), filled(Thing, a=[1, 3])),
    "private": (filled(Thing, _a=1), filled(Thing, _a=2)),
    "lost": (filled(Thing, a=1, b=2), filled(Thing, a=1)),
    "class": (filled(Thing, a=1), filled(Other, a=1)),
    "slots": (filled(Slim, a=1), filled(Slim, b=1)),
    "ring": (ring(1, 1), ring(1, 1, 1)),
    "fields": (XY(1, 2), YX(1, 2)),
    "dataclass": (Fit(1.0), {"slope": 1.0}),
    "decimal": (Decimal("1." + "0" * 40 + "1"), Decimal(1)),
    "decimal_text": (Decimal("2.5"), "2.5"),
    "fraction": (Fraction(1, 3), Fraction(2, 3)),
    "key": ({3: 0}, {"<3>": 0}),
    "order": (collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1)),
    "set": ({1, 2}, [1, 2]),
    "enum": (Colour.RED, Colour.BLUE),
    "zone": (noon(0), noon(1)),
    "buffer": (array.array("f", [1]), array.array("d", [1])),
    "words": (words, words[:-1] + ["word"]),
    "unit": (filled(Measured, 1, unit="m"), filled(Measured, 1, unit="km")),
    "wrapper_unit": (filled(Rows, rows=[1], unit="m"), filled(Rows, rows=[1], unit="km")),
    "own_equality": (Key("a", 1), Key("b", 2)),
    "whole_equality": (filled(Whole, a=1, b=1), filled(Whole, a=1, b=2)),
    "stream": (io.BytesIO(b"a"), io.BytesIO(b"b")),
    "exception": (KeyError("a"), KeyError("b")),
    "beside_opaque": (filled(Thing, a=1, lock=threading.Lock()), filled(Thing, a=2, lock=threading.Lock())),
}
UNCHECKED = {
    "overlooked": (Key("a", 1), Key("a", 2)),
    "no_field": (filled(lambda: Fit(1.0), residual=1), filled(lambda: Fit(1.0), residual=2)),
    "nones": ([None, None], (None, None)),
    "stateless": (Thing(), Thing()),
    "lock": (filled(Thing, a=1, lock=threading.Lock()),) * 2,
    "extension": (filled(make("Local", threading.local), a=1),) * 2,
    "stored_otherwise": (filled(Thing, _a=1), filled(Thing, _b=2)),
    "wrapper_scale": (filled(Rows, rows=[1], scale=2), filled(Rows, rows=[1], scale=3)),
    "wrapper_mask": (filled(Rows, rows=[1], mask=[True]), filled(Rows, rows=[1], mask=[False])),
    "wrapper_names": (filled(Columns, named={"a": [1]}), filled(Columns, named={"b": [1]})),
    "path_like": (filled(Stored, rows=1), filled(Stored, rows=2)),
    "bare_of_unit": (filled(Measured, 1, unit="m"), 1.0),
    "wrapper_gains": (filled(Rows, rows=[1]), filled(Rows, rows=[1], scale=3)),
    "opaque_key": ({object(): 1}, {object(): 1}),
    "deep": (chain(3000), chain(3000)),
    "tangle": (tangle(14), tangle(14)),
}
END
    fails_with failed.attribute 'result.a[1]: baseline 2, candidate 3'
    fails_with failed.fields 'result._fields: baseline "x, y", candidate "y, x"'
    fails_with failed.decimal_text 'result: baseline Decimal 2.5, candidate "2.5"'
}

@test "parity: labels, order and types of tables, ragged arrays and sparse matrices" {
    need_libraries
    sort_pairs 'parity: {rtol: {float32: 1e-3}, atol: 1e-12}' <<'END'
import awkward as ak, numpy as np, pandas as pd, polars as pl, pyarrow as pa, scipy.sparse as sp, xarray as xr

def both(make, first, second): return make(first), make(second)
def huge(last): return sp.coo_array(([1.0, last], ([0, 10**7 - 1], [5, 6])), shape=(10**7, 10**7))
def grid(**changes): return xr.DataArray(**{"data": np.eye(2), "dims": ("x", "y"), "coords": {"x": [1, 2]}, **changes})
def moment(nanoseconds): return pd.Timestamp("2020-01-01", tz="UTC") + pd.Timedelta(nanoseconds)
def padded(byte):
    numbers = np.full(32, byte, "uint8").view(np.longdouble)
    return np.add(np.ones(2, np.longdouble), 1, out=numbers)

def frame(last):
    return pd.DataFrame({
        "nullable": pd.array([None, 2**60 + last], "Int64"), "text": ["a", None], "kind": pd.Categorical(["b", None]),
        "time": [moment(0), pd.NaT], "span": pd.interval_range(0, 2), "month": pd.period_range("2020-01", periods=2, freq="M"),
        "object": [{"a": 1}, pd.NA], "arrow": pd.array([[1], None], pd.ArrowDtype(pa.list_(pa.int8()))),
        "sparse": pd.arrays.SparseArray([0, 1]),
    }).set_index(pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]))

class Survey(pd.DataFrame): _metadata = ["unit"]
def having(table, name, value):
    setattr(table, name, value)
    return table

def nested(last): return [{"a": [1, None], "b": "x"}, None, {"a": [], "b": None}, {"a": [last], "b": "y"}]
def singles(last): return [np.float32([1, 2]), np.float32([last])]
LONG = np.linspace(1, 2, 50_000, dtype="float32")
RAGGED = ak.Array([[1, 2], [], [3]])

PASSED = {
    "frame": (frame(0), frame(0).iloc[::-1].copy().iloc[::-1]),
    "attrs": both(lambda unit: having(pd.Series([1]), "attrs", {"unit": unit}), "m", "m"),
    "range_index": (pd.Series([5, 6]), pd.Series([5, 6], index=[0, 1])),
    "series_rounding": both(pd.Series, LONG, LONG * np.float32(1.0001)),
    "chunks": (pa.array(nested(1)), pa.chunked_array([pa.array(nested(1))[:1], pa.array(nested(1))[1:]])),
    "arrow_slice": (pa.array([True, None, False]), pa.array([False, True, None, False])[1:]),
    "arrow_item_name": (pa.array([[1]]), pa.array([[1]], pa.list_(pa.field("element", pa.int64())))),
    "arrow_dictionary": (pa.array(["a", "b"]).dictionary_encode(), pa.array(["b", "a"]).dictionary_encode()[::-1]),
    "arrow_batch": (pa.table({"a": [1]}), pa.record_batch({"a": [1]})),
    "arrow_rounding": both(lambda last: pa.array(singles(last)), 3, 3.0001),
    "arrow_numpy": (np.arange(3), pa.array([0, 1, 2])),
    "awkward_layout": (RAGGED, ak.Array([[3], [9], [], [1, 2]])[[3, 2, 0]]),
    "awkward_option": (ak.Array([1, None]), ak.mask([1, 7], [True, False])),
    "awkward_fields": (ak.Array([{"x": 1, "y": "a"}]), ak.Array([{"y": "a", "x": 1}])),
    "awkward_union": (ak.Array([1, "a"]), ak.Array(["a", 1])[::-1]),
    "awkward_rounding": both(lambda numbers: ak.unflatten(numbers, [49_999, 1]), LONG, LONG * np.float32(1.0001)),
    "polars_chunks": (pl.Series(nested(1)), pl.concat([pl.Series(nested(1))[:1], pl.Series(nested(1))[1:]], rechunk=False)),
    "xarray": (grid().to_dataset(name="v"), grid(data=np.asfortranarray(np.eye(2))).to_dataset(name="v")),
    "sparse_format": (huge(2), huge(2).todok()),
    "sparse_duplicates": (sp.csr_array([[0, 3.0]]), sp.coo_matrix(([1, 2, 1e-15], ([0, 0, 0], [1, 1, 0])))),
    "sparse_dense": (np.eye(3), sp.identity(3)),
    "under_mask": both(lambda hidden: np.ma.array([[1, hidden]], mask=[[0, 1]]), 2, 3),
    "nothing_masked": (np.arange(2), np.ma.arange(2)),
    "padding": (padded(0), padded(255)),
    "aligned": both(lambda align: np.ones(2, np.dtype("i1,f8", align=align)), False, True),
    "numpy_keys": ({7: 0, 0.5: 1, "a": 2}, {np.uint8(7): 0, np.float32(0.5): 1, np.str_("a"): 2}),
}
FAILED = {
    "index": both(lambda labels: pd.Series([1, 2], index=labels), [10, 20], [20, 10]),
    "name": both(lambda name: pd.Series([1], name=name), "a", "b"),
    "metadata": both(lambda unit: having(Survey({"a": [1]}), "unit", unit), "m", "km"),
    "beside_attrs": (having(pd.Series([1]), "attrs", {"unit": "m"}), pd.Series([2])),
    "column_order": both(lambda names: pd.DataFrame({"a": [1], "b": [1]})[names], ["a", "b"], ["b", "a"]),
    "repeated_columns": both(lambda last: pd.DataFrame([[1, last]], columns=["a", "a"]), 1, 2),
    "exact": (frame(0), frame(1)),
    "nullable": both(lambda dtype: pd.Series([1], dtype=dtype), "int64", "Int64"),
    "categories": both(lambda order: pd.Categorical(["a"], order, ordered=True), ["a", "b"], ["b", "a"]),
    "zone": (pd.Series([moment(0)]), pd.Series([moment(0)]).dt.tz_convert("Asia/Tokyo")),
    "nanosecond": (moment(1), moment(2)),
    "series_numpy": (pd.Series([1]), np.array([1])),
    "arrow_value": both(pa.array, nested(1), nested(2)),
    "arrow_empty_type": both(lambda kind: pa.array([[]], pa.list_(kind)), pa.int8(), pa.int16()),
    "arrow_null": both(pa.array, [float("nan")], pa.array([None], "float64")),
    "arrow_columns": (pa.table({"a": [1], "b": [1]}), pa.table({"b": [1], "a": [1]})),
    "arrow_map": both(lambda last: pa.array([[("k", last)], None], pa.map_("str", "int8")), 1, 2),
    "arrow_time": both(lambda ticks: pa.array([ticks], pa.timestamp("ns")), 1, 2),
    "arrow_scalar": both(pa.scalar, 1, 2),
    "awkward_value": both(ak.Array, nested(1), nested(2)),
    "awkward_type": (RAGGED, ak.values_astype(RAGGED, "int32")),
    "awkward_regular": (ak.Array([[1], [2]]), ak.to_regular([[1], [2]])),
    "awkward_name": (ak.Array([{"x": 1}]), ak.with_name([{"x": 1}], "Point")),
    "awkward_record": both(lambda last: ak.Array(nested(last))[3], 1, 2),
    "polars_value": both(pl.Series, nested(1), nested(2)),
    "polars_order": (pl.DataFrame({"a": [1], "b": [1]}), pl.DataFrame({"b": [1], "a": [1]})),
    "polars_time": both(lambda ticks: pl.Series([ticks]).cast(pl.Datetime("ns")), 1, 2),
    "dims": (grid(), grid().T),
    "coords": (grid(), grid(coords={"x": [2, 1]})),
    "attrs": (grid(attrs={"units": "m"}), grid(attrs={"units": "km"})),
    "sparse_value": (huge(2), huge(3)),
    "sparse_type": (sp.identity(2), sp.identity(2, "int8")),
    "mask": both(lambda mask: np.ma.array([1, 1], mask=mask), [0, 1], [1, 0]),
    "masked_type": both(lambda dtype: np.ma.array([1], dtype, mask=True), "int8", "int16"),
    "field_order": both(lambda names: np.ones(1, [(name, "i4") for name in names]), "ab", "ba"),
    "long_double": (np.ones(1, np.longdouble) * 2**63, np.ones(1, np.longdouble) * 2**63 + 1),
    "objects": (np.array([1]), np.array([1], object)),
}
UNCHECKED = {
    "groups": (frame(0).groupby("text"),) * 2,
    "attrs": both(lambda unit: having(pd.Series([1]), "attrs", {"unit": unit}), "m", "km"),
    "plan": ([pl.col("a")],) * 2,
}
END
    fails_with failed.index 'result.index[0]: baseline 10, candidate 20'
    fails_with failed.exact 'result["nullable"][1]: baseline 1152921504606846976, candidate 1152921504606846977'
    fails_with failed.awkward_type 'result.type: baseline "var * int64", candidate "var * int32"'
    fails_with failed.sparse_value 'result[9999999][6]: baseline 2, candidate 3'
    local library
    for library in arrow awkward polars; do
        fails_with "failed.${library}_value" 'result[3]["a"][0]: baseline 1, candidate 2'
    done
}

@test "parity: plain data that is expected stands for an object's content, and a class's own == is asked" {
    need_libraries
    python_job <<'END'
import awkward as ak, pandas as pd, pyarrow as pa, scipy.sparse as sp

class Angle:
    def __init__(self, degrees): self.degrees = degrees
    def __eq__(self, other): return self.degrees % 360 == other.degrees % 360

ROWS = [[1, None], []]
EXPECTED = {"awkward": (ak.Array(ROWS), ROWS), "arrow": (pa.array(ROWS), ROWS), "series": (pd.Series([3], ["a"]), [3]),
            "frame": (pd.DataFrame({"a": [1.0]}), {"a": [1]}), "sparse": (sp.identity(2), [[1, 0], [0, 1]]),
            "angle": (Angle(370), Angle(10)), "other_angle": (Angle(20), Angle(10)),
            "other_rows": (ak.Array(ROWS), [[1], [None]]), "other_index": (pd.Series([3], ["a"]), pd.Series([3], ["b"]))}

def cases():
    for name, (value, expected) in EXPECTED.items():
        yield name, {}, lambda case, value=value, expected=expected: case.measure(lambda: value, expected=expected, timed=False)
END
    sed -i 's/baseline: {}, //' job.yaml
    submit 1
    json '[.cases[].parity] == [range(6) | "passed"] + [range(3) | "failed"]'
}

@test "parity: a mismatch in floats names its remedy, and a tolerance that covers every value checks nothing" {
    compare_pairs 'parity: {atol: 1e-3}' <<'END'
PAIRS = {"rounding": ([4e6, 1.0], [4e6 + 1, 1.0]), "covered": ([1e-4, 2e-4], [0.0, 0.0]), "near_zero": ([1e-4, 1.0], [0.0, 1.0])}
END
    fails_with rounding 'result[0]: baseline 4e+06, candidate 4000001 (1 of 2 elements differ; largest error 1 absolute, 2.5e-07 relative); if that is rounding, set parity.rtol'
    json 'row("covered") | .parity == "unchecked" and (.detail | contains("zeros would pass too"))'
    parity_is passed near_zero
}

@test "parity: a call may not change an input that the reference leaves alone" {
    need_libraries
    python_job <<'END'
import functools, numpy as np, pandas as pd

def shuffled(): return [1 + n * 37 % 100 for n in range(100)]
def least(values, in_place):
    if in_place: values.sort()
    return min(values)

def bench_list(case):
    values = shuffled()
    case.measure(lambda: least(values, CANDIDATE), timed=False)
def bench_array(case):
    case.measure(functools.partial(np.median, np.array(shuffled()), overwrite_input=CANDIDATE), timed=False)
def bench_table(case):
    table = pd.DataFrame({"a": [1.0, None]})
    case.measure(lambda: table.dropna(inplace=CANDIDATE) is table, timed=False)

def bench_both(case):
    values = shuffled()
    case.measure(lambda: least(values, True), timed=False)
def bench_mended(case):
    values = shuffled()
    case.measure(lambda: least(values, not CANDIDATE), timed=False)
def bench_reset(case):
    values = shuffled()
    case.measure(lambda: least(values, CANDIDATE), reset=lambda: values.__setitem__(slice(None), shuffled()), timed=False)
def bench_status(case):
    out = np.zeros(3)
    case.measure(lambda: out.fill(1 + CANDIDATE) or 0, timed=False)
def bench_zero(case):
    values = shuffled()
    case.measure(lambda: min(values) - 1, timed=False)
def bench_workspace(case):
    values, workspace = np.arange(100), np.zeros(100, int)
    case.measure(lambda: np.negative(values, out=workspace if CANDIDATE else None).sum(), timed=False)
END
    submit 1
    fails_with list 'input: baseline leaves the list of 100 alone, candidate changes it'
    fails_with array 'input: baseline leaves the ndarray of 100 alone'
    fails_with table 'input: baseline leaves the DataFrame of 2 x 1 alone'
    parity_is passed both mended reset workspace zero
    parity_is unchecked status
}

"""Edits to Awkward's released files, and what each must be found to change."""

import os
from pathlib import Path

from akjobs.selection import package, placing
from akjobs.selection.change import Edit, Scope

CHECKOUT = Path(os.environ["candidate_contracts"])  # noqa: SIM112
KERNELS = "awkward-cpp/src/cpu-kernels/"


def placed(path, old, new):
    return placing.changes(Edit(path, old, new))


def in_package(file, now, before):
    """The release is the candidate, and the baseline had `before` in place of `now`."""
    text = (package.INSTALLED / file).read_text()
    assert now in text, now
    return placed(package.SOURCE + file, text.replace(now, before, 1), text)


def line_of(file, text):
    return next(
        n for n, it in enumerate((package.INSTALLED / file).read_text().splitlines(), 1) if text in it
    )


def python_that_does_the_same():
    for now, before in [
        ("    Args:", "    Arguments:"),
        ("    axis=1,", "    axis: int = 1,"),
        ("    # Implementation\n", "\n\n"),
        ("return _impl(array, ", "return _impl(\n        array, "),
        ("__all__ = (", "if TYPE_CHECKING:\n    import x\n__all__ = () and ("),
    ]:
        assert in_package("operations/ak_num.py", now, before) == [], before


def python_functions():
    assert in_package("operations/__init__.py", "from awkward.operations.ak_num import *", "") == []
    assert (
        in_package("_nplikes/numpy_like.py", "    def sum(\n        self,", "    def sum(self, more,") == []
    )
    assert placed("src/awkward/a.py", *["def f():\n    x: int\n"] * 2) == []
    file = "operations/ak_num.py"
    (change,) = in_package(file, "raise AxisError(", "raise KeyError(")
    assert change.what == "src/awkward/operations/ak_num.py: _impl" and not change.is_new
    assert change.code[0].changed[0] == line_of(file, "raise AxisError(")
    (change,) = in_package(file, "axis=1,", "axis=0,")
    assert change.what.endswith(": num") and change.code[0].changed == () and "default" in change.doubt
    text = (package.INSTALLED / file).read_text()
    (change,) = placed(
        package.SOURCE + file,
        text.replace("AxisError(", "KeyError(").replace("    attrs: Mapping | None,\n):", "):"),
        text,
    )
    assert change.code[0].changed == (line_of(file, "raise AxisError("),) and not change.doubt
    (change,) = in_package(file, "    # Implementation\n", "    print()\n")
    assert line_of(file, "return _impl(") in change.code[0].changed
    (change,) = placed("src/awkward/new.py", None, "import os\nX = 1\ndef f():\n    return X\n")
    assert change.is_new
    (change,) = placed("src/awkward/new.py", None, "@implements('average')\ndef f(): return 1\n")
    assert not change.is_new
    for method, is_new in [("_pad_none_axis0", False), ("__len__", False), ("_novel", True)]:
        (change,) = placed(
            "src/awkward/new.py", "class A(B): pass", f"class A(B):\n    def {method}(self): return 1"
        )
        assert change.is_new == is_new, method
    (change,) = placed("src/awkward/new.py", "", "def f(:")
    assert change.scope is Scope.UNTESTED


def python_names():
    assert in_package("operations/ak_num.py", "__all__ = ", "from x import length\n__all__ = ") == []
    (change,) = in_package("operations/ak_num.py", "import AxisError", "import Other as AxisError")
    assert any(it.file == "operations/ak_num.py" for it in change.code)
    (change,) = in_package("_util.py", "kSliceNone = ", "kSliceNone = 1 + ")
    assert any(it.file != "_util.py" for it in change.code)
    removed = "    def _num_gone(self): ...\n    def _local_index_axis0(self): ...\n    def _local_index("
    (change,) = in_package("contents/regulararray.py", "    def _local_index(", removed)
    assert any(it.file == "contents/listoffsetarray.py" for it in change.code) and change.doubt
    for file, now, before in [
        ("contents/regulararray.py", "class RegularArray(", "class RegularArray(Mixin, "),
        (
            "contents/regulararray.py",
            "    def _local_index(",
            "    def __bool__(self): ...\n    def _local_index(",
        ),
        ("operations/__init__.py", "from awkward.", "from gone import *\nfrom awkward."),
        ("operations/ak_num.py", "__all__ = (", "__all__ = ('more', "),
        ("operations/ak_num.py", "__all__ = ", "register()\n__all__ = "),
    ]:
        (change,) = in_package(file, now, before)
        assert change.scope is Scope.OPERATIONS and change.module == file, before


def compiled_code():
    (CHECKOUT / KERNELS).mkdir(parents=True)
    (CHECKOUT / KERNELS / "awkward_localindex.cpp").write_text("int f() { return awkward_helper(); }")
    path = KERNELS + "awkward_IndexedArray_simplify.cpp"
    assert placed(path, "a = 1; // one\n", "/* two */ a =\n 1;") == []
    assert placed(path, 'a = "// one";', 'a = "// two";')[0].kernels == {"awkward_IndexedArray_simplify"}
    assert placed(path, "#define A 1\n+ 2", "#define A 1 + 2\n") != []
    assert placed(KERNELS + "other.cpp", None, "awkward_localindex_64()")[0].kernels == {"awkward_localindex"}
    assert placed(KERNELS + "utils.cpp", "awkward_helper() {1}", "awkward_helper() {2}")[0].kernels == {
        "awkward_localindex"
    }
    for path, scope in [
        (KERNELS + "unknown.cpp", Scope.EVERYTHING),
        ("awkward-cpp/include/awkward/common.h", Scope.EVERYTHING),
        ("awkward-cpp/CMakeLists.txt", Scope.EVERYTHING),
        ("awkward-cpp/src/libawkward/builder/ArrayBuilder.cpp", Scope.OPERATIONS),
        ("header-only/layout-builder/awkward/LayoutBuilder.h", Scope.UNTESTED),
        ("something/new", Scope.EVERYTHING),
    ]:
        assert [it.scope for it in placed(path, "1", "2")] == [scope], path
    assert placed("docs/index.py", "1", "2") == placed("tests/test_x.py", None, "2") == []


def contracts():
    for file, now, before in [
        ("kernel-specification.yml", "{name: size, ", "{name: width, "),
        ("kernel-test-data.json", '"at": 3', '"at": 4'),
    ]:
        text = (CHECKOUT / file).read_text()
        (change,) = placed(file, text.replace(now, before), text)
        assert change.kernels == {"awkward_RegularArray_getitem_next_at"}
        assert change.also_on_cuda == file.endswith(".yml")


def cuda():
    for changes in [
        placed("src/awkward/_connect/cuda/cuda_kernels/awkward_localindex.cu", "1", None),
        in_package("_backends/cupy.py", '            "awkward_localindex",\n', ""),
        in_package("_connect/cuda/_compute.py", "def awkward_localindex(", "def awkward_localindex(more, "),
    ]:
        assert [(it.kernels, it.on_cuda) for it in changes] == [({"awkward_localindex"}, True)]
    (change,) = in_package("_backends/cupy.py", "if func is not None:", "if func:")
    assert change.scope is Scope.EVERYTHING and change.on_cuda
    (change,) = placed(
        "src/awkward/_connect/numba/arrayview_cuda.py", "def f(): return 1", "def f(): return 2"
    )
    assert change.scope is Scope.UNTESTED


for check in [python_that_does_the_same, python_functions, python_names, compiled_code, contracts, cuda]:
    check()

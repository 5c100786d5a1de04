"""Job specs for the workloads, with the builds and installs that they compare. All settings are defaults."""

import importlib.util
import shutil
import sysconfig
import venv
from pathlib import Path

from tools import WORKLOADS, UnavailableError

NATIVE_INSTALLS, PYTHON_INSTALLS = 5, 4
NATIVE_FILES = ("unrelated.c", "kernels.c", "matrix.c", "kernels.h")
NATIVE_BUILD = """
library="$MATRIX_BUILD/work.so"
cc -O2 $MATRIX_CFLAGS -DFILLER="$FILLER" -shared -fPIC unrelated.c kernels.c matrix.c -o "$library"
nm "$library" | grep ' work_call$' > "$ADDRESSES/$FILLER"
"""
# Bytes of unrelated code: less than a cache line, up to more than a page.
FILLERS = (24, 88, 200, 424, 1000, 1720, 2600, 5000)
UNRELATED_PYTHON = "\ndef unrelated(values):\n{}    return values\n\n"


def _beside_spec(context, *names):
    for name in names:
        if not (context.scratch / name).exists():
            shutil.copy(WORKLOADS / name, context.scratch)


def _spec(names, baseline, candidate, **keys):
    baseline["env"]["PLANTED"], candidate["env"]["PLANTED"] = "0", "1"
    variants = {"baseline": baseline, "candidate": candidate}
    return {"name": "bench", "variants": variants, "axes": {"case": names}, "cases": ["work*"], **keys}


def native(context, names, index, unrelated=False):
    """The index chooses the pair of builds. INSTALL does nothing but enter the build cache's key."""
    _beside_spec(context, *NATIVE_FILES)
    addresses = context.scratch / "addresses"
    addresses.mkdir(exist_ok=True)
    filler = FILLERS[index % len(FILLERS)] if unrelated else 0
    return _spec(
        names,
        {"env": {"INSTALL": str(index % NATIVE_INSTALLS), "FILLER": "0"}},
        {"env": {"INSTALL": "0" if unrelated else str(index % NATIVE_INSTALLS), "FILLER": str(filler)}},
        env={"ADDRESSES": str(addresses)},
        files=NATIVE_FILES,
        build=NATIVE_BUILD,
        workload={"native": "${MATRIX_BUILD}/work.so"},
    )


def code_shift_bytes(context, spec):
    """How far the candidate's code lies from the baseline's, in the libraries that matrixd built."""
    baseline, candidate = (
        int((context.scratch / "addresses" / variant["env"]["FILLER"]).read_text().split()[0], 16)
        for variant in spec["variants"].values()
    )
    return candidate - baseline


def _install(context, index, unrelated):
    """An environment with its own copy of NumPy's files, and of the kernels. Returns its interpreter."""
    home = context.scratch / f"venv-{'u' if unrelated else 'p'}{index}"
    if not home.exists():
        numpy = importlib.util.find_spec("numpy")
        if not numpy:
            raise UnavailableError("NumPy is not installed")
        venv.create(home, symlinks=True)
        site = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
        for folder in Path(numpy.origin).parent.parent.glob("numpy*"):
            shutil.copytree(folder, site / folder.name, ignore=shutil.ignore_patterns("tests"))
        source = (WORKLOADS / "kernels.py").read_text()
        if unrelated:
            body = "".join(f"    values.append('line {line}')\n" for line in range(3 + 7 * index**2))
            source = source.replace("\ndef ", UNRELATED_PYTHON.format(body) + "\ndef ", 1)
        (site / "bench_kernels.py").write_text(source)
    return str(home / "bin" / "python")


def python(context, names, index, unrelated=False):
    """The index goes through every ordered pair of different installs."""
    _beside_spec(context, "matrix.py")
    lap, first = divmod(index, PYTHON_INSTALLS)
    second = (first + 1 + lap % (PYTHON_INSTALLS - 1)) % PYTHON_INSTALLS
    return _spec(
        names,
        {"env": {}, "python": _install(context, first, False)},
        {"env": {}, "python": _install(context, second, unrelated)},
        workload={"python": "matrix.py"},
    )


def pitfalls(context, language, names):
    """The cases of workloads/gains.c, gains.py or program.c."""
    source = {"native": "gains.c", "python": "gains.py", "command": "program.c"}[language]
    _beside_spec(context, source)
    if language == "python":
        keys = {"python": _install(context, 0, False), "workload": {"python": source}}
    elif language == "native":
        build = f'cc -O2 $MATRIX_CFLAGS -shared -fPIC {source} -o "$MATRIX_BUILD/work.so"'
        keys = {"files": [source], "build": build, "workload": {"native": "${MATRIX_BUILD}/work.so"}}
    else:
        build = f'cc -O2 {source} -o "$MATRIX_BUILD/program"'
        workload = {"command": 'exec "$MATRIX_BUILD/program"'}
        keys = {"files": [source], "build": build, "workload": workload, "cases": ["command*"]}
    return _spec(names, {"env": {}}, {"env": {}}, **keys)


def empty(context, language, interpreter):
    if language == "python":
        _beside_spec(context, "empty.py")
        return {"name": "empty", "python": interpreter, "workload": {"python": "empty.py"}}
    spec = native(context, [], 0)
    del spec["axes"], spec["variants"]["candidate"]
    return {**spec, "name": "empty", "cases": ["empty"]}


FOR_LANGUAGE = {"native": native, "python": python}

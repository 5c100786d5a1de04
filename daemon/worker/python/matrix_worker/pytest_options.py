"""Takes the flags and hooks of the two plugins that are replaced, and quiets what would spoil a timing."""

from __future__ import annotations

import gc
import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .pytest_hooks import Wrapping, first, outermost

_SWITCH: dict[str, Any] = {"action": "store_true"}
_MAY_HAVE_VALUE: dict[str, Any] = {"nargs": "?", "const": True}
# Those of pytest-benchmark 3.0 to 5.3 and pytest-codspeed 1.1 to 5.1, with their defaults.
_FLAGS: dict[str, dict[str, Any]] = {
    "benchmark-autosave": _SWITCH,
    "benchmark-calibration-precision": {"type": int, "default": 10},
    "benchmark-columns": {},
    "benchmark-compare": _MAY_HAVE_VALUE,
    "benchmark-compare-fail": {"nargs": "+"},
    "benchmark-confidence": {"type": float, "default": 0.99},
    "benchmark-cprofile": {},
    "benchmark-cprofile-dump": _MAY_HAVE_VALUE,
    "benchmark-cprofile-loops": {"default": 1},
    "benchmark-cprofile-top": {"type": int, "default": 25},
    "benchmark-disable": _SWITCH,
    "benchmark-disable-gc": _SWITCH,
    "benchmark-enable": _SWITCH,
    "benchmark-group-by": {"default": "group"},
    "benchmark-histogram": _MAY_HAVE_VALUE,
    "benchmark-json": {},
    "benchmark-max-time": {"default": "1.0"},
    "benchmark-min-rounds": {"type": int, "default": 5},
    "benchmark-min-time": {"default": "0.000005"},
    "benchmark-name": {"default": "normal"},
    "benchmark-netrc": _MAY_HAVE_VALUE,
    "benchmark-only": _SWITCH,
    "benchmark-precision": {"type": float},
    "benchmark-quiet": _SWITCH,
    "benchmark-save": {},
    "benchmark-save-data": _SWITCH,
    "benchmark-skip": _SWITCH,
    "benchmark-sort": {"default": "min"},
    "benchmark-storage": {"default": "file://./.benchmarks"},
    "benchmark-time-unit": {},
    "benchmark-timer": {},
    "benchmark-verbose": _SWITCH,
    "benchmark-warmup": _MAY_HAVE_VALUE,
    "benchmark-warmup-iterations": {"type": int, "default": 100_000},
    "codspeed": _SWITCH,
    "codspeed-max-rounds": {"type": int},
    "codspeed-max-time": {"type": float},
    "codspeed-mode": {},
    "codspeed-warmup-time": {"type": float},
}

# By the names that options have once they are parsed. One whose plugin is not installed is left out.
_SETTINGS: dict[str, object] = {
    # A conftest.py may skip its benchmarks unless they are asked for.
    **dict.fromkeys(["benchmark_enable", "benchmark_only", "codspeed"], True),
    **dict.fromkeys(["benchmark_disable", "benchmark_skip"], False),
    # Every test is to be run, in this process, whatever became of others now or earlier.
    **dict.fromkeys(["collectonly", "setuponly", "setupplan", "usepdb", "trace", "doctestmodules"], False),
    **dict.fromkeys(["lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "stepwise_reset"], False),
    **{"maxfail": 0, "numprocesses": 0, "distload": False, "looponfail": False, "dist": "no", "tx": []},
    # These trace the calls.
    **{"cov_source": [], "memray": False, "profile": False, "profile_svg": False},
    # Output goes where any workload's does. Captured, it would pile up with every call.
    **{"capture": "no", "color": "no", "verbose": -2, "no_header": True, "no_summary": True},
    **{"tbstyle": "short", "showlocals": False},
    # These would write reports, or send them.
    **dict.fromkeys(["xmlpath", "htmlpath", "report_log", "allure_report_dir", "pastebin", "durations"]),
    **{"json_report": False, "log_file": os.devnull},
}
# They would run a test again or in another process, or end it for the length of all its calls together.
_INTRUDERS = ("pytest_forked", "rerunfailures", "flaky", "pytest-retry", "timeout")
# pytest loads no plugin whose name is taken, and a conftest.py may ask for one by its name.
_REPLACED = ("benchmark", "pytest-benchmark", "codspeed", "codspeed_plugin", "speed")


class StrayRoot(BaseException):
    """pytest has taken a folder above the daemon's cache for the project's, since that has no settings."""


class _Placeholder:
    is_codspeed_enabled = True


class _BenchmarkHooks:
    """A conftest.py may define these. No results are saved, so they are never called."""

    def pytest_benchmark_scale_unit(
        self, config: Any, unit: Any, benchmarks: Any, best: Any, worst: Any, sort: Any
    ) -> None: ...
    def pytest_benchmark_generate_machine_info(self, config: Any) -> None: ...
    def pytest_benchmark_update_machine_info(self, config: Any, machine_info: Any) -> None: ...
    def pytest_benchmark_generate_commit_info(self, config: Any) -> None: ...
    def pytest_benchmark_update_commit_info(self, config: Any, commit_info: Any) -> None: ...
    def pytest_benchmark_group_stats(self, config: Any, benchmarks: Any, group_by: Any) -> None: ...
    def pytest_benchmark_generate_json(
        self, config: Any, benchmarks: Any, include_data: Any, machine_info: Any, commit_info: Any
    ) -> None: ...
    def pytest_benchmark_update_json(self, config: Any, benchmarks: Any, output_json: Any) -> None: ...
    def pytest_benchmark_compare_machine_info(
        self, config: Any, benchmarksession: Any, machine_info: Any, compared_benchmark: Any
    ) -> None: ...


def _settle(options: Any) -> None:
    vars(options).update({name: value for name, value in _SETTINGS.items() if hasattr(options, name)})


def _has_stray_root(config: Any) -> bool:
    work = Path(os.environ["MATRIX_FILES"]).resolve().parent
    options, root = config.known_args_namespace, config.rootpath
    if options.inifilename or options.rootdir or work not in Path.cwd().parents or root not in work.parents:
        return False
    return bool(config.inipath or (root / "setup.py").exists())


def _unregister(config: Any, name: str) -> None:
    if config.pluginmanager.has_plugin(name):
        config.pluginmanager.unregister(name=name)


class Options:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        # Its length is the same in every process, since paths reach the tests.
        self.temporary = os.path.join(folder, f"{os.getpid():07}")
        # A plugin that is replaced would not count as installed.
        self.arguments = ["-o", "required_plugins=", "-o", f"cache_dir={folder}/cache"]

    def ignore_settings(self) -> None:
        path = Path(self._folder, "pytest.ini")
        path.touch()
        self.arguments += ["-c", str(path), "--rootdir=.", "--confcutdir=."]

    def pytest_addhooks(self, pluginmanager: Any) -> None:
        pluginmanager.add_hookspecs(_BenchmarkHooks)
        for name in _REPLACED:
            pluginmanager.register(_Placeholder(), name)

    def pytest_addoption(self, parser: Any) -> None:
        group = parser.getgroup("benchmark")
        for flag, settings in _FLAGS.items():
            group.addoption(f"--{flag}", **settings)

    @outermost
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapping:
        """Capture and coverage start here, before the options are parsed for good."""
        if _has_stray_root(early_config):
            raise StrayRoot
        _settle(early_config.known_args_namespace)
        gc.freeze()
        gc.enable()
        yield

    @outermost
    def pytest_cmdline_main(self, config: Any) -> Wrapping:
        _settle(config.option)
        config.option.basetemp = self.temporary
        if getattr(config.option, "randomly_seed", None) in ("default", "last"):
            config.option.randomly_seed = int(os.environ["MATRIX_SEED"])
        # The worker has its own handler, which tells matrix-run where a crash was.
        _unregister(config, "faulthandler")
        config._benchmarksession = SimpleNamespace(benchmarks=[], disabled=False, skip=False, only=True)
        yield

    def pytest_configure(self, config: Any) -> None:
        for name in ("benchmark", "codspeed_benchmark"):
            config.addinivalue_line("markers", f"{name}: the test is a benchmark")

    @first
    def pytest_collection(self, session: Any) -> None:
        """By now they have declared their marks."""
        for name in _INTRUDERS:
            _unregister(session.config, name)

    @first
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        """Nothing is printed."""
        return "", "", ""

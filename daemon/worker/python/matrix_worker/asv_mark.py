"""Stands in for asv_runner.benchmarks.mark, whose decorators only set attributes."""

from __future__ import annotations

import functools
from typing import Any, Callable

Decorator = Callable[[Any], Any]


class SkipNotImplemented(NotImplementedError):
    def __init__(self, message: str = "") -> None:
        super().__init__(message)
        self.message = message


def _copy(function: Any) -> Any:
    """So that one function can be marked in two ways."""

    @functools.wraps(function)
    def marked(*args: object, **kwargs: object) -> object:
        return function(*args, **kwargs)

    return marked


def benchmark(**attributes: object) -> Decorator:
    def mark(target: Any) -> Any:
        marked = target if isinstance(target, type) else _copy(target)
        for name, value in attributes.items():
            setattr(marked, name, value)
        return marked

    return mark


def skip_params_if(skip_params_list: object, condition: object) -> Decorator:
    return lambda function: (
        benchmark(skip_params=skip_params_list)(_copy(function)) if condition else function
    )


def skip_for_params(skip_params_list: object) -> Decorator:
    return skip_params_if(skip_params_list, True)


def skip_benchmark_if(condition: object) -> Decorator:
    return lambda function: benchmark(skip_benchmark=True)(_copy(function)) if condition else function


def parameterize(param_dict: dict[str, Any]) -> Decorator:
    def mark(target: Any) -> Any:
        values = list(param_dict.values())
        target.params = values if len(values) > 1 else values[0]
        target.param_names = list(param_dict)
        return target

    return mark


def timeout_at(seconds: float) -> Decorator:
    return benchmark(timeout=seconds)


skip_benchmark = skip_benchmark_if(True)
parameterize_class_with = parameterize_func_with = parameterize
timeout_class_at = timeout_func_at = timeout_at

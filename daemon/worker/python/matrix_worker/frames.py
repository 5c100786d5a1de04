"""Translates the labelled arrays of pandas and xarray.

What counts is what pandas.testing's assertions and xarray.testing.assert_identical look at.
"""

from __future__ import annotations

import sys
from typing import Any

from . import arrays, columns, forms, objects
from .forms import Opaque, Pairs


def _dtype(values: Any) -> object:
    pandas = sys.modules["pandas"]
    if isinstance(values, pandas.MultiIndex):
        return [_dtype(level) for level in values.levels]
    dtype = values.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        return forms.titled("category", None, categories=dtype.categories, ordered=dtype.ordered)
    return str(dtype)


def _present(values: Any) -> object:
    """The column of an extension array in which nothing is missing."""
    pandas = sys.modules["pandas"]
    if isinstance(values.dtype, pandas.CategoricalDtype):
        return _column(values.categories.take(values.codes))
    if isinstance(values.dtype, pandas.IntervalDtype):
        return forms.records(len(values), [_column(values.left), _column(values.right)])
    if hasattr(values, "asi8"):
        return values.asi8
    if hasattr(values.dtype, "numpy_dtype"):
        return arrays.column(values.to_numpy(values.dtype.numpy_dtype))
    return values.to_numpy(object).tolist()


def _column(values: Any) -> object:
    """Of a series, an index or an extension array."""
    pandas, numpy = sys.modules["pandas"], sys.modules["numpy"]
    if isinstance(values, pandas.MultiIndex):
        levels = [_column(values.get_level_values(level)) for level in range(values.nlevels)]
        return forms.records(len(values), levels)
    if isinstance(values.dtype, (numpy.dtype, pandas.SparseDtype)):
        return arrays.column(numpy.asarray(values))
    values = getattr(values, "array", values)
    if hasattr(values.dtype, "pyarrow_dtype"):
        return columns.arrow_column(values.__arrow_array__())
    missing = numpy.asarray(values.isna(), bool)
    return (
        forms.optional(missing.tobytes(), _present(values[~missing])) if missing.any() else _present(values)
    )


def _pandas_value(value: Any) -> object:
    pandas = sys.modules["pandas"]
    if isinstance(value, pandas.DataFrame):
        content = Pairs(
            (label, forms.titled("a column", _column(series), dtype=_dtype(series)))
            for label, series in value.items()
        )
        return forms.titled("a pandas DataFrame", content, columns=value.columns, index=value.index)
    if isinstance(value, pandas.Series):
        return forms.titled(
            "a pandas Series", _column(value), name=value.name, dtype=_dtype(value), index=value.index
        )
    if isinstance(value, pandas.Index):
        step = getattr(value, "freqstr", None)
        return forms.titled(
            "a pandas Index", _column(value), names=list(value.names), dtype=_dtype(value), freq=step
        )
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        return forms.titled("a pandas array", _column(value), dtype=_dtype(value))
    if isinstance(value, pandas.Interval):
        return forms.titled("an interval", [value.left, value.right], closed=value.closed)
    if value is pandas.NA or value is pandas.NaT or isinstance(value, (pandas.Period, pandas.DateOffset)):
        return forms.titled("pandas", repr(value))
    if isinstance(value, pandas.api.extensions.ExtensionDtype) and value.name != "category":
        return forms.titled("a dtype", str(value))
    if isinstance(value, (pandas.Timestamp, pandas.Timedelta, list)):
        return objects.translate(value)
    return Opaque(value)


def from_pandas(value: Any) -> object:
    """What a subclass lists in `_metadata`, such as a unit, is kept beside the table, and so is `attrs`."""
    pandas = sys.modules["pandas"]
    if not isinstance(value, (pandas.DataFrame, pandas.Series)):
        return _pandas_value(value)
    names = [name for name in value._metadata if name not in pandas.Series._metadata]
    state = {name: getattr(value, name, None) for name in names}
    if value.attrs:
        state["attrs"] = value.attrs
    return objects.labelled(_pandas_value(value), state)


def _variables(named: Any) -> Pairs:
    return Pairs((name, named[name].variable) for name in named)


def from_xarray(value: Any) -> object:
    xarray = sys.modules["xarray"]
    if isinstance(value, xarray.Variable):
        return forms.titled("an xarray Variable", value.compute().data, dims=value.dims, attrs=value.attrs)
    if isinstance(value, xarray.DataArray):
        facts = {
            "name": value.name,
            "dims": value.dims,
            "coords": _variables(value.coords),
            "attrs": value.attrs,
        }
        return forms.titled("an xarray DataArray", value.variable.compute().data, **facts)
    if isinstance(value, xarray.Dataset):
        content = _variables(value.data_vars)
        return forms.titled("an xarray Dataset", content, coords=_variables(value.coords), attrs=value.attrs)
    if forms.is_instance(value, "xarray", "DataTree"):
        return forms.titled("an xarray DataTree", value.to_dict(), name=value.name)
    return Opaque(value)

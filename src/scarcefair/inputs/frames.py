"""DataFrames of any library, such as polars and pyarrow, read as pandas reads its own."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from scarcefair.errors import InputError

_NEEDS_NO_LOOK = (np.ndarray, pd.DataFrame, pd.Series, list)


def as_pandas(values: Any) -> Any:
    """Return another library's table or column in pandas, and anything else as it is.

    The result has a fresh index, so give `check_aligned` the original.
    """
    match _wrapped(values):
        case nw.DataFrame() as table:
            return table.to_pandas()
        case nw.Series() as column:
            # Plain pandas would turn whole numbers with gaps, as labels often are, into floats.
            has_gaps = column.dtype.is_integer() and column.null_count()
            return column.to_pandas().astype("Int64") if has_gaps else column.to_pandas()
    return values


def column_names(X: Any) -> Sequence[Any] | None:
    """Return the names of a DataFrame's columns, or None if X is no DataFrame."""
    table = _wrapped(X)
    return list(table.columns) if isinstance(table, pd.DataFrame | nw.DataFrame) else None


def select_columns(X: Any, names: list[Any]) -> pd.DataFrame:
    """Return some columns of any DataFrame in pandas, without converting the others."""
    table: pd.DataFrame = as_pandas(_wrapped(X)[names])
    return table


def like(X: Any, table: pd.DataFrame) -> Any:
    """Return a pandas table in the library of X, and with the types that X gives those columns."""
    if isinstance(X, pd.DataFrame):
        return table
    original = _wrapped(X)
    columns, types = (
        pa.Table.from_pandas(table, preserve_index=False),
        original[:0].to_arrow().schema,
    )
    fields = [types.field(f.name) if f.name in types.names else f for f in columns.schema]
    typed = pa.Table.from_pandas(table, pa.schema(fields), preserve_index=False)
    return nw.from_arrow(typed, backend=original.implementation).to_native()


def _wrapped(values: Any) -> Any:
    if isinstance(values, _NEEDS_NO_LOOK):
        return values
    if isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    wrapped = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise InputError("A lazy table has no rows yet. Collect it first.")
    return wrapped

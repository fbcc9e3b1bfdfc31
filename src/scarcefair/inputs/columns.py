"""One column of any type, as codes into its distinct values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from scarcefair.arrays import Ints
from scarcefair.errors import InputError
from scarcefair.inputs.frames import as_pandas

MISSING = -1
"""The code of a missing value."""

_NARROW_RANGE = 4096


def factorize(values: Any, name: str, *, allow_missing: bool = False) -> tuple[Ints, list[Any]]:
    """Return one column's codes, and its distinct values in sorted order."""
    column = one_column(as_array(values), name)
    codes, seen, n_missing = _distinct(column)
    if n_missing and not allow_missing:
        raise InputError(f"{name} has {n_missing:,} missing value(s). Drop or fill those rows.")
    ordered = in_order(seen)
    return recode(codes, seen, ordered), ordered


def recode(codes: Ints, old: Sequence[Any], new: Sequence[Any]) -> Ints:
    """Turn positions in `old` into positions in `new`. `MISSING` stays as it is."""
    position = {value: code for code, value in enumerate(new)}
    table = [position[value] for value in old]
    return codes if table == list(range(len(old))) else np.array([*table, MISSING]).take(codes)


def as_array(values: Any) -> Any:
    values = as_pandas(values)
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Index) and not isinstance(values.dtype, np.dtype):
        return values.array
    if isinstance(values, np.ndarray | pd.api.extensions.ExtensionArray):
        return values
    array = np.asarray(values)
    # NumPy would turn a NaN among strings into the text "nan".
    return np.asarray(values, dtype=object) if array.dtype.kind in "SU" else array


def one_column(array: Any, name: str, advice: str = "") -> Any:
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} should be a 1d array, not one of shape {array.shape}.{advice}")
    return array


def in_order(values: list[Any]) -> list[Any]:
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=repr)


def listed(values: Sequence[Any]) -> str:
    shown = [repr(value.item() if isinstance(value, np.generic) else value) for value in values[:8]]
    return ", ".join(shown) + (", ..." if len(values) > len(shown) else "")


def _distinct(column: Any) -> tuple[Ints, list[Any], int]:
    """Return codes, the values behind them and the count of gaps, by the type's quickest route."""
    if isinstance(column, pd.Categorical) and not column.isna().any():
        codes, used, _ = _distinct(column.codes)
        return codes, column.categories[used].tolist(), 0
    kind = column.dtype.kind if isinstance(column, np.ndarray) and column.size else "O"
    if kind in "biu" and np.can_cast(column.dtype, np.intp):
        low, high = _extremes(column)
        if high - low < _NARROW_RANGE:
            codes = np.subtract(column, low, dtype=np.intp) if low else np.asarray(column, np.intp)
            present = np.ones(high - low + 1, dtype=bool)
            # The two ends are present, and the first rows usually show the rest.
            if not np.bincount(codes[:10_000], minlength=len(present))[1:-1].all():
                present = np.bincount(codes) > 0
                codes = (np.cumsum(present) - 1)[codes]
            return codes, (np.flatnonzero(present) + low).astype(column.dtype).tolist(), 0
    if kind == "U":
        # Arrow hashes the fixed-width bytes as they lie, where pandas would first make objects.
        memory = pa.py_buffer(np.ascontiguousarray(column))
        raw = pa.Array.from_buffers(pa.binary(column.itemsize), len(column), [None, memory])
        coded = raw.dictionary_encode()
        seen = np.frombuffer(b"".join(coded.dictionary.to_pylist()), column.dtype).tolist()
        return coded.indices.to_numpy().astype(np.intp), seen, 0
    codes, distinct = pd.factorize(column)
    return codes, distinct.tolist(), int(np.count_nonzero(codes == MISSING))


def _extremes(column: Ints) -> tuple[int, int]:
    # Labels and most groups are 0 or 1, which one pass over the rows can show.
    if column[:100].min() == 0 and np.bitwise_or.reduce(column) == 1:
        return 0, 1
    return int(column.min()), int(column.max())

"""Users' rounds as numeric matrices, in a stream whose first round may be a single row."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from scarcefair.arrays import Ints, Matrix
from scarcefair.errors import InputError
from scarcefair.inputs import as_pandas
from scarcefair.methods.column_kinds import kind_of, numbers_of
from scarcefair.methods.stream.scaler import StreamScaler
from scarcefair.words import HASH_BITS, hash_words

MAX_CATEGORIES = 64
_SURE_ROWS = 20


@dataclass(slots=True)
class Parsed:
    """Rows that have passed every check, but are not yet scaled or one-hot encoded."""

    numbers: Matrix
    largest: float
    """The largest absolute value among the numbers."""
    has_gaps: bool = False
    categories: tuple[tuple[Ints, list[Any]], ...] = ()
    """For each column of categories, the rows' codes and the values behind them."""
    words: tuple[Matrix, ...] = ()

    def at(self, rows: Ints | slice) -> Self:
        numbers = self.numbers[rows]
        return replace(
            self,
            numbers=numbers,
            largest=_largest(numbers, allow_gaps=True)[0],
            categories=tuple((codes[rows], values) for codes, values in self.categories),
            words=tuple(words[rows] for words in self.words),
        )


class StreamEncoder:
    """Scales numbers, one-hot encodes categories and hashes the words of free text.

    The first round decides what each column is. Where it is too small to tell categories from
    text, a column is encoded as both. Rows come out sparse unless they are all dense numbers.
    """

    def __init__(self, X: Any) -> None:
        table = _as_table(X)
        self.names = None if table is None else table.columns
        self._numeric: list[Any] = []
        self._texts: list[Any] = []
        self._slots: dict[Any, dict[Any, int]] = {}
        """For each column of categories, the indicator of each, in order of arrival."""
        if table is None:
            self.n_columns = n_numbers = _as_matrix(X).shape[1]
        else:
            if not table.columns.is_unique:
                raise InputError("X repeats a column name. Rename the columns.")
            for name, column in table.items():
                self._classify(name, column)
            self.n_columns, n_numbers = table.shape[1], len(self._numeric)
        self._is_numeric = n_numbers == self.n_columns
        self._scaler = StreamScaler(n_numbers, has_other_columns=not self._is_numeric)
        self._dense_width = n_numbers + MAX_CATEGORIES * len(self._slots)
        self.width = self._dense_width + 2**HASH_BITS * len(self._texts)

    def parse(self, X: Any) -> Parsed:
        """Check the rows, and do whatever depends on no earlier round. This changes nothing."""
        table = _as_table(X)
        if table is not None and self.names is not None:
            return self._parse_table(table)
        numbers = _as_matrix(X if table is None else table)
        if not self._is_numeric:
            raise InputError("The first round was a table with text. Pass such a table again.")
        if numbers.shape[1] != self.n_columns:
            raise InputError(
                f"X has {numbers.shape[1]} features, but OnlinePUClassifier is expecting "
                f"{self.n_columns} features as input."
            )
        return Parsed(numbers, *_largest(numbers, allow_gaps=False))

    def learn(self, rows: Parsed) -> Matrix:
        """Take in the rows' scales and categories, and return them as a matrix to train on."""
        for slots, (codes, values) in zip(self._slots.values(), rows.categories, strict=True):
            if len(slots) < MAX_CATEGORIES:
                arrived = [values[code] for code in pd.unique(codes) if code >= 0]
                for value in [v for v in arrived if v not in slots][: MAX_CATEGORIES - len(slots)]:
                    slots[value] = len(slots)
        self._scaler.learn(rows.numbers, rows.largest)
        return self.encode(rows)

    def encode(self, rows: Parsed) -> Matrix:
        numbers = self._scaler.transform(rows.numbers, has_gaps=rows.has_gaps)
        if self._is_numeric:
            return numbers
        blocks = [self._with_indicators(numbers, rows)] if self._dense_width else []
        blocks += rows.words
        return sparse.hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0]

    def is_ready(self, X: Any) -> bool:
        """Say whether X, if its values are finite, is its own encoding."""
        is_plain = self._is_numeric and self._scaler.is_idle
        return is_plain and _is_float_matrix(X) and X.shape[1] == self.n_columns

    def _classify(self, name: Any, column: "pd.Series[Any]") -> None:
        kind = kind_of(column)
        if kind == "number":
            self._numeric.append(name)
            return
        n_values = column.count()
        repeats = n_values >= _SURE_ROWS and column.nunique() <= n_values / 2
        is_declared = isinstance(column.dtype, pd.CategoricalDtype)
        if kind == "category":
            self._slots[name] = {}
        if kind == "text" or not (repeats or is_declared):
            self._texts.append(name)

    def _parse_table(self, table: pd.DataFrame) -> Parsed:
        assert self.names is not None
        if not table.columns.equals(self.names):
            if self.n_columns > 1 or table.shape[1] > 1 or 0 not in (table.columns[0], *self.names):
                raise InputError(
                    f"X has the columns {list(table.columns)}, but the first round had "
                    f"{list(self.names)}. Pass the same columns, in the same order."
                )
            # A lone column of texts may come with its name or without.
            table = table.set_axis(self.names, axis=1)
        if table.empty:
            raise InputError(f"X is empty: its shape is {table.shape}.")
        for name, slots in self._slots.items():
            if not slots and table[name].notna().any() and kind_of(table[name]) == "number":
                raise InputError(
                    f"The column {name!r} holds numbers, but was empty in the first round and "
                    "taken for text. Start afresh, and give it a numeric dtype there."
                )
        if self._is_numeric and all(dtype.kind in "biuf" for dtype in table.dtypes):
            numbers = table.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            numbers = np.empty((len(table), len(self._numeric)))
            for position, name in enumerate(self._numeric):
                numbers[:, position] = numbers_of(table[name])
        factorized = (pd.factorize(table[name].array) for name in self._slots)
        return Parsed(
            numbers,
            *_largest(numbers, allow_gaps=True),
            categories=tuple((codes, values.tolist()) for codes, values in factorized),
            words=tuple(hash_words(_strings(table[name])) for name in self._texts),
        )

    def _with_indicators(self, numbers: Matrix, rows: Parsed) -> Matrix:
        """Give every row one entry for each column. That of a category without a slot is 0."""
        n_rows, n_numbers = numbers.shape
        shape = n_rows, n_numbers + len(self._slots)
        values, columns = np.empty(shape), np.empty(shape, dtype=np.int32)
        values[:, :n_numbers], columns[:, :n_numbers] = numbers, np.arange(n_numbers)
        pairs = zip(self._slots.values(), rows.categories, strict=True)
        for position, (slots, (codes, seen)) in enumerate(pairs):
            slot = np.array([*(slots.get(value, -1) for value in seen), -1])[codes]
            values[:, n_numbers + position] = slot >= 0
            start = n_numbers + position * MAX_CATEGORIES
            columns[:, n_numbers + position] = start + np.maximum(slot, 0)
        parts = values.ravel(), columns.ravel(), np.arange(0, values.size + 1, shape[1])
        return sparse.csr_array(parts, shape=(n_rows, self._dense_width))


def _as_table(X: Any) -> pd.DataFrame | None:
    """Return any DataFrame, or rows that hold strings, in pandas. Anything else is a matrix."""
    if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind not in "OUT"):
        return None
    if isinstance(X, str):
        raise InputError("X is one string. Pass a list of texts, with one for each row.")
    X = as_pandas(X)
    if isinstance(X, pd.DataFrame):
        return X
    if not isinstance(X, pd.Series | np.ndarray | list | tuple):
        return None
    table = pd.DataFrame(X)
    has_strings = any(pd.api.types.infer_dtype(column) == "string" for _, column in table.items())
    return table if has_strings or (table.shape[1] == 1 and table.isna().all(axis=None)) else None


def _strings(column: "pd.Series[Any]") -> list[str]:
    return [str(value) for value in column.to_numpy(dtype=object, na_value="")]


def _is_float_matrix(X: Any) -> bool:
    is_matrix = type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix)
    return is_matrix and X.ndim == 2 and X.dtype.char in "fd" and 0 not in X.shape


def _as_matrix(X: Any) -> Matrix:
    # A small round takes less time to learn from than to pass through `check_array`.
    if _is_float_matrix(X):
        return X
    floats = [np.float64, np.float32]
    return check_array(X, accept_sparse="csr", dtype=floats, ensure_all_finite=False)


def _largest(numbers: Matrix, *, allow_gaps: bool) -> tuple[float, bool]:
    """Return the largest absolute value and whether there are gaps, or refuse the numbers."""
    entries = numbers if isinstance(numbers, np.ndarray) else numbers.data
    largest = max(entries.max(), -entries.min()) if entries.size else 0
    if math.isfinite(largest):
        return float(largest), False
    if n_bad := np.count_nonzero(np.isinf(entries) if allow_gaps else ~np.isfinite(entries)):
        raise InputError(
            f"X has {n_bad:,} NaN or infinite value(s). Gaps are accepted only in a DataFrame."
        )
    return float(np.abs(np.nan_to_num(entries)).max()), True

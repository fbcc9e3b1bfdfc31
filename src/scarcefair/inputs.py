"""Where users' labels, groups and scores enter: checked once, and turned into codes.

Codes are `np.intp`. They may share memory with the user's array, so never write to them.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scarcefair.arrays import Floats, Ints
from scarcefair.errors import InputError, UnusableDataError, unknown_name

MAX_GROUPS = 1000
MISSING = -1
"""The code of a missing label."""

GroupNames = tuple[Hashable, ...]
"""The group behind each code. An intersection is a tuple, with an item for each column."""

_FEW_ROWS = 256
_PANDAS = (pd.Series, pd.DataFrame)


def check_aligned(**arguments: Any) -> None:
    """Refuse arguments that differ in length, or in their pandas index. None is skipped."""
    first, n_rows, indexed = None, 0, None
    for name, values in arguments.items():
        if values is None:
            continue
        try:
            length = values.shape[0] if hasattr(values, "shape") else len(values)
        except (TypeError, IndexError):
            raise InputError(f"{name} must hold a value for each row, not {values!r}.") from None
        if first is None:
            first, n_rows = name, length
        elif length != n_rows:
            raise InputError(
                f"Inconsistent numbers of samples: {first} has {n_rows:,} rows "
                f"and {name} has {length:,}."
            )
        if isinstance(values, _PANDAS):
            indexed = indexed or name
            if not values.index.equals(arguments[indexed].index):
                raise InputError(
                    f"The indexes of {indexed} and {name} differ in their order or their values. "
                    f"Align them with .reindex, or pass .to_numpy() to match rows by position."
                )


def check_scores(scores: Any, name: str = "scores") -> Floats:
    """Return probabilities of the positive class, as float32 if they came so, else float64."""
    try:
        array = np.asarray(scores)
        if array.dtype != np.float32:
            array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, with none missing: {error}") from None
    array = _one_column(array, name, " Pass predict_proba(X)[:, 1].")
    if array.size and not (array.min() >= 0 and array.max() <= 1):
        if n_bad := np.count_nonzero(~np.isfinite(array)):
            raise InputError(f"{name} has {n_bad:,} NaN or infinite value(s).")
        raise InputError(
            f"{name} has {np.count_nonzero((array < 0) | (array > 1)):,} value(s) outside [0, 1]. "
            f"Pass probabilities, as from predict_proba(X)[:, 1]."
        )
    return array


def encode_labels(
    y: Any,
    name: str = "y",
    *,
    pos_label: Any = None,
    classes: Sequence[Any] | NDArray[Any] | None = None,
    allow_missing: bool = False,
) -> tuple[Ints, NDArray[Any]]:
    """Return codes (1, 0, or `MISSING`) and the two classes, the negative one first.

    `classes[decisions]` turns integer decisions back into the user's labels. The positive class
    is `pos_label`, or else the later in sorted order, as in scikit-learn. Both classes must occur,
    unless they are given as `classes`.

    Examples
    --------
    >>> codes, classes = encode_labels(["yes", None, "no"], allow_missing=True)
    >>> codes.tolist(), classes.tolist()
    ([1, -1, 0], ['no', 'yes'])
    """
    codes, seen = _factorize(y, name, allow_missing=allow_missing)
    pair = _order_classes(seen, name, pos_label) if classes is None else list(classes)
    if strangers := [value for value in seen if value not in pair]:
        raise InputError(f"{name} holds {_listed(strangers)}, but the labels are {_listed(pair)}.")
    return _recode(codes, seen, pair), np.asarray(pair if classes is None else classes)


def encode_outcomes(y: Any, predicted: Any, pos_label: Any = None) -> tuple[Ints, Ints, Any]:
    """Return the codes of true and predicted labels, and the positive label. One class will do."""
    label, in_y = _factorize(y, "y")
    decisions, in_predicted = _factorize(predicted, "predicted")
    seen = _sorted(list(dict.fromkeys(in_y + in_predicted)))
    if len(seen) == 1 and (pos_label is not None or seen[0] in (-1, 0, 1)):
        positive = 1 if pos_label is None else pos_label
        pair = [None if seen[0] == positive else seen[0], positive]
    else:
        pair = _order_classes(seen, "y and predicted", pos_label)
    return _recode(label, in_y, pair), _recode(decisions, in_predicted, pair), pair[1]


def _order_classes(seen: Sequence[Any], name: str, pos_label: Any = None) -> list[Any]:
    """Given the distinct labels in sorted order, return the negative and the positive one."""
    if len(seen) > 2:
        hint = " Mark unlabeled rows with NaN or None, not -1." if list(seen) == [-1, 0, 1] else ""
        if any(isinstance(value, float) and not value.is_integer() for value in seen):
            hint = " These look like continuous scores, not labels."
        raise InputError(
            f"Only binary classification is supported. "
            f"Found {len(seen):,} labels in {name}: {_listed(seen)}.{hint}"
        )
    if len(seen) < 2:
        found = f"only one class ({_listed(seen)})" if seen else "no label at all"
        raise UnusableDataError(f"Found {found} in {name}. Both classes are needed.")
    if pos_label is not None and pos_label not in seen:
        raise unknown_name("pos_label", pos_label, seen)
    return list(seen[::-1] if pos_label == seen[0] else seen)


def select_groups(X: Any, sensitive: Any, sensitive_features: Any) -> Any:
    """Return the groups: the column(s) of X that `sensitive` names, or `sensitive_features`.

    Columns of a DataFrame go by name, and those of an array by position.
    """
    if (sensitive is None) == (sensitive_features is None):
        raise InputError(
            "Give the group in exactly one way: name its column of X with sensitive=, "
            "or pass its values as sensitive_features=."
        )
    if sensitive is None:
        return sensitive_features
    columns = list(sensitive) if isinstance(sensitive, list | tuple) else [sensitive]
    if isinstance(X, pd.DataFrame):
        for column in columns:
            if column not in X.columns:
                raise unknown_name("column", column, X.columns)
        return X[columns] if len(columns) > 1 else X[columns[0]]
    X = X.tocsr() if hasattr(X, "tocsr") else _as_array(X)
    if not all(isinstance(c, int | np.integer) and -X.shape[1] <= c < X.shape[1] for c in columns):
        raise InputError(
            f"X has no column {sensitive!r}: it is an array of {X.shape[1]} unnamed columns. Pass "
            f"a DataFrame, with any preprocessing inside the estimator, or give a position."
        )
    return X[:, columns].toarray() if hasattr(X, "toarray") else X[:, columns]


def encode_groups(
    groups: Any, name: str = "sensitive_features", *, known: GroupNames = ()
) -> tuple[Ints, GroupNames]:
    """Return each row's code and the groups' names. Several columns give their intersections.

    Groups in `known` keep their codes, as a stream needs. New ones follow, in sorted order.

    Examples
    --------
    >>> codes, names = encode_groups([["m", "old"], ["f", "young"], ["m", "old"]])
    >>> codes.tolist(), names
    ([1, 0, 1], (('f', 'young'), ('m', 'old')))
    """
    if known and type(groups) is np.ndarray and groups.ndim == 1 and len(groups) <= _FEW_ROWS:
        # In a stream's small rounds, a dictionary is quicker than any array operation.
        code_of = {group: code for code, group in enumerate(known)}
        try:
            return np.fromiter(map(code_of.__getitem__, groups.tolist()), np.intp), known
        except KeyError:
            pass
    codes, seen = _intersect(groups, name)
    names = tuple(dict.fromkeys((*known, *seen)))
    _check_group_count(len(names), name)
    return _recode(codes, seen, names), names


def match_groups(groups: Any, names: GroupNames, name: str = "sensitive_features") -> Ints:
    """Return each row's code among the groups that fitting saw."""
    codes, found = encode_groups(groups, name, known=names)
    if len(found) > len(names):
        raise InputError(
            f"{name} holds groups that fit never saw: {_listed(found[len(names) :])}. "
            f"The known groups are {_listed(names)}."
        )
    return codes


def _factorize(values: Any, name: str, *, allow_missing: bool = False) -> tuple[Ints, list[Any]]:
    """Return one column's codes, and its distinct values in sorted order."""
    column = _one_column(_as_array(values), name)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biu" and column.size:
        low, high = int(column.min()), int(column.max())
        if high - low < MAX_GROUPS and high <= np.iinfo(np.intp).max:
            codes = column.astype(np.intp, copy=False)
            codes = codes - low if low else codes
            present = np.ones(high - low + 1, dtype=bool)
            # The two ends are present, and the first rows usually show the rest.
            if not np.bincount(codes[:10_000], minlength=len(present))[1:-1].all():
                present = np.bincount(codes) > 0
                codes = (np.cumsum(present) - 1)[codes]
            return codes, (np.flatnonzero(present) + low).astype(column.dtype).tolist()
    codes, distinct = pd.factorize(column)
    if not allow_missing and (n_missing := np.count_nonzero(codes == MISSING)):
        raise InputError(f"{name} has {n_missing:,} missing value(s). Drop or fill those rows.")
    seen = distinct.tolist()
    ordered = _sorted(seen)
    return _recode(codes, seen, ordered), ordered


def _sorted(values: list[Any]) -> list[Any]:
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=repr)


def _recode(codes: Ints, old: Sequence[Any], new: Sequence[Any]) -> Ints:
    """Turn positions in `old` into positions in `new`. `MISSING` stays as it is."""
    position = {value: code for code, value in enumerate(new)}
    table = [position[value] for value in old]
    return codes if table == list(range(len(old))) else np.array([*table, MISSING]).take(codes)


def _intersect(groups: Any, name: str) -> tuple[Ints, list[Any]]:
    table = groups if isinstance(groups, pd.DataFrame) else _as_array(groups)
    if isinstance(table, pd.DataFrame):
        columns = [column for _, column in table.items()]
    else:
        columns = list(table.T) if table.ndim == 2 else [table]
    if not columns:
        raise InputError(f"{name} has no columns.")
    codes, seen = _factorize(columns[0], name)
    if len(columns) > 1:
        seen = [(value,) for value in seen]
    for column in columns[1:]:
        inner, values = _factorize(column, name)
        codes, pairs = _factorize(codes * len(values) + inner, name)
        _check_group_count(len(pairs), name)
        seen = [(*seen[pair // len(values)], values[pair % len(values)]) for pair in pairs]
    return codes, seen


def _check_group_count(count: int, name: str) -> None:
    if count > MAX_GROUPS:
        raise InputError(
            f"{name} has {count:,} groups or more, and the limit is {MAX_GROUPS:,}. "
            f"Bin a continuous column first."
        )


def _as_array(values: Any) -> Any:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Index) and not isinstance(values.dtype, np.dtype):
        return values.array
    if isinstance(values, np.ndarray | pd.api.extensions.ExtensionArray):
        return values
    array = np.asarray(values)
    # NumPy would turn a NaN among strings into the text "nan".
    return np.asarray(values, dtype=object) if array.dtype.kind in "SU" else array


def _one_column(array: Any, name: str, advice: str = "") -> Any:
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} should be a 1d array, not one of shape {array.shape}.{advice}")
    return array


def _listed(values: Sequence[Any]) -> str:
    shown = [repr(value.item() if isinstance(value, np.generic) else value) for value in values[:8]]
    return ", ".join(shown) + (", ..." if len(values) > len(shown) else "")

"""Binary labels of any type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarcefair.arrays import Ints
from scarcefair.errors import InputError, UnusableDataError, unknown_name
from scarcefair.inputs.columns import MISSING, factorize, in_order, listed, recode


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
    codes, seen = factorize(y, name, allow_missing=allow_missing)
    pair = _order_classes(seen, name, pos_label) if classes is None else list(classes)
    if strangers := [value for value in seen if value not in pair]:
        raise InputError(f"{name} holds {listed(strangers)}, but the labels are {listed(pair)}.")
    return recode(codes, seen, pair), np.asarray(pair if classes is None else classes)


def encode_outcomes(
    y: Any, predicted: Any, pos_label: Any = None, *, allow_missing: bool = False
) -> tuple[Ints, Ints, Any]:
    """Return the codes of true and predicted labels, and the positive label. One class will do."""
    decisions, in_predicted = factorize(predicted, "predicted")
    label: Ints = np.full(len(decisions), MISSING)
    in_y: list[Any] = []
    if y is not None or not allow_missing:
        label, in_y = factorize(y, "y", allow_missing=True)
    if not allow_missing and label.min(initial=0) == MISSING:
        raise InputError(
            f"y has {np.count_nonzero(label == MISSING):,} missing value(s). "
            "Use scarcefair.audit where only some rows have a label."
        )
    if all(isinstance(value, bool) for value in in_predicted) and not set(in_y) <= {0, 1}:
        # Beside labels that are words, True stands for the positive one.
        classes = _order_classes(in_y, "y", pos_label)
        in_predicted = [classes[value] for value in in_predicted]
    seen = in_order(list(dict.fromkeys(in_y + in_predicted)))
    if len(seen) == 1 and (pos_label is not None or seen[0] in (-1, 0, 1)):
        positive = 1 if pos_label is None else pos_label
        pair = [None if seen[0] == positive else seen[0], positive]
    else:
        pair = _order_classes(seen, "y and predicted", pos_label)
    return recode(label, in_y, pair), recode(decisions, in_predicted, pair), pair[1]


def encode_optional_labels(y: Any, n_rows: int, pos_label: Any) -> tuple[Ints, NDArray[Any]]:
    """Like `encode_labels`, for a y that may be None, or hold too few labels to show both classes.

    The classes are then 0 and 1.
    """
    label: Ints = np.broadcast_to(MISSING, n_rows)
    seen: list[Any] = []
    if y is not None:
        label, seen = factorize(y, "y", allow_missing=True)
    is_partial = len(seen) < 2 and set(seen) <= {0, 1}
    pair = _order_classes([0, 1] if is_partial else seen, "y", pos_label)
    return recode(label, seen, pair), np.asarray(pair)


def _order_classes(seen: Sequence[Any], name: str, pos_label: Any = None) -> list[Any]:
    """Given the distinct labels in sorted order, return the negative and the positive one."""
    if len(seen) > 2:
        hint = " Mark unlabeled rows with NaN or None, not -1." if list(seen) == [-1, 0, 1] else ""
        if any(isinstance(value, float) and not value.is_integer() for value in seen):
            hint = " These look like continuous scores, not labels."
        raise InputError(
            f"Only binary classification is supported. "
            f"Found {len(seen):,} labels in {name}: {listed(seen)}.{hint}"
        )
    if len(seen) < 2:
        found = f"only one class ({listed(seen)})" if seen else "no label at all"
        raise UnusableDataError(f"Found {found} in {name}. Both classes are needed.")
    if pos_label is not None and pos_label not in seen:
        raise unknown_name("pos_label", pos_label, seen)
    return list(seen[::-1] if pos_label == seen[0] else seen)

"""What lets one set of defaults serve standardised tables and hashed text alike."""

from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from scarcefair.arrays import Ints, Matrix
from scarcefair.errors import InputError

Scaled: TypeAlias = float | Literal["scale"]


def scaled(setting: Scaled, X: Matrix, unit: float = 1.0) -> float:
    """Return a number as it is, and "scale" as `unit` over the summed variance of the columns."""
    if setting != "scale":
        if not (isinstance(setting, int | float) and setting > 0):
            raise InputError(f"C and gamma must be positive numbers or 'scale', not {setting!r}.")
        return float(setting)
    values = X.ravel(order="K") if isinstance(X, np.ndarray) else X.data
    mean = np.asarray(X.mean(axis=0, dtype=np.float64)).ravel()
    variance = float(np.einsum("i,i", values, values, dtype=np.float64) / X.shape[0] - mean @ mean)
    return unit / variance if variance > 1e-12 else unit


def used_columns(X: Matrix) -> Ints | None:
    """Return the columns of a sparse matrix that hold anything, or None for a dense one.

    Fitting on these alone costs the non-zeros, and not the width of the hash table.
    """
    if isinstance(X, np.ndarray):
        return None
    used = np.zeros(X.shape[1], dtype=bool)
    used[X.indices] = True
    used[0] |= X.nnz == 0  # estimators refuse a matrix with no columns
    return np.flatnonzero(used)


def keep_columns(X: Matrix, columns: Ints | None) -> Matrix:
    if columns is None:
        return X
    X = X[:, columns]
    X.sort_indices()  # XGBoost misreads a full row whose indices are out of order
    # liblinear and scikit-learn's trees take only 32-bit indices.
    indices, indptr = (array.astype(np.int32, copy=False) for array in (X.indices, X.indptr))
    return sparse.csr_array((X.data, indices, indptr), shape=X.shape)

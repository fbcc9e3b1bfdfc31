"""Names for the array types that recur."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any
"""Numeric features, a row each: a two-dimensional NumPy array or a SciPy CSR array."""

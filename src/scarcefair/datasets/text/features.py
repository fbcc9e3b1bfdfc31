"""The kinds of text features, each computed once and cached by content."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from scarcefair.arrays import Floats, Matrix
from scarcefair.datasets.cache import (
    Arrays,
    cache_dir,
    digest_of,
    matrix_from_arrays,
    matrix_to_arrays,
    remembered,
)
from scarcefair.datasets.text import encoder, words
from scarcefair.errors import InputError

FEWEST_BACKGROUND_ROWS = 20
ROW_LENGTH = 4.0
"""About that of a standardised table's row, so that the same step sizes suit both."""


def recipe(kind: str) -> str:
    """Describe the features so fully that the description can key their cache."""
    if not isinstance(kind, str):
        raise InputError(f"features must be a name, such as hashed or minilm, not {kind!r}.")
    if kind == "hashed":
        return words.RECIPES[kind]
    return (
        f"{words.RECIPES.get(kind) or encoder.find_encoder(kind).recipe} Centred and scaled on the "
        f"background rows, to a typical row length of {ROW_LENGTH:g}."
    )


def featurise(kind: str, texts: pd.Series, background: pd.Series) -> tuple[Matrix, str, str]:
    """Return float32 features, a digest and a description.

    The digest is of the texts and the recipe, since the numbers' last bits vary between machines.
    """
    description = recipe(kind)
    fitted_on = () if kind == "hashed" else _content(background)
    digest = digest_of(description, *_content(texts), *fitted_on)

    def compute() -> Arrays:
        if kind == "hashed":
            return matrix_to_arrays(words.hashed(texts.tolist()))
        return matrix_to_arrays(_dense(kind, texts.tolist(), background.tolist()))

    arrays = remembered(cache_dir() / "features" / f"{digest[:32]}.npz", compute)
    return matrix_from_arrays(arrays), digest, description


def _dense(kind: str, texts: list[str], background: list[str]) -> Floats:
    if len(background) < FEWEST_BACKGROUND_ROWS:
        raise InputError(f"There are too few texts for features={kind}. Use features=hashed.")
    if kind in words.FITTED:
        embed = words.FITTED[kind](background)
    else:
        embed = encoder.find_encoder(kind).encode
    reference = embed(background[:256])  # enough for a mean, and encoding is dear
    centre = reference.mean(axis=0)
    length = np.sqrt(reference.var(axis=0).sum()) or 1.0
    return np.asarray((embed(texts) - centre) * (ROW_LENGTH / length), dtype=np.float32)


def _content(texts: pd.Series) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the texts' UTF-8 bytes and where each ends, without a Python string for any."""
    array = pa.chunked_array(pa.array(texts, pa.large_string())).combine_chunks()
    _, offsets, characters = array.buffers()
    ends = np.frombuffer(offsets, np.int64)[array.offset :][: len(array) + 1]
    return ends - ends[0], np.frombuffer(characters, np.uint8)[ends[0] : ends[-1]]

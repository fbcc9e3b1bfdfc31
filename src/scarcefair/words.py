"""Hashed words: features of a text that need no fitting, for datasets and estimators alike."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.utils import murmurhash3_32

HASH_BITS = 18

_NOT_A_WORD = re.compile(r"\W+")
# Lowers ASCII letters and blanks what is no part of a word, many times faster than the pattern.
_ASCII_WORDS = _NOT_A_WORD.sub(lambda run: " " * len(run[0]), bytes(range(128)).decode()).lower()
_BYTE_TABLE = _ASCII_WORDS.encode() + bytes(range(128, 256))


def hash_words(texts: Iterable[str]) -> sparse.csr_array:
    """Mark which lower-cased words of two characters or more occur in each text.

    The result is that of scikit-learn's `HashingVectorizer(n_features=2**18, binary=True,
    alternate_sign=False, dtype=np.float32)`: rows of length 1, or 0 for a text without words.

    Examples
    --------
    >>> X = hash_words(["The cat, the CAT!", "A dog"])
    >>> X.shape, X.count_nonzero(axis=1).tolist()
    ((2, 262144), [2, 1])
    """
    spaced = [
        (text if text.isascii() else _NOT_A_WORD.sub(" ", text.lower()))
        .encode()
        .translate(_BYTE_TABLE)
        for text in texts
    ]
    words = pc.ascii_split_whitespace(pa.array(spaced, pa.large_binary()).cast(pa.large_string()))
    # Each distinct word is hashed once.
    found = words.flatten().dictionary_encode()
    hashes = np.array([murmurhash3_32(word) for word in found.dictionary.to_pylist()], np.int64)
    columns = (np.abs(hashes) % 2**HASH_BITS).astype(np.int32)
    is_long = pc.utf8_length(found.dictionary).to_numpy() > 1
    codes = found.indices.to_numpy()
    parts = is_long[codes], columns[codes], words.offsets.to_numpy().copy()
    marks = sparse.csr_array(parts, shape=(len(spaced), 2**HASH_BITS))
    marks.eliminate_zeros()
    marks.sum_duplicates()
    n_words = np.diff(marks.indptr)
    values = (1 / np.sqrt(np.maximum(n_words, 1))).astype(np.float32).repeat(n_words)
    return sparse.csr_array((values, marks.indices, marks.indptr), shape=marks.shape)

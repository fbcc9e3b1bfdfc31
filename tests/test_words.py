import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import HashingVectorizer

from scarcefair.words import hash_words

PEER = HashingVectorizer(n_features=2**18, binary=True, alternate_sign=False, dtype=np.float32)


@given(st.lists(st.text() | st.text("aAb_1 \n.'éİΣ語\u00a0\u0301"), min_size=1))
@example(["", "a", " I don't_know 42\x00times ", "ΟΔΟΣ é éé \ud800ab"])
def test_the_rows_are_scikit_learns(texts):
    ours, expected = hash_words(texts), PEER.transform(texts)
    assert (ours.shape, ours.dtype, ours.indices.dtype) == (expected.shape, np.float32, np.int32)
    for part in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(ours, part), getattr(expected, part))


def test_no_texts_give_no_rows():
    assert hash_words([]).shape == (0, 2**18)

from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scarcefair.datasets.assemble import text_dataset
from scarcefair.datasets.cache import cache_dir
from scarcefair.datasets.contract import RawData
from scarcefair.datasets.text import encoder

TEXTS = ["You are a fool.", "", "Thanks for the edit! " * 60, "You are a fool.", "Zürich 😉"]


def one_at_a_time(name, pool):
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name)
    inputs = (tokenizer(t, truncation=True, max_length=128, return_tensors="pt") for t in TEXTS)
    return np.array([pool(model(**one).last_hidden_state[0].detach().numpy()) for one in inputs])


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@given(st.lists(st.integers(1, 128), max_size=60), st.integers(128, 600))
def test_batches_hold_every_row_once_within_the_budget(lengths, budget):
    lengths = np.array(lengths, dtype=int)
    batches = list(encoder.batches(lengths, budget))
    assert sorted(chain(*batches)) == list(range(len(lengths)))
    assert all(len(rows) * lengths[rows].max() <= budget for rows in batches)


def test_encoding_resumes_after_an_interruption(monkeypatch):
    chunks = []

    def encode_chunk(self, texts):
        chunks.append(texts)
        if len(chunks) == 2:
            raise KeyboardInterrupt
        return {"vectors": np.array([[len(text)] for text in texts])}

    pytest.importorskip("tqdm")
    monkeypatch.setattr(encoder, "TEXTS_PER_CHECKPOINT", 2)
    monkeypatch.setattr(encoder.Encoder, "_encode_chunk", encode_chunk)
    model, texts = encoder.Encoder("a/b", "1", "a/b at 1"), ["ccc", "a", "bb", "a"]
    with pytest.raises(KeyboardInterrupt):
        model.encode(texts)
    assert model.encode(texts).tolist() == [[3], [1], [2], [1]]
    assert chunks == [["a", "bb"], ["ccc"], ["ccc"]]
    assert not list(cache_dir().rglob("*.npz"))


def test_a_folder_is_known_by_its_weights_and_not_its_path(tmp_path):
    recipes = []
    for name, weights in {"a": "1", "moved": "1", "retrained": "2"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.json").write_text("{}")
        (tmp_path / name / "model.safetensors").write_text(weights)
        recipes.append(encoder.find_encoder(str(tmp_path / name)).recipe)
    assert recipes[0] == recipes[1] != recipes[2]


@pytest.mark.encoder
def test_a_sentence_model_pools_in_its_own_way():
    expected = one_at_a_time(encoder.ALIASES["minilm"], lambda states: states.mean(axis=0))
    assert cosines(encoder.find_encoder("minilm").encode(TEXTS), expected).min() > 0.999


@pytest.mark.encoder
def test_any_other_model_gives_its_first_token(tmp_path):
    transformers = pytest.importorskip("transformers")
    for part in (transformers.AutoTokenizer, transformers.AutoModel):
        part.from_pretrained(encoder.ALIASES["minilm"]).save_pretrained(tmp_path)
    expected = one_at_a_time(tmp_path, lambda states: states[0])
    assert cosines(encoder.find_encoder(str(tmp_path)).encode(TEXTS), expected).min() > 0.999


@pytest.mark.encoder
def test_a_dataset_is_encoded_once_and_names_its_model(monkeypatch):
    texts = [f"{'I hate you' if row % 2 else 'Lovely weather'} {row}" for row in range(200)]
    raw = RawData(texts, np.arange(200) % 2, np.arange(200) // 100)
    data = text_dataset(raw, "minilm", 20)
    same_label = data.label[:, None] == data.label
    assert np.array_equal(data.features @ data.features.T > 0, same_label)
    assert "all-MiniLM-L6-v2 at revision" in data.card["Features"]
    monkeypatch.delattr(encoder.Encoder, "encode")
    np.testing.assert_array_equal(text_dataset(raw, "minilm", 20).features, data.features)

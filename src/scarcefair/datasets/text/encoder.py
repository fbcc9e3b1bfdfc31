"""Frozen Hugging Face encoders, by alias, name or folder."""

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from scarcefair.arrays import Floats, Ints
from scarcefair.datasets.cache import Arrays, cache_dir, digest_of, file_sha256, remembered
from scarcefair.datasets.text.extra import import_extra
from scarcefair.errors import DatasetUnavailableError, InputError, unknown_name

ALIASES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert": "distilbert/distilbert-base-uncased",
    "bert": "google-bert/bert-base-uncased",
}
WITHOUT_POOLING = {ALIASES["distilbert"], ALIASES["bert"]}
"""Known to be no sentence models, so that they work offline without asking the hub."""
POOLING_FILE = "1_Pooling/config.json"
PRECISIONS = ("float32", "bfloat16")
MAX_TOKENS = 128
TEXTS_PER_CHECKPOINT = 512
# A CPU is fastest on batches that fit its cache, and a GPU on batches that fill it.
TOKENS_PER_BATCH = {"cpu": 1024, "accelerator": 32_768}


def find_encoder(name: str) -> "Encoder":
    """Identify a model, and all else that decides its vectors, without loading its weights."""
    precision = os.environ.get("SCARCEFAIR_ENCODER_PRECISION", "float32")
    if precision not in PRECISIONS:
        raise unknown_name("SCARCEFAIR_ENCODER_PRECISION", precision, PRECISIONS)
    if name not in ALIASES and Path(name, "config.json").is_file():
        files = sorted(path for path in Path(name).glob("[!.]*") if path.is_file())
        pooling_file = next(Path(name).glob(POOLING_FILE), None)
        if pooling_file is None and Path(name, "modules.json").exists():
            raise InputError(f"The sentence model {Path(name).name} lacks its {POOLING_FILE}.")
        content = digest_of(*map(file_sha256, [*files, *filter(None, [pooling_file])]))
        identity = f"The model whose files hash to {content[:16]}"
        return Encoder(name, None, identity, _pooling(pooling_file), precision)
    name = ALIASES.get(name, name)
    if (config := _hub_file(name, "config.json", None)) is None:
        raise InputError(f"{name} is not a model: it has no config.json.")
    revision = config.parent.name
    pooling = _pooling(None if name in WITHOUT_POOLING else _hub_file(name, POOLING_FILE, revision))
    return Encoder(name, revision, f"{name} at revision {revision}", pooling, precision)


def _hub_file(name: str, file: str, revision: str | None) -> Path | None:
    """Return a model's file, or None only if the hub has said that there is none."""
    hub = import_extra("huggingface_hub")
    try:
        # The cache comes first, so that a rerun needs no network and no new encoding.
        found = hub.try_to_load_from_cache(name, file, revision=revision)
        found = found or hub.hf_hub_download(name, file, revision=revision)
    except Exception as error:  # its HTTP client has errors of its own, such as for a proxy
        # A mirror's plain 404 arrives as the cause of another error.
        answers = (getattr(each, "response", None) for each in (error, error.__cause__))
        if revision and any(getattr(answer, "status_code", None) == 404 for answer in answers):
            return None
        raise _unavailable(name, error) from error
    return Path(found) if isinstance(found, str) else None


@dataclass(frozen=True)
class Encoder:
    location: str
    revision: str | None
    identity: str
    pooling: str
    """Decided by the model's own files, and so by its identity."""
    precision: str

    @property
    def recipe(self) -> str:
        rounding = "" if self.precision == "float32" else f" Computed in {self.precision}."
        return (
            f"{self.identity}, frozen, on the first {MAX_TOKENS} tokens: a sentence model's own "
            f"pooling, or else the first token.{rounding}"
        )

    def encode(self, texts: list[str], key: str = "") -> Floats:
        """Return a vector for each text, keeping checkpoints under `key` until all are done."""
        distinct = sorted(dict.fromkeys(texts), key=len)
        checkpoints, vectors = [], []
        tqdm = import_extra("tqdm").tqdm
        pause = 0.5 if sys.stderr.isatty() else 30
        with tqdm(desc="Encoding", total=len(distinct), unit=" texts", mininterval=pause) as bar:
            for start in range(0, len(distinct), TEXTS_PER_CHECKPOINT):
                chunk = distinct[start : start + TEXTS_PER_CHECKPOINT]
                path = cache_dir() / "encoding" / f"{digest_of(self.recipe, key, *chunk)[:32]}.npz"
                vectors.append(remembered(path, partial(self._encode_chunk, chunk))["vectors"])
                checkpoints.append(path)
                bar.update(len(chunk))
        for path in checkpoints:
            path.unlink(missing_ok=True)
        position = {text: row for row, text in enumerate(distinct)}
        return np.concatenate(vectors)[[position[text] for text in texts]]

    def _encode_chunk(self, texts: list[str]) -> Arrays:
        torch, (tokenizer, model) = import_extra("torch"), self._loaded
        tokens = tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        lengths = np.array([len(row) for row in tokens])
        budget = TOKENS_PER_BATCH["cpu" if model.device.type == "cpu" else "accelerator"]
        vectors = np.empty((len(texts), model.config.hidden_size), np.float32)
        for rows in batches(lengths, budget):
            mask = np.arange(lengths[rows].max()) < lengths[rows, None]
            ids = np.full(mask.shape, tokenizer.pad_token_id)
            ids[mask] = np.concatenate([tokens[row] for row in rows])
            with torch.inference_mode():
                real = torch.as_tensor(mask, device=model.device)
                output = model(torch.as_tensor(ids, device=model.device), attention_mask=real)
                vectors[rows] = (
                    _pool(output.last_hidden_state.float(), real, self.pooling).cpu().numpy()
                )
        return {"vectors": vectors}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        torch, transformers = import_extra("torch"), import_extra("transformers")
        where = {"revision": self.revision}
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.location, trust_remote_code=False, **where
            )
            model = transformers.AutoModel.from_pretrained(
                self.location, trust_remote_code=False, **where
            )
        except Exception as error:  # as in `_hub_file`
            raise _unavailable(self.location, error) from error
        if model.config.is_encoder_decoder or tokenizer.cls_token is None:
            raise InputError(f"{self.location} is not an encoder like BERT: it has no class token.")
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        return tokenizer, model.to(accelerator or "cpu", getattr(torch, self.precision)).eval()


def batches(lengths: Ints, budget: int) -> Iterator[Ints]:
    """Yield rows of like length, so that little is padding, within a budget of padded tokens."""
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        size = max(1, budget // lengths[waiting[0]])
        yield waiting[:size]
        waiting = waiting[size:]


def _pooling(config_file: Path | None) -> str:
    if config_file is None:
        return "first token"
    config = json.loads(config_file.read_bytes())
    # sentence-transformers has written this file in two ways.
    old = [key.split("_")[2] for key in config if key.startswith("pooling_mode_") and config[key]]
    mode = config.get("pooling_mode") or "+".join(old)
    if mode not in ("cls", "mean"):
        raise InputError(f"The model pools by {mode}. Choose one that pools by cls or mean.")
    return str(mode)


def _pool(states: Any, real: Any, pooling: str) -> Any:
    pooled = (states * real[:, :, None]).sum(dim=1) if pooling == "mean" else states[:, 0]
    # Sentence models are trained on the angles between vectors.
    return pooled if pooling == "first token" else pooled / pooled.norm(dim=1, keepdim=True)


def _unavailable(name: str, error: Exception) -> DatasetUnavailableError:
    reason = str(error).strip().partition("\n")[0]
    return DatasetUnavailableError(
        f"Cannot get the model {Path(name).name}.\n{reason}\n"
        "Check its name, or download it elsewhere and give its folder as features='FOLDER'."
    )

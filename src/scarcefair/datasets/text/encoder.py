"""Frozen Hugging Face encoders, by alias, name or folder."""

import json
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
from scarcefair.datasets.text.words import RECIPES
from scarcefair.errors import DatasetUnavailableError, InputError, unknown_name

ALIASES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert": "distilbert/distilbert-base-uncased",
    "bert": "google-bert/bert-base-uncased",
}
MAX_TOKENS = 128
TEXTS_PER_CHECKPOINT = 512
# A CPU is fastest on batches that fit its cache, and a GPU on batches that fill it.
TOKENS_PER_BATCH = {"cpu": 1024, "accelerator": 32_768}


def find_encoder(name: str) -> "Encoder":
    """Identify a model without loading its weights."""
    if name not in ALIASES and Path(name, "config.json").is_file():
        files = sorted(path for path in Path(name).glob("[!.]*") if path.is_file())
        files += Path(name).glob("1_Pooling/config.json")
        content = digest_of(*map(file_sha256, files))
        return Encoder(name, None, f"The model whose files hash to {content[:16]}")
    name = ALIASES.get(name, name)
    if "/" not in name:
        error = unknown_name("features", name, [*RECIPES, *ALIASES])
        raise InputError(f"{error} A model's folder or its 'owner/name' also serves.")
    hub = import_extra("huggingface_hub")
    try:
        # The cached revision comes first, so that a rerun needs no network and no new encoding.
        config = hub.try_to_load_from_cache(name, "config.json")
        if not isinstance(config, str):
            config = hub.hf_hub_download(name, "config.json")
    except (OSError, ValueError) as error:
        raise _unavailable(name, error) from error
    revision = Path(config).parent.name
    return Encoder(name, revision, f"{name} at revision {revision}")


@dataclass(frozen=True)
class Encoder:
    location: str
    revision: str | None
    identity: str

    @property
    def recipe(self) -> str:
        return (
            f"{self.identity}, frozen, on the first {MAX_TOKENS} tokens: a sentence model's own "
            "pooling, or else the first token."
        )

    def encode(self, texts: list[str]) -> Floats:
        """Return a vector for each text, keeping checkpoints until all are done."""
        distinct = sorted(dict.fromkeys(texts), key=len)
        checkpoints, vectors = [], []
        tqdm = import_extra("tqdm").tqdm
        pause = 0.5 if sys.stderr.isatty() else 30
        with tqdm(desc="Encoding", total=len(distinct), unit=" texts", mininterval=pause) as bar:
            for start in range(0, len(distinct), TEXTS_PER_CHECKPOINT):
                chunk = distinct[start : start + TEXTS_PER_CHECKPOINT]
                path = cache_dir() / "encoding" / f"{digest_of(self.recipe, *chunk)[:32]}.npz"
                vectors.append(remembered(path, partial(self._encode_chunk, chunk))["vectors"])
                checkpoints.append(path)
                bar.update(len(chunk))
        for path in checkpoints:
            path.unlink(missing_ok=True)
        position = {text: row for row, text in enumerate(distinct)}
        return np.concatenate(vectors)[[position[text] for text in texts]]

    def _encode_chunk(self, texts: list[str]) -> Arrays:
        torch, (tokenizer, model, pooling) = import_extra("torch"), self._loaded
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
                vectors[rows] = _pool(output.last_hidden_state.float(), real, pooling).cpu().numpy()
        return {"vectors": vectors}

    @cached_property
    def _loaded(self) -> tuple[Any, Any, str]:
        torch, transformers = import_extra("torch"), import_extra("transformers")
        where = {"revision": self.revision}
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.location, trust_remote_code=False, **where
            )
            model = transformers.AutoModel.from_pretrained(
                self.location, trust_remote_code=False, **where
            )
            pooling_file = transformers.utils.cached_file(
                self.location,
                "1_Pooling/config.json",
                _raise_exceptions_for_missing_entries=False,
                **where,
            )
        except (OSError, ValueError) as error:
            raise _unavailable(self.location, error) from error
        if model.config.is_encoder_decoder or tokenizer.cls_token is None:
            raise InputError(f"{self.location} is not an encoder like BERT: it has no class token.")
        return tokenizer, model.to(*_hardware(torch)).eval(), _pooling(pooling_file)


def batches(lengths: Ints, budget: int) -> Iterator[Ints]:
    """Yield rows of like length, so that little is padding, within a budget of padded tokens."""
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        size = max(1, budget // lengths[waiting[0]])
        yield waiting[:size]
        waiting = waiting[size:]


def _hardware(torch: Any) -> tuple[str, Any]:
    """Choose a device and a type. Emulated bfloat16 is slower than float32."""
    if torch.cuda.is_available():
        device, has_bfloat16 = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    elif torch.backends.mps.is_available():
        device, has_bfloat16 = "mps", False
    else:
        device, has_bfloat16 = "cpu", getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return device, torch.bfloat16 if has_bfloat16 else torch.float32


def _pooling(config_file: str | None) -> str:
    if config_file is None:
        return "first token"
    config = json.loads(Path(config_file).read_bytes())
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

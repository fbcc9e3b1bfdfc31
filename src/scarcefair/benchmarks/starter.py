"""Writing the first version of a user's own method, dataset, study, metric, sampler or base."""

import keyword
import random
import re
from pathlib import Path
from string import Template

from scarcefair.errors import InputError, unknown_name
from scarcefair.registry import DATASETS, METHODS, METRICS, OWN_BASES, SAMPLERS, STUDIES

_STARTERS = Path(__file__).with_name("starters")
_KINDS = {
    "method": (METHODS, ["postprocessor.py", "classifier.py", "stream_learner.py"]),
    "dataset": (DATASETS, ["table.toml", "loader.py"]),
    "study": (STUDIES, ["study.toml"]),
    "metric": (METRICS, ["metric.py"]),
    "sampler": (SAMPLERS, ["sampler.py"]),
    "base": (OWN_BASES, ["base.py"]),
}


def write_starter(noun: str, name: str, kind: str | None = None) -> Path:
    """Write the file, and return its path. Nothing is overwritten."""
    registry, files = _KINDS[noun]
    kinds = {Path(file).stem: file for file in files}
    if kind is not None and kind not in kinds:
        raise unknown_name(f"kind of {noun}", kind, kinds)
    file = kinds[kind] if kind else files[0]
    word = name.replace("-", "_") if noun == "study" else name
    if not re.fullmatch(r"[A-Za-z]\w{0,59}", word, re.ASCII) or keyword.iskeyword(word):
        raise InputError(f"Name the {noun} with up to 60 letters, digits and _, a letter first.")
    if name in registry.names() or (noun == "base" and _is_built_in_base(name)):
        raise InputError(f"There is already a {noun} named {name!r}. Choose another name.")
    path = Path(registry.folder, name + Path(file).suffix)
    path.parent.mkdir(exist_ok=True)
    with path.open("x", encoding="utf-8") as target:
        target.write(Template((_STARTERS / f"{file}.in").read_text("utf-8")).substitute(name=name))
    return path


def write_example_rows(path: Path) -> bool:
    """Give a new dataset made-up rows to read, unless its table is there. Say if it was not."""
    if path.exists():
        return False
    rng, lines = random.Random(0), ["income,sex,repaid"]
    for _ in range(2000):
        income = round(rng.gauss(30, 8), 1)
        lines.append(f"{income},{rng.choice('fm')},{'yes' if rng.gauss(income, 8) > 30 else 'no'}")
    with path.open("x", encoding="utf-8") as target:
        target.write("\n".join(lines) + "\n")
    return True


def _is_built_in_base(name: str) -> bool:
    from scarcefair.methods.bases import BASES  # slow to import, so not for the other nouns

    return name in BASES

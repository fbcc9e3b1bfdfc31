"""Learning from a stream of flags, beside learners that know neither PU risks nor fairness."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from harness import Check, Row, faster, race
from harness.samples import comments, sample
from river import linear_model, optim
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import roc_auc_score

from scarcefair import OnlinePUClassifier
from scarcefair.arrays import Floats, Ints, Matrix

Scorer = Callable[[Matrix, Ints], Any]


@dataclass(frozen=True)
class Stream:
    """Rounds of features, flags and groups, cut before the clock starts, and rows to test on."""

    rounds: list[tuple[Matrix, Ints, Ints]]
    prior: float
    test: tuple[Matrix, Ints, Ints]


def cut(X: Matrix, label: Ints, group: Ints, n_rows: int, size: int) -> Stream:
    flagged: Ints = label * np.random.default_rng(0).integers(2, size=len(label))
    parts = [slice(start, start + size) for start in range(0, n_rows - size + 1, size)]
    rounds = [(X[part], flagged[part], group[part]) for part in parts]
    return Stream(rounds, float(label.mean()), (X[n_rows:], label[n_rows:], group[n_rows:]))


def dense(n_rows: int, size: int) -> Stream:
    rows = sample(n_rows + 5000, n_features=100)
    return cut(rows.X, rows.label, rows.group, n_rows, size)


def scarcefair(stream: Stream, **settings: Any) -> Scorer:
    model = OnlinePUClassifier(prior=stream.prior, **settings)
    for X, flagged, group in stream.rounds:
        model.partial_fit(X, flagged, sensitive_features=group)
    model.predict(X, sensitive_features=group)  # the thresholds are chosen when first needed
    return lambda X, group: model.decision_function(X, sensitive_features=group)


def river(stream: Stream) -> Callable[[], Scorer]:
    """Give river its DataFrames before the clock starts, and a step that grows with the round."""
    frames = [(pd.DataFrame(X), pd.Series(flagged)) for X, flagged, _ in stream.rounds]
    step = min(0.002 * len(frames[0][1]), 1.0)

    def learn() -> Scorer:
        model: Any = linear_model.LogisticRegression(optim.SGD(step))
        for X, flagged in frames:
            model.learn_many(X, flagged)
        return lambda X, group: model.predict_proba_many(pd.DataFrame(X))[True]

    return learn


def sgd_classifier(stream: Stream) -> Scorer:
    model = SGDClassifier(loss="log_loss", alpha=1e-5, random_state=0)
    for X, flagged, _ in stream.rounds:
        model.partial_fit(X, flagged, classes=[0, 1])
    return lambda X, group: model.decision_function(X)


def pytorch(stream: Stream) -> Scorer:
    """Train the same two layers of 128 with a head on each, under a plain logistic loss."""
    torch.manual_seed(0)
    layers = [torch.nn.Linear(width, 128) for width in (100, 128)]
    heads = [torch.nn.Linear(128, 1) for _ in layers]
    optimizer = torch.optim.Adagrad(torch.nn.ModuleList(layers + heads).parameters())

    def forward(X: Floats) -> Any:
        hidden, scores = torch.as_tensor(X, dtype=torch.float32), []
        for layer, head in zip(layers, heads, strict=True):
            hidden = layer(hidden).relu()
            scores.append(head(hidden))
        return torch.cat(scores, dim=1)

    for X, flagged, _ in stream.rounds:
        target = torch.as_tensor(flagged, dtype=torch.float32)[:, None].expand(-1, 2)
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(forward(X), target).backward()
        optimizer.step()
    return lambda X, group: forward(X).detach().numpy().mean(axis=1)


def measure(quick: bool) -> Iterator[Row]:
    shrink = 4 if quick else 1
    for size, n_rounds in {32: 2000, 512: 400, 1: 4000, 10_000: 20}.items():
        stream = dense(size * n_rounds // shrink, size)
        work, peer = f"100 dense features, rounds of {size:,}", {"river": river(stream)}
        yield versus(work, stream, peer, 2 if size in (32, 512) else None)
        if size in (32, 512):
            yield versus(f"{work}, `fairness='loss'`", stream, peer, 2, fairness="loss")
            peer = {"PyTorch": partial(pytorch, stream)}
            yield versus(f"{work}, MLP", stream, peer, backbone="mlp")
    X, label, group = comments()
    for size, n_rounds in {640: 200, 32: 1000, 10_000: 12}.items():
        stream = cut(X, label, group, size * n_rounds // shrink, size)
        work = f"2^18 hashed words, rounds of {size:,}"
        peer = {"SGDClassifier": partial(sgd_classifier, stream)}
        yield versus(work, stream, peer, 2 if size == 640 else None)
        if size == 640:
            yield versus(f"{work}, `risk='upu'`", stream, peer, 2, risk="upu")


def versus(
    work: str,
    stream: Stream,
    peer: dict[str, Callable[[], Scorer]],
    target: float | None = None,
    **settings: Any,
) -> Row:
    ours, theirs = race({"scarcefair": partial(scarcefair, stream, **settings)} | peer, budget=1.5)
    X, label, group = stream.test
    # Fairness moves the groups against each other on purpose, so rank within the largest.
    largest = np.flatnonzero(group == np.bincount(group).argmax())
    auc, their_auc = (
        roc_auc_score(label[largest], timing.answer(X[largest], group[largest]))
        for timing in (ours, theirs)
    )
    check = Check(auc >= their_auc - 0.02, f"AUC {auc:.3f}; {theirs.name} {their_auc:.3f}")
    n_rows = sum(len(flagged) for _, flagged, _ in stream.rounds)
    return faster(f"`partial_fit` on {n_rows:,} rows: {work}", ours, [theirs], check, target)

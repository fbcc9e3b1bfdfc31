"""Arrhythmia."""

import pandas as pd

from scarcefair.datasets.builtin._shared import UCI
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, choose, dataset, two_groups

FILE = RemoteFile(
    f"{UCI}/arrhythmia/arrhythmia.data",
    "sha256:a7f0f4ca289a4c58b5ed85a9adb793189acd38425828ce3dfbb70adb45f30169",
)
COLUMNS = ["age", "sex", "height", "weight", *(f"ecg_{n}" for n in range(5, 280)), "diagnosis"]
CARD = {
    "Credit": "Guvenir, Acar, Demiroz and Cekin, UCI Machine Learning Repository.",
    "Licence": "CC BY 4.0.",
    "Filters": "Every row is kept, with `?` as a gap.",
    "Caveats": "With 452 rows, a test set holds few positives of each group.",
}


@dataset
def arrhythmia(fetch: Fetch, *, label: str = "normal", group: str = "sex") -> RawData:
    """Electrocardiograms: a normal heart rhythm."""
    table = pd.read_csv(fetch(FILE), names=COLUMNS, na_values="?")
    labels = {"normal": table["diagnosis"] == 1, "abnormal": table["diagnosis"] != 1}
    groups = {
        "sex": two_groups(table["sex"] == 1, "female", "male"),
        "age": pd.cut(table["age"], [-1, 39, 59, 200], labels=["under 40", "40 to 59", "60 up"]),
    }
    card = {**CARD, "Positive label": f"A cardiologist found the recording {label}."}
    return RawData(table, choose("label", label, labels), choose("group", group, groups), card)

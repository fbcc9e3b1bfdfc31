"""A small file must not fill the memory before it is refused."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

# The process is stopped, rather than capped, as libraries reserve far more than they use.
READER = """
import os, sys, threading, time
import psutil
from scarcefair.datasets.load import load_table
from scarcefair.datasets.tables.source import TableSource
from scarcefair.errors import InputError

def watch():
    while psutil.Process().memory_info().rss < 2**30 and time.process_time() < 60:
        time.sleep(0.005)
    os._exit(9)

threading.Thread(target=watch, daemon=True).start()
for path in sys.argv[1:]:
    try:
        data = load_table(TableSource(data=path, label="y", positive=1, group="g"))
        print(len(data.label), "rows")
    except InputError as error:
        print(str(error).splitlines()[0], flush=True)
"""


def workbook(cells):
    book = openpyxl.Workbook()
    for row in [("x", "g", "y"), (5, "a", 1), (6, "b", 0)]:
        book.active.append(row)
    for cell in cells:
        book.active[cell] = "a"
    book.save(content := io.BytesIO())
    return content.getvalue()


def swollen_workbook():
    content = io.BytesIO(workbook([]))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", bytes(2**26))
    return content.getvalue()


def repeated(value, n_rows):
    column = pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int8), [value])
    content = io.BytesIO()
    parquet.write_table(pa.table({"x": column}), content, store_schema=False, compression="zstd")
    return content.getvalue()


def records(n_keys):
    return [{f"k{key}": 1} for key in range(n_keys)]


GROWS = "bytes once read"


def test_each_is_settled_quickly_within_a_gigabyte(tmp_path):
    pytest.importorskip("psutil")
    header = ",".join(["g", "y", *map(str, range(5000))])
    attributes = "".join(f"@attribute a{n} numeric\n" for n in range(5000))
    files = {
        "corner.xlsx": (workbook(["XFD1048576"]), "10,000 columns"),
        "far.xlsx": (workbook(["NTP1048576"]), "2 rows"),
        "edge.xlsx": (workbook(f"NTP{row}" for row in range(4, 3000)), GROWS),
        "swollen.xlsx": (swollen_workbook(), GROWS),
        "keys.jsonl": ("\n".join(map(json.dumps, records(11_000))), "10,000 columns"),
        "keys.json": (json.dumps(records(11_000)), "10,000 columns"),
        "sparse.json": (json.dumps(records(9000)), GROWS),
        "deep.json": ("[" * 1_000_000, "Cannot read deep.json"),
        "deep.jsonl": ('{"a":' * 1_000_000, "Cannot read deep.jsonl"),
        "many.json.gz": (gzip.compress(b"[" + b"{}," * 11_000_000), "10,000,000 rows"),
        "zeros.csv.gz": (gzip.compress(bytes(2**24)) * 200, GROWS),
        "empty_lines.csv": (header + "\n" * 1_000_000, GROWS),
        "one_line.csv": ("," * 5_000_000, "10,000 columns"),
        "sparse.arff": (f"@relation r\n{attributes}@data\n" + "{0 1}\n" * 100_000, GROWS),
        "long.parquet": (repeated(1, 11_000_000), "10,000,000 rows"),
        "text.parquet": (repeated("a" * 100_000, 100_000), "bytes"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    command = [sys.executable, "-c", READER, *(str(tmp_path / name) for name in files)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    for (name, (_, expected)), said in zip(files.items(), done.stdout.splitlines(), strict=True):
        assert expected in said, name

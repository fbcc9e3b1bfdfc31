"""From a file of any supported format to named columns."""

import io
import json
import zipfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from scarcefair.datasets.limits import BYTES, ROWS, check_shape
from scarcefair.datasets.tables.delimited import (
    HEADER_WITHIN,
    as_utf8,
    header_score,
    read_delimited,
)
from scarcefair.datasets.tables.source import TableSource
from scarcefair.datasets.tables.values import fold, tidy
from scarcefair.errors import InputError, unknown_name

UNNAMED = "unnamed"
_COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_UNSUPPORTED = (".xls", ".ods", ".numbers", ".zip", ".xz", ".pkl", ".dta", ".sav", ".feather")


@dataclass(frozen=True)
class Cells:
    table: pd.DataFrame
    how: str
    """The format, for the card."""
    usual_decimal: str | None = "."
    """The decimal mark to assume when no cell shows it."""


def read_cells(path: Path, source: TableSource) -> Cells:
    suffixes = ["", "", *(suffix.lower() for suffix in path.suffixes)]
    compression = _COMPRESSED.get(suffixes[-1])
    suffix = suffixes[-2 if compression else -1]
    if suffix in _UNSUPPORTED:
        raise InputError(f"Cannot read {suffix} files. Save {path.name} as CSV, .xlsx or Parquet.")
    read = _delimited if source.columns else _READERS.get(suffix, _delimited)
    try:
        cells = read(_content(path, compression), source)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each format's library has errors of its own for a damaged file
        raise InputError(f"Cannot read {path.name}: {error}") from error
    check_shape(*cells.table.shape)
    table = cells.table.set_axis(_distinct_names(cells.table.columns, source), axis="columns")
    return replace(cells, table=table.reset_index(drop=True))


def _content(path: Path, compression: str | None) -> bytes:
    BYTES.check(path.stat().st_size)
    content = io.BytesIO()
    with pa.input_stream(path, compression) as stream:
        while block := stream.read(2**22):
            content.write(block)
            BYTES.check(content.tell())
    if not content.tell():
        raise InputError(f"{path.name} is empty.")
    return content.getvalue()


def _distinct_names(header: pd.Index, source: TableSource) -> list[str]:
    names, seen = [], Counter[str]()
    for name in (tidy(cell) or UNNAMED for cell in header):
        seen[fold(name)] += 1
        names.append(name if seen[fold(name)] == 1 else f"{name} ({seen[fold(name)]})")
    for name in source.named_columns:
        if seen[fold(name)] > 1:
            raise InputError(f"Several columns are called {name!r}. Rename all but one.")
    return names


def _delimited(content: bytes, source: TableSource) -> Cells:
    content, encoding = as_utf8(content, source.encoding)
    table, delimiter, notes = read_delimited(content, source)
    how = f"Text with encoding={encoding!r}, delimiter={delimiter!r}."
    if notes:
        how += f" Lines of one cell skipped as notes: {len(notes):,}, such as {notes[0][:60]!r}."
    return Cells(table, how, "." if delimiter == "," else None)


def _excel(content: bytes, source: TableSource) -> Cells:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        BYTES.check(sum(member.file_size for member in archive.infolist()))
    with pd.ExcelFile(io.BytesIO(content), engine="openpyxl") as book:
        if source.sheet is not None and source.sheet not in book.sheet_names:
            raise unknown_name("sheet", source.sheet, book.sheet_names)
        headers = {}
        for sheet in [source.sheet] if source.sheet else book.sheet_names:
            top = pd.read_excel(book, sheet, header=None, nrows=HEADER_WITHIN, na_filter=False)
            scores = [header_score(row, source) for row in top.to_numpy().tolist()] or [(0, 0)]
            headers[sheet] = max(scores), scores.index(max(scores))
        full = [s for s, (score, _) in headers.items() if score[0] == len(source.named_columns)]
        if len(full) > 1:
            raise InputError(f"The sheets {full} all fit. Choose one with the option sheet.")
        sheet = max(headers, key=lambda sheet: headers[sheet][0])
        grid = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False).fillna("")
    header = headers[sheet][1]
    table = grid.iloc[header + 1 :].set_axis(grid.iloc[header].tolist(), axis="columns")
    return Cells(table.mask(table == "").infer_objects(), f"The workbook's sheet {sheet!r}.", None)


def _parquet(content: bytes, source: TableSource) -> Cells:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(content))
    check_shape(file.metadata.num_rows, file.metadata.num_columns)
    return Cells(file.read().to_pandas(ignore_metadata=True), "Parquet.")


def _json(content: bytes, source: TableSource) -> Cells:
    content, encoding = as_utf8(content, source.encoding)
    if content.lstrip().startswith(b"["):
        return Cells(pd.DataFrame(json.loads(content)), f"JSON with encoding={encoding!r}.")
    records = []
    for number, line in enumerate(content.splitlines(), start=1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise InputError(f"Line {number:,} is not a JSON record: {error.msg}.") from error
        ROWS.check(len(records))
    return Cells(pd.DataFrame(records), f"JSON Lines with encoding={encoding!r}.")


def _arff(content: bytes, source: TableSource) -> Cells:
    import arff

    parsed = arff.loads(as_utf8(content, source.encoding)[0].decode())
    table = pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]])
    nominal = {name: "category" for name, kind in parsed["attributes"] if isinstance(kind, list)}
    return Cells(table.astype(nominal), "ARFF.")


_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm"), _excel),
    **dict.fromkeys((".parquet", ".pq"), _parquet),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json),
    ".arff": _arff,
}

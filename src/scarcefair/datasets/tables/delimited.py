"""Delimited text, read as strings: what a cell means is decided later, for all formats alike."""

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import charset_normalizer
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from scarcefair.datasets.limits import check_shape
from scarcefair.datasets.tables.source import TableSource
from scarcefair.datasets.tables.values import fold
from scarcefair.errors import InputError

HEADER_WITHIN = 50
"""How many rows of titles and notes may stand above the header."""

DELIMITERS = "\t;|,"
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
"""What spreadsheets write. Detection among all code pages often misreads Windows-1252."""


def as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return text as UTF-8 without a byte-order mark, and the encoding that it came in."""
    if encoding is None:
        matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS)
        # Symbols such as ≥ can score better as Windows-1252, but no file is UTF-8 by accident.
        best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if best is None:
            raise InputError(
                "The file is not text in UTF-8, UTF-16 or Windows-1252. If it is text, "
                "name its encoding with an option such as encoding='shift_jis'."
            )
        encoding = best.encoding
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except (LookupError, UnicodeError) as error:
        raise InputError(f"The option encoding={encoding!r} does not fit: {error}.") from error


def header_score(cells: Sequence[object], source: TableSource) -> tuple[int, int]:
    """Rank a row as the header: by the columns that the user named, and then by its width."""
    words = {fold(cell) for cell in cells} - {""}
    return len(words & {fold(name) for name in source.named_columns}), len(words)


def read_delimited(content: bytes, source: TableSource) -> tuple[pd.DataFrame, str, list[str]]:
    """Return the table, its delimiter, and the lines that were skipped as notes."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    lines = list(islice(text, source.skip_lines + HEADER_WITHIN))
    candidates = [_first_row(lines, at, source) for at in range(source.skip_lines, len(lines))]
    if not candidates:
        raise InputError("The file has no rows.")
    if source.columns:
        names, delimiter, n_above = list(source.columns), candidates[0][1], source.skip_lines
    else:
        names, delimiter, n_above = max(candidates, key=lambda row: header_score(row[0], source))
    check_shape(0, len(names))
    start = sum(len(line.encode()) for line in lines[:n_above])
    table, notes = _read_rows(pa.py_buffer(content)[start:], len(names), delimiter)
    # The parser lets an open quote in the last column swallow the rest of the file.
    last = str(table.iloc[-1, -1]) if len(table) else ""
    if len(last.splitlines()) > 1 and content.endswith(last.rpartition('"')[2].encode() or b"\0"):
        raise InputError(f"A quote in data row {len(table):,} is never closed.")
    return table.set_axis(names, axis="columns"), delimiter, notes


def _first_row(lines: list[str], start: int, source: TableSource) -> tuple[list[str], str, int]:
    """Split the row that begins at a line, and say with what and at which line it ends."""
    delimiter = source.delimiter or ","
    if source.delimiter is None:
        # One line is sniffed, since titles, decimal commas and prose mislead a count over many.
        sniffer = csv.Sniffer()
        sniffer.preferred = list(DELIMITERS)
        with suppress(csv.Error):
            delimiter = sniffer.sniff(lines[start][:1000], DELIMITERS).delimiter
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=delimiter != " ")
    try:
        return next(reader), delimiter, start + reader.line_num
    except csv.Error:  # a cell too long to be a name
        return [], delimiter, start + 1


def _read_rows(body: pa.Buffer, width: int, delimiter: str) -> tuple[pd.DataFrame, list[str]]:
    if not body.size:
        raise InputError("The file has no rows below its header.")
    notes, misfits = [], []

    def judge(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(f"{delimiter} \t"):
            return "skip"
        # An unclosed quote also makes one cell, of many lines.
        if row.actual_columns == 1 and len(row.text.splitlines()) == 1:
            notes.append(row.text)
            return "skip"
        misfits.append(row)
        return "error"

    positions = [str(position) for position in range(width)]
    batches, n_rows = [], 0
    try:
        reader = arrow_csv.open_csv(
            body,
            arrow_csv.ReadOptions(column_names=positions, block_size=2**23, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=judge
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.large_string())),
        )
        for batch in reader:
            batches.append(batch)
            check_shape(n_rows := n_rows + len(batch), width)
    except pa.ArrowInvalid as error:
        if not misfits:
            raise InputError(f"Cannot read the rows. Is a quote left open? ({error})") from error
        row = misfits[0]
        raise InputError(
            f"Data row {row.number:,} has {row.actual_columns} cells where the header has {width}: "
            f"{row.text[:80]!r}. Correct it, or set the option delimiter if {delimiter!r} is wrong."
        ) from error
    return pa.Table.from_batches(batches, reader.schema).to_pandas(), notes

"""The largest inputs that are accepted."""

from dataclasses import dataclass

from scarcefair.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    advice: str

    def check(self, count: int) -> None:
        if count > self.most:
            raise InputError(f"The data has more than {self.most:,} {self.unit}. {self.advice}")


BYTES = Limit(2**31, "bytes, once unpacked", "Use a sample of it.")
ROWS = Limit(10_000_000, "rows", "Use a sample of it.")
COLUMNS = Limit(10_000, "columns", "Keep the columns that matter.")
CELLS = Limit(500_000_000, "cells", "Use a sample of it.")
GROUPS = Limit(100, "groups", "Merge small groups, or cut a number such as age into bands.")
TEXT_LENGTH = Limit(1_000_000, "characters in one text", "Shorten the longest texts.")


def room_for(file_size: int) -> Limit:
    """Limit what a file may grow to in memory, so that a small one cannot fill it."""
    unit = "bytes once read, far more than its file holds"
    return Limit(max(2**26, 250 * file_size), unit, "If that is right, save it as plain CSV.")


def check_shape(n_rows: int, n_columns: int) -> None:
    ROWS.check(n_rows)
    COLUMNS.check(n_columns)
    CELLS.check(n_rows * n_columns)

"""What the areas share: timing, memory, rows and the page."""

from harness.commands import command
from harness.memory import peak_bytes
from harness.rows import Check, Row, faster, megabytes, tenfold, within
from harness.timing import Timing, race

__all__ = [
    "Check",
    "Row",
    "Timing",
    "command",
    "faster",
    "megabytes",
    "peak_bytes",
    "race",
    "tenfold",
    "within",
]

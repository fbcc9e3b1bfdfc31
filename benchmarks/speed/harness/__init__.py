"""What the areas share: timing, memory, verdicts and the page."""

from harness.memory import peak_bytes
from harness.rows import Check, Row, faster, megabytes, within
from harness.timing import Timing, race

__all__ = ["Check", "Row", "Timing", "faster", "megabytes", "peak_bytes", "race", "within"]

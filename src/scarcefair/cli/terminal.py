"""Printing users' text safely, whatever it holds and whatever the terminal can show."""

import io
import re
import sys

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, such as ESC."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def allow_any_text() -> None:
    """Print a question mark for a character that the output's encoding lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")

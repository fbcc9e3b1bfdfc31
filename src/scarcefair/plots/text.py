"""Text in figures: wrapped, with only a look's formulas as mathematics, in a font that has it."""

import logging
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from scarcefair.errors import InputError
from scarcefair.results.rendering.look import BOLD, MATH, Look, marked_up

_NO_GLYPH = r"Glyph (\d+) .* missing from"


def drawable(text: str, inches: float | None = None, size: str = "medium") -> str:
    """Return a text as matplotlib takes it, wrapped to a width if it holds no formula."""
    if inches and MATH not in text:
        letters = max(8, int(inches * 72 / FontProperties(size=size).get_size() / 0.56))
        # A name breaks before its bracket rather than within a word.
        text = textwrap.fill(text.replace("(", " \0("), letters)
        text = text.replace(" \0", "").replace("\0", "")
    return marked_up(text, lambda words: words.replace("$", r"\$"))


def embolden(drawn: Iterable[Text], texts: Iterable[str]) -> None:
    """Set in bold each of the drawn texts that names something highlighted."""
    for artist, text in zip(drawn, texts, strict=True):
        if BOLD in text:
            artist.set_fontweight("bold")


def check_formulas(look: Look) -> None:
    for key, text in look.names.items():
        try:
            MathTextParser("path").parse(drawable(text))
        except ValueError as error:
            raise InputError(f"matplotlib cannot set the label of {key!r}:{error}") from None


@contextmanager
def fonts_for(texts: Iterable[str]) -> Iterator[None]:
    """Fall back on installed fonts for letters that the style's font lacks, such as CJK.

    If one is drawn that no font has, say so once. This changes `rcParams`: use it within a style.
    """
    lacking = {ord(letter) for text in texts for letter in text if not letter.isascii()}
    lacking -= get_font(findfont(FontProperties())).get_charmap().keys()
    families = {}
    for path in sorted(findSystemFonts()) if lacking else ():
        with suppress(RuntimeError, OSError):  # a file that matplotlib cannot use
            font = get_font(path)
            # The last resort of macOS has a box for every letter.
            if (found := lacking & font.get_charmap().keys()) and "LastResort" not in path:
                fontManager.addfont(path)  # it may be newer than matplotlib's list
                families[font.family_name] = len(found)
    fullest_first = sorted(families, key=families.__getitem__, reverse=True)
    rcParams["font.family"] = [*rcParams["font.family"], *fullest_first]
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _NO_GLYPH)
        yield
    boxes = []
    for warning in caught:
        if glyph := re.match(_NO_GLYPH, str(warning.message)):
            boxes.append(chr(int(glyph[1])))
        else:
            warnings.warn(warning.message, stacklevel=1)
    if boxes:
        logging.getLogger(__name__).warning(
            "No installed font has %s, so the figures show boxes. Install one that does, such as "
            "Noto Sans CJK, or give other names with --look, and run `scarcefair report`.",
            " ".join(list(dict.fromkeys(boxes))[:10]),
        )

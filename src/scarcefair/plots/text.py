"""Text in figures: wrapped, with only a look's formulas as mathematics, in a font that has it."""

import textwrap
from collections.abc import Iterable

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from scarcefair.errors import InputError
from scarcefair.results.rendering.look import BOLD, MATH, Look, marked_up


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


def add_fonts_for(texts: Iterable[str]) -> None:
    """Fall back on installed fonts for the letters that the style's font lacks, such as CJK."""
    lacking = {ord(letter) for text in texts for letter in text if not letter.isascii()}
    lacking -= get_font(findfont(FontProperties())).get_charmap().keys()
    for path in sorted(findSystemFonts()) if lacking else ():
        try:
            font = get_font(path)
        except (RuntimeError, OSError):
            continue
        # macOS has a font of boxes for every letter.
        if (
            (found := lacking & font.get_charmap().keys())
            and font.scalable
            and "LastResort" not in path
        ):
            fontManager.addfont(path)
            rcParams["font.family"] = [*rcParams["font.family"], font.family_name]
            if not (lacking := lacking - found):
                return

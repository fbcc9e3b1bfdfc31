"""The manual's examples, run as a reader would: page by page, from an empty folder."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ((?:\w+/)?\w[\w-]*\.(?:py|toml|mplstyle))\n")


def examples(page):
    """Python, a file whose first line names it, or a `console` session. `sh` needs real data."""
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (kind, code)
        for kind, code in blocks
        if kind in ("python", "console") or FILE_NAME.match(code)
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_the_examples_run(page, cli, write):
    namespace = {"__name__": "example"}
    for kind, code in examples(page):
        if named := FILE_NAME.match(code):
            write(named[1], code)
        elif kind == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            for command, shown in re.findall(r"^\$ scarcefair (.*)\n((?:[^$\n].*\n)*)", code, re.M):
                line, _, status = command.partition("  # exits with ")
                printed = cli(line, int(status or 0))
                assert all(text in printed for text in shown.splitlines() if text != "..."), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))

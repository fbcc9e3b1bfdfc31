"""Keeping secrets and this machine's folders out of what is stored. Results get mailed."""

import os
import re
import sys
from pathlib import Path, PurePosixPath
from typing import Any

from scarcefair.redaction import redact
from scarcefair.results.storage.record import Record

_ADDRESS = r"[A-Za-z][A-Za-z0-9+.-]{0,20}://[^\s'\"]+"
_QUOTED_PATH = r"(?<=['\"])(?:~|[A-Za-z]:)?[/\\][^'\"\n]+(?=['\"])"
_BARE_PATH = r"(?<![^\s(\[=,:])(?:~|[A-Za-z]:)?[/\\][^\s'\"/\\]+[/\\][^\s'\"]+"
_PRIVATE = re.compile(f"{_ADDRESS}|{_QUOTED_PATH}|{_BARE_PATH}")
# How requests and urllib3 quote an address: without its host.
_QUERY = re.compile(r"\?[\w.%-]+=[^\s'\"]*")


def scrub(text: str) -> str:
    """Redact every address and absolute path in running text, such as a traceback."""
    folders = {str(Path.cwd()), *sys.path}
    for folder in sorted(folders, key=len, reverse=True):
        if len(Path(folder).parts) > 2 and Path(folder).is_absolute():
            text = re.sub(rf"(?<![\w/]){re.escape(folder + os.sep)}", "", text)
    return _QUERY.sub("", _PRIVATE.sub(lambda found: redact(found[0]), text))


def redacted(value: Any) -> Any:
    """Redact the texts in a setting's value."""
    if isinstance(value, dict):
        return {key: redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(redacted, value))
    return redact(value) if isinstance(value, str) else value


def for_others(record: Record) -> Record:
    """Keep only the name of each file that lies outside the working folder."""
    files = {
        f"../{PurePosixPath(name).name}" if name.startswith("../") or ":/" in name else name: state
        for name, state in record.files.items()
    }
    return record if files == record.files else record.model_copy(update={"files": files})

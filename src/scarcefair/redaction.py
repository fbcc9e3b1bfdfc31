"""Taking secrets and private folders out of text that is stored with results."""

import re
from urllib.parse import urlsplit

_ADDRESS = re.compile(r"""(['"])([a-z][a-z0-9+.-]*://.*?)\1|([a-z][a-z0-9+.-]*://.*)""", re.I)
_ROOT = r"(?:~[\w.-]*|[A-Za-z]:)?(?=[/\\])"
# A path runs to the end of the text if it begins it, and otherwise to a quote or the next setting.
_FOLDERS = re.compile(rf"""^(--[\w-]+=)?{_ROOT}.*[/\\](?=.)|(?<=[='"]){_ROOT}[^='"]*[/\\](?=\w)""")


def redact(text: str) -> str:
    """Shorten each web address to its host and file name, and each absolute path to its name.

    `text` is one address, path, argument of a command, or name with settings. A token may stand
    in an address's user, folders, query or fragment, so all of these go.

    Examples
    --------
    >>> redact("https://me:secret@example.org/s/token/loans.csv?key=secret")
    'https://example.org/.../loans.csv'
    >>> redact("--data=/home/me/loans.csv"), redact("edos(features='/home/me/model')")
    ('--data=loans.csv', "edos(features='model')")
    """
    return _FOLDERS.sub(r"\1", _ADDRESS.sub(_shorten, text))


def _shorten(match: re.Match[str]) -> str:
    quote, address = match[1] or "", match[2] or match[3]
    try:
        parts = urlsplit(address)
        port = f":{parts.port}" if parts.port else ""
    except ValueError:  # such as a slash in the password, which hides where the host begins
        return f"{quote}{address.partition(':')[0]}://...{quote}"
    folders, slash, name = parts.path.partition(";")[0].rpartition("/")
    host = f"{parts.scheme}://{parts.hostname or ''}{port}"
    return f"{quote}{host}{'/...' if folders else ''}{slash}{name}{quote}"

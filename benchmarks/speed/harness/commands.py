"""The command line, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path


def command(folder: Path, *arguments: str, **environment: str) -> None:
    line = [sys.executable, "-P", "-m", "scarcefair", *arguments]
    subprocess.run(line, cwd=folder, env=os.environ | environment, check=True, capture_output=True)

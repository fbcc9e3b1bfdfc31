import runpy
from pathlib import Path

make = runpy.run_path(str(Path(__file__).parents[1] / "results" / "conftest.py"))["make"]

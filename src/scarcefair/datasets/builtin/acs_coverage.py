"""ACSPublicCoverage."""

from scarcefair.datasets.builtin._acs import FOLDER, read_task
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, dataset

FILE = RemoteFile(
    f"{FOLDER}/ACSPublicCoverage.test.parquet",
    "sha256:f2f1baaf49673cd31d031633a709a97d8884bef8e92dbb4c9b346ddc95e1daab",
)
CARD = {
    "Positive label": "Covered by public health insurance.",
    "Caveats": "People under 65 with an income of $30,000 or less, without the survey's weights.",
}


@dataset
def acs_coverage(fetch: Fetch, *, group: str = "white_or_black") -> RawData:
    """American Community Survey: public health coverage."""
    return read_task(fetch, FILE, "PUBCOV", ["AGEP", "PINCP", "SCHL"], group, CARD)

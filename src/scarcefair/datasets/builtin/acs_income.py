"""ACSIncome, the successor of Adult."""

from scarcefair.datasets.builtin._acs import FOLDER, read_task
from scarcefair.datasets.contract import Fetch, RawData, RemoteFile, dataset

FILE = RemoteFile(
    f"{FOLDER}/ACSIncome.test.parquet",
    "sha256:050a84d27232b70c14992ce996c9cd04fa1c6eccc8e1394760b6de3e01de9fc5",
)
CARD = {
    "Positive label": "Income above $50,000 a year.",
    "Caveats": "Working people over 16 only, without the survey's weights.",
}


@dataset
def acs_income(fetch: Fetch, *, group: str = "sex") -> RawData:
    """American Community Survey: income above $50,000."""
    return read_task(fetch, FILE, "PINCP", ["AGEP", "SCHL", "WKHP"], group, CARD)

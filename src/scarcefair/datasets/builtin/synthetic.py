"""Rows drawn from the population of the consistency study."""

import numpy as np
import pandas as pd

from scarcefair.datasets.contract import Fetch, RawData, dataset, two_groups


@dataset
def synthetic(fetch: Fetch, *, size: int = 200_000) -> RawData:
    """Made-up rows from a population whose best fair classifier is known."""
    from scarcefair.datasets.population import SOURCE, draw

    X, group, label = draw(size, np.random.default_rng(0))
    card = {
        "Source": SOURCE,
        "Positive label": "Drawn with logit 2.5 tanh(x1) + 3 exp(-x2^2) - 1.5 - 0.5 minority.",
        "Group": "A third of the rows are the minority. The features are normal with unit "
        "variance, around (-0.5, 0.3) for the minority and (0.5, 0) for the others.",
    }
    groups = two_groups(pd.Series(group, name="group"), "minority", "majority")
    return RawData(pd.DataFrame(X, columns=["x1", "x2"]), label, groups, card)

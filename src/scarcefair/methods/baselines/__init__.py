"""The mathematics of the published baselines, which learn their fairness from labeled rows."""

"""Fair classification from a few labeled and many unlabeled rows (Chzhen et al. 2019)."""

"""The estimators, their mathematics and the baselines. Nothing here knows of files or studies."""

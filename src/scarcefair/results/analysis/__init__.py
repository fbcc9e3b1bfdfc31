"""From the table of runs to estimates, rankings and verdicts."""

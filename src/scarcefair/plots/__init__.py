"""Figures and the HTML report, drawn from a results folder alone."""

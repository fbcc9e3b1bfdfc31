"""Estimates and verdicts as text: Markdown, LaTeX, CSV and the terminal."""

"""Scores disparity maps and stylisations."""

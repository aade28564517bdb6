"""Runs many stylisations from one job file."""

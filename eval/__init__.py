"""Holds the scripts that estimate, convert, show, score and time."""

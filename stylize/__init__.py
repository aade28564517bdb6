"""Holds the scripts that stylise."""

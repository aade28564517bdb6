"""Procedural data."""

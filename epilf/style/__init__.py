"""Implements the four stylisation methods."""

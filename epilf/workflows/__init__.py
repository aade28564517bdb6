"""Whole jobs, joined from the other parts."""

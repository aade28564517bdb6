"""Trains the disparity networks."""

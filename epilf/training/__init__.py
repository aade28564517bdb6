"""Procedural scenes, training batches, and the fit loop."""

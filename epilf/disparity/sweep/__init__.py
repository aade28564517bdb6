"""Implements the default model: a plane-sweep cost volume, refined at full size."""

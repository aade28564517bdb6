"""Computes warps, flow and visibility, without importing TensorFlow."""

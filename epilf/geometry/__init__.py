"""Warps, flow, visibility and disparity. Imports without TensorFlow."""

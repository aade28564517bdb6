"""Runs VGG, and computes the statistics of its activations that describe a style."""

"""Holds all that differs between TensorFlow, JAX and PyTorch, and between a CPU and a GPU."""

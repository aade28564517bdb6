"""Scripts that describe, score and time."""

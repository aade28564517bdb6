"""Scripts that make training data."""

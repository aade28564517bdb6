"""Scripts that make, train, profile and export disparity models."""

"""Scripts that stylise."""

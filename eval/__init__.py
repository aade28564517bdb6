"""Scripts that estimate, convert, show, score and time."""

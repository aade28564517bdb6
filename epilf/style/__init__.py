"""The four stylisation methods and their parts."""

"""Implements EPINET (Shin et al., 2018) and the four light variants of Hassan et al."""

"""Holds the scripts that train, profile and export disparity models."""

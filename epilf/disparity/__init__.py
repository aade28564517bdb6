"""Estimates disparity maps, and loads, profiles and exports the models that do so."""

"""Implements the three methods of Egan, Alain and Smolic (2021)."""

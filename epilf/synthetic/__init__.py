"""Draws procedural light fields with true disparity, and procedural paintings."""

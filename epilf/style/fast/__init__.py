"""Implements the default method: paints each surface once, and draws every view from that."""

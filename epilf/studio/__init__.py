"""Serves the studio: epilf in a browser, on the user's own machine."""

"""Turns files into a `LightField`: chooses views, evens exposure and finds the cameras."""

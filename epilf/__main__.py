"""Runs the `epilf` command, as `python -m epilf`."""

from epilf.commands import main

main()

"""Estimates the disparity of light fields, and paints them consistently from view to view.

Functions take paths or arrays, and keywords named as the command's flags are. `__init__.pyi` lists
them; each is imported on first use, so that `epilf --help` starts at once.
"""

import lazy_loader

from epilf.backend.startup import set_framework_defaults

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

set_framework_defaults()

"""Paints a light field in the style of an image, consistently from view to view.

epilf stylize LF --style=IMAGE --output=DIR
epilf stylize captures/garden --style=starry_night.jpg --output=out --size=512
epilf stylize captures/garden --keyframe=painted_centre.png --output=out
"""

import sys
from pathlib import Path

from epilf.commands.script import Script
from epilf.lightfield import LightField
from epilf.style.run_folder import PREVIEW_NAME
from epilf.style.stylisation import Stylize, stylize


def summary(stylised: LightField, options: Stylize) -> dict[str, object]:
    """Returns what was written, and how many views it has."""
    written = Path(options.output or "", PREVIEW_NAME if options.preview else "")
    return {"output": str(written), "views": len(stylised.positions)}


script = Script(__doc__, stylize, {"LF": "lightfield"}, summary=summary, required=["output"])

if __name__ == "__main__":
    script.run(sys.argv[1:])

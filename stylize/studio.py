"""Opens epilf in a browser, on this machine: try styles, paint, look around, and download.

epilf studio
epilf studio --port=8000 --nobrowser
"""

import sys

from epilf.commands.script import Script
from epilf.studio.run import studio

script = Script(__doc__, studio, {}, show=lambda nothing: None)

if __name__ == "__main__":
    script.run(sys.argv[1:])

"""Writes a light field in another layout, at the same bit depth and in the same view order.

epilf convert LF OUT
epilf convert garden.mat garden/ --layout=benchmark
epilf convert captures/garden centre.png --views=1x1
"""

import sys
from typing import Any

from absl import flags

import epilf
from epilf.commands import shared_flags
from epilf.commands.script import Script, report

script = Script(__doc__, "LF", "OUT")
script.flag(flags.DEFINE_string, "layout", f"{shared_flags.LAYOUTS} (default: by OUT's name)")
shared_flags.add_reading_flags(script)
shared_flags.add_json_flag(script)


@script.main
def main(lightfield: str, output: str, *, json: bool, **options: Any) -> None:
    report({"output": str(epilf.save(lightfield, output, **options))}, json)


if __name__ == "__main__":
    script.run(sys.argv[1:])

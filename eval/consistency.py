"""Scores a stylised light field: LFEC and LFAC (dB, higher is better) and disparity MSE.

epilf consistency ORIGINAL STYLISED
epilf consistency captures/garden out --style=starry_night.jpg --json
"""

import sys
from typing import Any

from absl import flags

import epilf
from epilf.commands import shared_flags
from epilf.commands.script import Script, report

script = Script(__doc__, "ORIGINAL", "STYLISED")
script.flag(flags.DEFINE_string, "style", "the style image; adds the style and content losses")
script.flag(flags.DEFINE_string, "disparity", "a PFM map of the centre view to warp with")
script.flag(flags.DEFINE_string, "definition", "standard, or published as in the paper", "standard")
shared_flags.add_network_flags(script)
shared_flags.add_reading_flags(script)
shared_flags.add_json_flag(script)


@script.main
def main(original: str, stylised: str, *, json: bool, **options: Any) -> None:
    report(epilf.consistency(original, stylised, **options), json)


if __name__ == "__main__":
    script.run(sys.argv[1:])

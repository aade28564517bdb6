"""Scores a stylised light field: LFEC and LFAC (dB, higher is better) and disparity MSE.

epilf consistency ORIGINAL STYLISED
epilf consistency captures/garden out --style=starry_night.jpg --json
"""

import sys
from typing import Any

import epilf
from epilf.commands import shared_flags
from epilf.commands.script import Script, report

script = Script(__doc__, "ORIGINAL", "STYLISED")
shared_flags.add_scoring_flags(script)
shared_flags.add_reading_flags(script)
shared_flags.add_json_flag(script)


@script.main
def main(original: str, stylised: str, *, json: bool, **options: Any) -> None:
    report(epilf.consistency(original, stylised, **options), json)


if __name__ == "__main__":
    script.run(sys.argv[1:])

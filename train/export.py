"""Writes a disparity model as a SavedModel that needs only TensorFlow.

Its serving_default takes `views`, uint8 (batch, 9, 9, height, width, 3), and gives `disparity`.

    epilf export --model=default --output=saved
"""

import sys
from typing import Any

from absl import flags

import epilf
from epilf.commands import shared_flags
from epilf.commands.script import Script, report

script = Script(__doc__)
shared_flags.add_model_flag(script)
script.flag(
    flags.DEFINE_string,
    "output",
    "a new folder, or a .safetensors file of float16 weights",
    required=True,
)
script.flag(flags.DEFINE_string, "views", "RxC: the grid that it will take", "9x9")
shared_flags.add_json_flag(script)


@script.main
def main(*, json: bool, **options: Any) -> None:
    epilf.export(**options)
    report({"output": options["output"]}, json)


if __name__ == "__main__":
    script.run(sys.argv[1:])

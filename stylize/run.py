"""Paints a light field in the style of an image, consistently from view to view.

epilf stylize LF --style=IMAGE --output=DIR
epilf stylize captures/garden --style=starry_night.jpg --output=out --size=512
"""

import sys
from pathlib import Path
from typing import Any

from absl import flags

import epilf
from epilf.commands import shared_flags
from epilf.commands.script import Script, report

script = Script(__doc__, "LF")
script.flag(flags.DEFINE_multi_string, "style", "the style image; repeat to blend", required=True)
script.flag(flags.DEFINE_string, "output", "a new folder, or one to resume in", required=True)
script.flag(flags.DEFINE_string, "method", "fast, or the paper's: paper|video|image", "fast")
script.flag(flags.DEFINE_boolean, "preview", "paint only the centre, small, as preview.png", False)
script.flag(flags.DEFINE_float, "style_weight", "more paints harder (default 1e4)")
script.flag(flags.DEFINE_float, "content_weight", "more keeps the subject (default 5; image: 1)")
script.flag(flags.DEFINE_float, "angular_weight", "ties views in paper and video (default 2e5)")
script.flag(flags.DEFINE_list, "style_blend", "a share for each style, such as 3,1")
script.flag(flags.DEFINE_float, "style_scale", "more gives larger strokes (default 1)")
script.flag(flags.DEFINE_boolean, "original_colors", "keep the scene's colours")
script.flag(flags.DEFINE_string, "init", "content|noise: what the first view starts from")
script.flag(flags.DEFINE_integer, "first_iterations", "steps for the first view")
script.flag(flags.DEFINE_integer, "iterations", "steps for each other view, or key view in fast")
script.flag(flags.DEFINE_string, "warp", "tfa|linear|cubic|lanczos (default tfa; fast: lanczos)")
script.flag(flags.DEFINE_string, "precision", "auto|float32|bfloat16, for fast")
script.flag(flags.DEFINE_integer, "seed", "the same seed gives the same result (default 0)")
shared_flags.add_network_flags(script)
shared_flags.add_reading_flags(script)
shared_flags.add_json_flag(script)


@script.main
def main(lightfield: str, *, output: str, preview: bool, json: bool, **options: Any) -> None:
    from epilf.workflows.run_folder import PREVIEW_NAME

    stylised = epilf.stylize(lightfield, output=output, preview=preview, **options)
    written = Path(output, PREVIEW_NAME) if preview else output
    report({"output": str(written), "views": len(stylised.positions)}, json)


if __name__ == "__main__":
    script.run(sys.argv[1:])

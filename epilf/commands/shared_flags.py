"""The flags that several scripts take."""

from absl import flags

from epilf.commands.script import Script

LAYOUTS = "views|benchmark|lenslet|quilt|mat|hdf5|npy|npz"


def add_reading_flags(script: Script) -> None:
    script.flag(flags.DEFINE_integer, "size", "N: scale the views' longer side to N pixels")
    script.flag(flags.DEFINE_string, "views", "RxC: use only the central views")
    script.flag(flags.DEFINE_integer, "stride", "N: use every Nth view")
    script.flag(flags.DEFINE_string, "crop", "X,Y,W,H: use only this part of each view")
    script.flag(flags.DEFINE_string, "grid", "RxC: rows and columns, where names do not say")
    script.flag(flags.DEFINE_string, "flip", "auto|none|rows|cols|both: axes that run backwards")
    script.flag(flags.DEFINE_boolean, "transpose", "rows and columns of views are swapped")


def add_painting_flags(script: Script) -> None:
    script.flag(flags.DEFINE_string, "method", "fast, or the paper's: paper|video|image", "fast")
    script.flag(flags.DEFINE_float, "style_weight", "more paints harder (default 1e4)")
    script.flag(
        flags.DEFINE_float, "content_weight", "more keeps the subject (default 5; image: 1)"
    )
    script.flag(flags.DEFINE_float, "angular_weight", "ties views in paper and video (default 2e5)")
    script.flag(flags.DEFINE_list, "style_blend", "a share for each style, such as 3,1")
    script.flag(flags.DEFINE_float, "style_scale", "more gives larger strokes (default 1)")
    script.flag(flags.DEFINE_boolean, "original_colors", "keep the scene's colours")
    script.flag(flags.DEFINE_string, "init", "content|noise: what the first view starts from")
    script.flag(flags.DEFINE_integer, "first_iterations", "steps for the first view")
    script.flag(
        flags.DEFINE_integer, "iterations", "steps for each other view, or key view in fast"
    )
    script.flag(
        flags.DEFINE_string, "warp", "tfa|linear|cubic|lanczos (default tfa; fast: lanczos)"
    )
    add_precision_flag(script, "fast")
    script.flag(flags.DEFINE_integer, "seed", "the same seed gives the same result (default 0)")
    script.flag(flags.DEFINE_string, "layout", f"also save as {LAYOUTS.removeprefix('views|')}")


def add_precision_flag(script: Script, subject: str) -> None:
    script.flag(flags.DEFINE_string, "precision", f"auto|float32|bfloat16, for {subject}")


def add_network_flags(script: Script) -> None:
    script.flag(flags.DEFINE_string, "backbone", "auto|vgg19|vgg16; auto takes VGG19 if it can")
    script.flag(flags.DEFINE_string, "weights", "a local file of VGG weights (.h5, .safetensors)")


def add_model_flag(script: Script) -> None:
    script.flag(flags.DEFINE_string, "model", "a disparity preset, folder or file", "default")


def add_scoring_flags(script: Script) -> None:
    script.flag(flags.DEFINE_string, "style", "the style image; adds the style and content losses")
    script.flag(flags.DEFINE_string, "disparity", "a PFM map of the centre view to warp with")
    script.flag(
        flags.DEFINE_string, "definition", "standard, or published as in the paper", "standard"
    )
    add_model_flag(script)
    add_network_flags(script)


def add_json_flag(script: Script) -> None:
    script.flag(flags.DEFINE_boolean, "json", "print the result as JSON", False)

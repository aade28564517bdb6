"""The flags that several scripts take."""

from absl import flags

from epilf.commands.script import Script


def add_reading_flags(script: Script) -> None:
    script.flag(flags.DEFINE_integer, "size", "N: scale the views' longer side to N pixels")
    script.flag(flags.DEFINE_string, "views", "RxC: use only the central views")
    script.flag(flags.DEFINE_integer, "stride", "N: use every Nth view")
    script.flag(flags.DEFINE_string, "crop", "X,Y,W,H: use only this part of each view")
    script.flag(flags.DEFINE_string, "grid", "RxC: the grid, where the file names leave it open")
    script.flag(flags.DEFINE_string, "flip", "none|rows|cols|both: view axes that run backwards")
    script.flag(flags.DEFINE_boolean, "transpose", "rows and columns of views are swapped")


def add_network_flags(script: Script) -> None:
    script.flag(flags.DEFINE_string, "backbone", "auto|vgg19|vgg16; auto takes VGG19 if it can")
    script.flag(flags.DEFINE_string, "weights", "a local file of VGG weights (.h5, .safetensors)")


def add_json_flag(script: Script) -> None:
    script.flag(flags.DEFINE_boolean, "json", "print the result as JSON", False)

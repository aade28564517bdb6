"""Runs the `epilf` command. It imports only the script that is chosen."""

import atexit
import difflib
import gc
import importlib
import sys

import epilf
from epilf.process import ending_on_closed_pipe

COMMANDS = {
    "demo": ("stylize.demo", "run the whole product on a built-in scene"),
    "studio": ("stylize.studio", "try styles, paint and look around, in a browser"),
    "stylize": ("stylize.run", "paint a light field in the style of an image"),
    "explore": ("stylize.explore", "try styles and strengths on one labelled sheet"),
    "batch": ("stylize.batch", "stylise every row of a CSV file"),
    "disparity": ("eval.disparity", "estimate a view's disparity and depth"),
    "info": ("eval.info", "describe a light field"),
    "convert": ("eval.convert", "write a light field in another layout"),
    "view": ("eval.view", "make an interactive web page"),
    "render": ("eval.render", "make a video, a refocused image, a point cloud or a quilt"),
    "consistency": ("eval.consistency", "score a stylised light field"),
    "compare": ("eval.compare", "tabulate and draw several stylisations"),
    "score": ("eval.score", "score disparity maps or models against the truth"),
    "synth": ("train.synth", "make procedural scenes with true disparity"),
    "train": ("train.fit", "train a disparity model"),
    "contest": ("train.contest", "train the five EPINETs alike, and compare them"),
    "flops": ("train.flops", "count each model's parameters and work"),
    "export": (
        "train.export",
        "write a disparity model as a SavedModel, or for ONNX Runtime or LiteRT",
    ),
    "bench": ("eval.bench", "time each job beside its baseline"),
}


@ending_on_closed_pipe()
def main(argv: list[str] | None = None) -> None:
    """Runs the command that `argv` names; by default, that of the command line."""
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("--help", "-h", "help"):
        print("usage: epilf COMMAND [--help] ...\n")
        for command, (_, purpose) in COMMANDS.items():
            print(f"  {command:<13}{purpose}")
    elif name == "--version":
        print(f"epilf {epilf.__version__}")
    elif name in COMMANDS:
        gc.set_threshold(100_000)  # importing and tracing make millions of objects that last
        atexit.register(_skip_last_collection)
        importlib.import_module(f"epilf.commands.{COMMANDS[name][0]}").script.run(arguments)
    else:
        close = difflib.get_close_matches(name, COMMANDS, 1)
        hint = f"did you mean {close[0]}?" if close else "see epilf --help"
        print(f"epilf: no command {name!r}; {hint}", file=sys.stderr)
        sys.exit(2)


def _skip_last_collection() -> None:
    """Saves the second that Python would spend on TensorFlow's objects as it exits.

    PyTorch's are collected, since its Triton bindings report any that are left as leaks.
    """
    if "torch" not in sys.modules:
        gc.freeze()

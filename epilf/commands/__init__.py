"""The `epilf` command. It imports only the script that is chosen."""

import difflib
import importlib
import sys

import epilf

COMMANDS = {
    "demo": ("stylize.demo", "stylise a built-in scene, and score the result"),
    "stylize": ("stylize.run", "paint a light field in the style of an image"),
    "consistency": ("eval.consistency", "score a stylised light field"),
    "info": ("eval.info", "describe a light field"),
    "train": ("train.fit", "train a disparity model"),
    "synth": ("train.synth", "make procedural scenes with true disparity"),
    "bench": ("eval.bench", "time each job beside its baseline"),
}


def main(argv: list[str] | None = None) -> None:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if name in ("--help", "-h", "help"):
        print("usage: epilf COMMAND [--help] ...\n")
        for command, (_, purpose) in COMMANDS.items():
            print(f"  {command:<13}{purpose}")
    elif name == "--version":
        print(f"epilf {epilf.__version__}")
    elif name in COMMANDS:
        importlib.import_module(f"epilf.commands.{COMMANDS[name][0]}").script.run(arguments)
    else:
        close = difflib.get_close_matches(name, COMMANDS, 1)
        hint = f"did you mean {close[0]}?" if close else "see epilf --help"
        print(f"epilf: no command {name!r}; {hint}", file=sys.stderr)
        sys.exit(2)

import ast
import configparser
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
LAYERS = [
    {"errors", "runtime", "progress", "cache"},
    {"lightfield"},
    {"io"},
    {"geometry"},
    {"models"},
    {"inference"},
    {"metrics"},
    {"style", "training", "render"},
    {"workflows"},
    {"commands"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def test_imports_run_one_way():
    for path in (CHECKOUT / "epilf").rglob("*.py"):
        part = path.relative_to(CHECKOUT).with_suffix("").parts[1]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("epilf."):
                imported = node.module.split(".")[1]
                assert part.startswith("__") or HEIGHT[imported] <= HEIGHT[part], path


def test_the_wheel_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(CHECKOUT / "setup.cfg")
    inner = {f"epilf.{path.parent.name}" for path in CHECKOUT.glob("epilf/*/__init__.py")}
    assert inner <= set(setup["options"]["packages"].split())

"""Every flag of every command either changes what comes out, or is refused."""

import shutil

import cv2
import numpy as np
import pytest

import epilf
from epilf.io.pfm import write_pfm
from epilf.options import schema_of
from epilf.render.shot import Rendering
from epilf.synthetic.scenes import scene

# A value for each flag, other than its default and than that in any line below.
VALUES = {
    "size": 40, "views": "3x1", "stride": 2, "crop": "4,2,40,32", "grid": "4x4", "flip": "both",
    "transpose": True, "layout": "npz", "view": "0,0", "confidence": "out/sure.pfm",
    "model": "epinet_d", "block": "block.py", "precision": "bfloat16", "definition": "published",
    "disparity": "flat.pfm", "style": "other.png", "backbone": "vgg19", "weights": "missing.h5",
    "focus": 1.2, "point": "4,4", "aspect": 0.6, "aperture": 0.4, "depth_gain": 0.3, "frames": 4,
    "tiles": "3x1", "display": "go", "original": "LF", "figure": "out/a.png",
    "submission": "out/a.zip", "method": "image", "strength": 0.5, "quality": "draft",
    "style_blend": "1,2", "style_scale": 2, "original_colors": True, "seed": 5, "init": "noise",
    "style_weight": 10, "content_weight": 900, "angular_weight": 9e7, "first_iterations": 3,
    "iterations": 0, "warp": "cubic", "keyframe": "other.png", "region": "near",
    "far_style": "other.png", "preview": True, "strengths": "0.1", "scenes": 2, "kind": "gaps",
    "disparity_range": "0,1", "time": True, "snake": "rows", "depth": "flat.pfm", "near": "black",
    "frame": 1, "table": "out/a.csv",
}  # fmt: skip
VGG = "--weights=vgg.safetensors"
LINES = [
    "info LF",
    "convert LF out/a.npy",
    "disparity LF --output=out/a.pfm",
    "view LF --output=out/a.html",
    "view LF painted --output=out/a.html",
    "consistency LF painted",
    "score flat.pfm LF",
    "synth --output=out/a --size=24 --views=1x2",
    "export --output=out/a.safetensors",
    f"stylize LF --output=out/a --style=style.png {VGG} --first_iterations=1 --iterations=1",
    "stylize LF --output=out/a --keyframe=style.png",
    *(
        f"render LF --kind={kind} --output=out/a.gif --frames=3"
        for kind in ("orbit", "wiggle", "dolly", "focal_stack")
    ),
    "render painted --kind=before_after --output=out/a.gif --frames=3 --original=negative",
    *(
        f"render LF --kind={kind} --output=out/a.jpg"
        for kind in ("refocus", "epi", "rgbd", "side_by_side", "anaglyph")
    ),
    "render LF --kind=quilt --tiles=2x1 --output=out/a.jpg",
    "render LF --kind=points --output=out/a.ply",
]
# Their own tests cover these commands, whose flags are those above or are too slow to repeat.
ELSEWHERE = {"batch", "compare", "explore", "demo", "train", "contest", "flops", "bench", "studio"}
# For each of these, the line above has a reason to give the same result.
MOOT = {
    "stylize": {"quality", "precision"},  # steps are given; auto may be bfloat16
    "--kind=epi": {"snake"},  # the search for the order turns the middle row back
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, style, random_vgg16):
    folder, made = tmp_path_factory.mktemp("flags"), scene(2, (3, 3), (36, 48), (-2, 2))
    epilf.save(made, folder / "LF")
    epilf.save(255 - made.views, folder / "negative")
    cv2.imwrite(str(folder / "style.png"), style[:36, :48])
    cv2.imwrite(str(folder / "other.png"), style[-36:, -48:])
    write_pfm(folder / "flat.pfm", np.zeros((36, 48)))
    (folder / "vgg.safetensors").symlink_to(random_vgg16)
    epilf.stylize(folder / "LF", output=folder / "painted", keyframe=folder / "style.png")
    return folder


def test_no_command_and_no_kind_of_rendering_is_left_out(scripts):
    assert {line.split()[0] for line in LINES} | ELSEWHERE == scripts.keys()
    assert all(f"--kind={kind} " in "".join(LINES) for kind in Rendering.choices("kind"))


@pytest.mark.parametrize("line", LINES)
def test_every_flag_acts_or_is_refused(line, inputs, command, scripts, monkeypatch):
    monkeypatch.chdir(inputs)

    def outcome(*more):
        shutil.rmtree("out", ignore_errors=True)
        status, out, error = command(*line.split(), *more)
        assert status == 0 or error.splitlines()[-1].startswith("epilf: "), error
        files = (path for path in (inputs / "out").rglob("*.*") if path.name != "run.json")
        return status, out, {path: path.read_bytes() for path in files}

    name, usual = line.split()[0], outcome()
    assert (usual[0], outcome()) == (0, usual)
    flags = schema_of(scripts[name].job).model_fields.keys() - {*scripts[name].operands.values()}
    # These clean views need no aligning; test_cameras.py has --noalign and --nocheck.
    flags -= {
        "output",
        "overwrite",
        "progress",
        "align",
        "check",
        *(flag for word in line.split() for flag in MOOT.get(word, ())),
        *["kind"] * (name == "render"),
    }
    values = VALUES | ({} if name == "stylize" else {"quality": "fine"})
    assert [flag for flag in sorted(flags) if outcome(f"--{flag}={values[flag]}") == usual] == []

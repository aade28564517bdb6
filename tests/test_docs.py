import re
import shlex

import cv2
import pytest
from processes import CHECKOUT
from test_photos import NEARNESS, PHOTO, google_photo

import epilf
from epilf.disparity.epinet.network import VARIANTS
from epilf.perceptual import weights as vgg_weights
from epilf.style import settings
from epilf.synthetic.scenes import scene

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
# Too long, or about what only a user has; other tests run these commands.
NOT_RUN = re.compile(
    r"epilf (train|contest|export|bench|studio)|--scheduler|benchmark/|=128|fast paper|=paper|=go"
)


@pytest.fixture
def users_folder(tmp_path, monkeypatch, style, random_vgg16):
    """Holds every file that the examples name, tiny, and makes painting take a moment."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(settings.SCHEDULES, "standard", (1, 0))
    monkeypatch.setattr("epilf.style.explore._STEPS", 1)
    monkeypatch.setattr("epilf.disparity.spec.VARIANTS", dict(VARIANTS))
    backbone = vgg_weights.load_backbone("auto", random_vgg16)
    monkeypatch.setattr(vgg_weights, "load_backbone", lambda *_, **__: backbone)
    made = scene(2, (3, 3), (36, 48), (-1, 1))
    for name in ("LF", "SCENE", "ORIGINAL", "STYLISED", "my_views", "other_out", "garden.mat"):
        epilf.save(made, name)
    for name in ("IMAGE", "wave.jpg", "starry_night.jpg", "painted.png"):
        (tmp_path / name).write_bytes(cv2.imencode(".png", style[:36, :48])[1].tobytes())
    (tmp_path / "IMG_0001.HEIC").write_bytes(google_photo())
    cv2.imwrite("photo.jpg", PHOTO)
    cv2.imwrite("depth.png", NEARNESS)
    for name in ("ours.pfm", "theirs.pfm"):
        (tmp_path / name).write_bytes((tmp_path / "LF" / "gt_disp_lowres.pfm").read_bytes())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, users_folder, tmp_path, command):
    text = page.read_text()
    if page.name in ("seeing.md", "looking-glass.md"):
        epilf.stylize("my_views", "wave.jpg", "out")
    for table in re.findall(r"```csv\n(.*?)```", text, re.DOTALL):
        (tmp_path / "jobs.csv").write_text(table)
    for line in re.findall(r"^    epilf .*", text, re.MULTILINE):
        if not NOT_RUN.search(line):
            arguments = shlex.split(line.replace("=DIR", f"=DIR{len(line)}"), comments=True)[1:]
            status, _, error = command(*arguments)
            assert status == 0, (line, error)
    for program in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(program, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                heading.lower().replace(" ", "-").replace("'", "") for heading in headings
            ]


def test_the_api_reference_lists_every_public_name():
    listed = re.findall(
        r"^::: epilf\.(.*)", (CHECKOUT / "docs" / "api.md").read_text(), re.MULTILINE
    )
    assert set(listed) == {*epilf.__all__, *(f"models.{n}" for n in epilf.models.__all__)} - {
        "models"
    }

"""Phone portraits, stereo pairs and single photographs, as their makers specify them."""

import base64
import io
import sys

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

import epilf
from epilf.errors import InputError, SettingError
from epilf.io import video
from epilf.io.pfm import write_pfm
from epilf.io.pictures import read_picture
from epilf.synthetic.scenes import scene

SIZE, CARD = (120, 160), np.s_[40:, 50:110]
_random = np.random.default_rng(0)
PHOTO = cv2.GaussianBlur(_random.uniform(0, 120, (*SIZE, 3)), (0, 0), 1).astype(np.uint8)
PHOTO[CARD] += np.array((150, 60, 0), np.uint8)
NEARNESS = np.zeros(SIZE, np.uint8)
NEARNESS[CARD] = 255
COARSE = cv2.resize(np.roll(NEARNESS, 1, 1), (40, 30), interpolation=cv2.INTER_AREA)


def assert_card_is_near(path, turns=0, **options):
    lightfield = epilf.load(path, **options)
    assert lightfield.grid == (1, 1)
    assert np.abs(np.rot90(lightfield.image((0, 0)), -turns) - PHOTO).mean() < 6
    disparity = np.rot90(lightfield.disparity[0, 0], -turns)
    is_near = disparity > (disparity.min() + disparity.max()) / 2
    assert np.mean(is_near != (NEARNESS > 0)) < 0.004


def encoded(pixels, kind="JPEG", **options):
    Image.fromarray(pixels).save(data := io.BytesIO(), kind, quality=97, **options)
    return data.getvalue()


def xmp(namespace, body="", **properties):
    listed = " ".join(f'a:{name}="{value}"' for name, value in properties.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:a="{namespace}" {listed}>{body}</rdf:Description>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()


def exif(orientation=1):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation], tags[ExifTags.Base.Make] = orientation, "SERIAL-4711"
    tags.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"SERIAL-4711"
    return tags


def google_photo(kind="RangeInverse", orientation=1):
    data = base64.b64encode(encoded(255 - COARSE, "PNG")).decode()
    namespace = "http://ns.google.com/photos/1.0/depthmap/"
    packet = xmp(namespace, Format=kind, Near=1, Far=1.2, Data=data)
    return encoded(PHOTO, xmp=packet, exif=exif(orientation))


def dynamic_depth_photo():
    depth, other = encoded(255 - COARSE), encoded(COARSE)
    root = "http://ns.google.com/photos/dd/1.0/"
    items = "".join(
        f'<rdf:li><c:Item xmlns:i="{root}item/" i:Length="{size}" i:DataURI="{uri}"/></rdf:li>'
        for uri, size in (("primary", 0), ("confidence", len(other)), ("depthmap", len(depth)))
    )
    body = f'<c:Directory xmlns:c="{root}container/"><rdf:Seq>{items}</rdf:Seq></c:Directory>'
    packet = xmp(f"{root}depthmap/", body, Format="RangeInverse", DepthURI="depthmap")
    return encoded(PHOTO, xmp=packet) + other + depth


def iphone_jpeg(orientation=1):
    """A gain map comes before the disparity, and looks like its opposite."""
    frames, namespace = [], "http://ns.apple.com/pixeldatainfo/1.0/"
    for pixels, stated in (
        (255 - COARSE, {"AuxiliaryImageType": "urn:com:apple:photo:2020:aux:hdrgainmap"}),
        (COARSE, {"NativeFormat": int.from_bytes(b"hdis")}),
    ):
        frames.append(Image.fromarray(pixels))
        frames[-1].encoderinfo = {"xmp": xmp(namespace, **stated), "exif": b""}
    return encoded(PHOTO, "MPO", save_all=True, append_images=frames, exif=exif(orientation))


PORTRAITS = {
    "RangeInverse": google_photo,
    "RangeLinear": lambda: google_photo("RangeLinear"),
    "DynamicDepth": dynamic_depth_photo,
    "iPhone": iphone_jpeg,
}


@pytest.mark.parametrize("kind", PORTRAITS)
def test_a_portraits_coarse_depth_gets_the_photographs_outlines(kind, tmp_path):
    (path := tmp_path / "IMG_1.JPG").write_bytes(PORTRAITS[kind]())
    assert_card_is_near(path)


@pytest.mark.parametrize("make", [google_photo, iphone_jpeg])
def test_the_orientation_turns_the_photograph_and_its_depth(make, tmp_path):
    (path := tmp_path / "IMG_1.jpg").write_bytes(make(orientation=6))
    assert_card_is_near(path, turns=-1)


@pytest.mark.parametrize("kind", PORTRAITS)
def test_a_cut_portrait_gets_one_line(kind, tmp_path, command):
    (path := tmp_path / "cut.jpg").write_bytes(PORTRAITS[kind]()[:-300])
    status, _, error = command("info", path)
    assert (status, error.count("\n")) == (1, 1)
    assert str(path) in error


@pytest.mark.parametrize("suffix", ["png", "tif", "pfm", "npy"])
def test_a_depth_file_of_any_kind_and_size_goes_with_a_photograph(suffix, tmp_path):
    (photo := tmp_path / "photo.jpg").write_bytes(encoded(PHOTO))
    depth = tmp_path / f"depth.{suffix}"
    if suffix == "npy":  # in metres
        np.save(depth, 1 / (0.2 + COARSE[None] / 300))
    elif suffix == "pfm":
        write_pfm(depth, COARSE.astype(np.float32))
    else:
        cv2.imwrite(str(depth), COARSE if suffix == "png" else COARSE.astype(np.uint16) * 257)
    assert_card_is_near(photo, depth=depth)


@pytest.mark.parametrize("near", ["white", "black"])
def test_which_end_of_an_rgbd_is_near_is_decided_and_can_be_overruled(near, tmp_path):
    depth = NEARNESS if near == "white" else 255 - NEARNESS
    (path := tmp_path / "a.png").write_bytes(
        encoded(np.hstack([PHOTO, np.dstack([depth] * 3)]), "PNG")
    )
    assert f"{near} for near" in " ".join(epilf.info(path)["changes"])
    assert_card_is_near(path)
    other = epilf.load(path, near="black" if near == "white" else "white").disparity[0, 0]
    assert other[CARD].mean() < other.mean()


def test_a_plain_photograph_is_painted_but_has_no_depth(tmp_path, command, style, quick):
    (path := tmp_path / "a.jpg").write_bytes(encoded(PHOTO))
    assert epilf.stylize(path, style, size=48, **quick).grid == (1, 1)
    for name, output in (("disparity", "a.pfm"), ("render", "a.mp4"), ("view", "a.html")):
        status, _, error = command(name, path, f"--output={tmp_path / output}")
        assert (status, error.count("\n")) == (1, 1)
        assert "has no depth" in error
        assert "--depth" in error
    with pytest.raises(SettingError, match="--near does nothing"):
        epilf.load(path, near="black")


def test_a_painted_portrait_keeps_its_map_and_none_of_its_metadata(tmp_path, style, quick):
    (path := tmp_path / "a.jpg").write_bytes(google_photo())
    epilf.stylize(path, style, tmp_path / "out", size=48, **quick)
    painted = epilf.load(tmp_path / "out")
    np.testing.assert_array_equal(
        painted.disparity[0, 0], epilf.load(path, size=48).disparity[0, 0]
    )
    assert epilf.load(epilf.quilt(tmp_path / "out", tmp_path / "q.jpg"), check=False).grid == (
        1,
        48,
    )
    epilf.view([path, tmp_path / "out"], tmp_path / "page.html")
    results = [each for each in tmp_path.rglob("*") if each.is_file() and each != path]
    assert b"SERIAL" in path.read_bytes()
    assert not [each for each in results if b"SERIAL" in each.read_bytes()]


def test_two_eyes_see_the_card_in_front_and_the_wall_where_it_was_hidden(tmp_path):
    options = {"depth": NEARNESS, "focus": -0.48, "depth_gain": 2}
    pair = read_picture(epilf.draw(PHOTO, tmp_path / "a.png", "side_by_side", **options))
    left, right = np.hsplit(pair, 2)
    starts = [np.argmax(eye[60:, :, 0].mean(0) > 130) for eye in (left, right)]
    assert starts[0] - 4 > 50 > starts[1] + 4
    assert left[45:, 50 : starts[0] - 1, 0].max() < 110
    glasses = read_picture(epilf.draw(PHOTO, tmp_path / "b.png", "anaglyph", **options))
    np.testing.assert_array_equal(glasses[..., 1:], right[..., 1:])
    assert np.abs(glasses[..., 0] - cv2.cvtColor(left, cv2.COLOR_RGB2GRAY)).max() < 1


@pytest.fixture(scope="module")
def row():
    return scene(7, (1, 4), (180, 240), (-6, 5)).views[0]


def assert_views(path, views, error=4):
    found = epilf.load(path).views
    assert found.shape[:2] == (1, len(views))
    top, left = (np.subtract(views.shape[1:3], found.shape[2:4]) // 2).tolist()
    assert 0 <= min(top, left) <= max(top, left) < 8
    for ours, real in zip(found[0], views, strict=True):
        differences = cv2.matchTemplate(real, ours[2:-2, 2:-2], cv2.TM_SQDIFF)
        assert np.sqrt(differences.min() / ours.size) < error


@pytest.mark.parametrize(
    ("name", "pack", "error"),
    [
        ("beside.jpg", np.hstack, 4),
        ("above.jpg", np.vstack, 4),
        ("crossed.jpg", lambda pair: np.hstack(pair[::-1]), 4),
        ("right_first.jps", lambda pair: np.hstack(pair[::-1]), 4),
        ("squeezed.jpg", lambda pair: cv2.resize(np.hstack(pair), (240, 180), interpolation=3), 9),
    ],
)
def test_a_pair_in_one_picture_is_read_and_saved_as_it_came(row, name, pack, error, tmp_path):
    pair = row[::2]
    (path := tmp_path / name).write_bytes(encoded(pack(pair), subsampling=0))
    assert_views(path, pair, error)
    again = epilf.save(epilf.load(path), tmp_path / f"again_{name}")
    assert np.abs(np.asarray(Image.open(again), float) - pack(pair)).mean() < 4


@pytest.mark.parametrize(("count", "way"), [(3, 1), (4, -1)])
def test_a_film_scan_is_cut_at_its_bars_and_runs_either_way(row, count, way, tmp_path):
    bars = [np.full((180, width, 3), 12, np.uint8) for width in (9, 14, 22, 11, 6)]
    parts = [part for both in zip(row[:count][::way], bars[1:], strict=False) for part in both]
    (path := tmp_path / "scan.jpg").write_bytes(
        encoded(np.hstack([bars[0], *parts]), subsampling=0)
    )
    assert_views(path, row[:count])


def test_a_painted_pair_comes_back_in_its_layout(row, tmp_path, style, quick):
    (path := tmp_path / "a.jps").write_bytes(encoded(np.hstack(row[::-2])))
    painted = epilf.stylize(path, style, tmp_path / "out", size=48, **quick)
    (packed,) = (tmp_path / "out").glob("*.jps")
    halves = np.hsplit(np.asarray(Image.open(packed), float), 2)
    errors = [np.abs(half - painted.views[0, 0]).mean() for half in halves]
    assert errors[1] < errors[0]


def test_a_quilt_video_gives_one_frame_and_says_so(tmp_path):
    views = scene(1, (1, 12), (48, 64), (-0.5, 0.5))
    quilt = read_picture(epilf.save(views, tmp_path / "a.png", "quilt")).astype(np.uint8)
    path = tmp_path / next(tmp_path.glob("a_qs*")).with_suffix(".mp4").name
    video.write_video(path, iter([quilt, 255 - quilt, quilt]))
    assert "frame 0" in epilf.info(path)["changes"][0]
    for frame, sign in ((None, 1), (1, -1)):
        found = epilf.load(path, frame=frame).views
        assert sign * np.corrcoef(found.ravel(), views.views.ravel())[0, 1] > 0.95
    with pytest.raises(InputError, match="frame"):
        epilf.load(path, frame=9)


def test_a_heic_in_display_p3_is_converted_and_without_the_extra_is_named(tmp_path, monkeypatch):
    # Display P3's (200, 60, 40) is sRGB's (217, 42, 23), by the two sets of primaries.
    picture = pillow_heif.from_pillow(Image.new("RGB", (64, 64), (200, 60, 40)))
    picture.save(path := tmp_path / "a.HEIC", quality=-1, color_primaries=12, chroma=444)
    np.testing.assert_allclose(read_picture(path)[32, 32], (217, 42, 23), atol=3)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"a\.HEIC: .*\[photo\]"):
        epilf.load(path)


@pytest.mark.parametrize(
    ("name", "near", "far"),
    [
        ("vase.jpg", (0.5, 0.6), (0.1, 0.1)),
        ("pug.heic", (0.5, 0.5), (0.1, 0.1)),
        ("chain.jpg", (0.5, 0.9), (0.5, 0.05)),
        ("bedroom.HEIC", (0.5, 0.9), (0.5, 0.3)),
        ("meadow.mpo", (0.5, 0.95), (0.5, 0.3)),
    ],
)
def test_real_photographs_have_the_right_things_nearest(data, name, near, far):
    lightfield = epilf.load(data / "photos" / name, size=256)
    assert lightfield.grid == (1, 1 + (lightfield.layout.name != "rgbd"))
    assert lightfield.order.flip == "none"
    disparity = epilf.estimate_disparity(lightfield)
    at = [disparity[int(y * len(disparity)), int(x * disparity.shape[1])] for x, y in (near, far)]
    assert at[0] - at[1] > 0.05 * np.ptp(np.quantile(disparity, (0.02, 0.98)))


def test_a_subject_on_a_plain_backdrop_stands_before_it_though_the_frame_has_a_seam(data):
    disparity = epilf.estimate_disparity(data / "photos" / "hedgehog.jpg", size=512)
    assert np.ptp(disparity[20:150, 20:-20]) < 0.01
    assert np.median(disparity[225:290, 210:290]) > disparity[20, 20] - 1

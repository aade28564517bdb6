import cv2
import numpy as np
import pytest

import epilf
from epilf.errors import InputError, SettingError


def test_the_keyframe_comes_back_and_alone_gives_the_colours(small_scene, quick):
    keyframe = small_scene.views[1, 1] * np.array([0, 1, 0], np.uint8)
    painted = epilf.stylize(small_scene, keyframe=keyframe, **quick).views
    np.testing.assert_array_equal(painted[1, 1], keyframe)
    assert painted[..., [0, 2]].mean() < 1
    truth = small_scene.views[0, 0, ..., 1]
    assert cv2.PSNR(painted[0, 0, ..., 1], truth) > cv2.PSNR(keyframe[..., 1], truth) + 2


def test_another_resolution_is_accepted_but_not_another_aspect(small_scene, quick):
    large = small_scene.views[1, 1].repeat(3, 0).repeat(3, 1)
    painted = epilf.stylize(small_scene, keyframe=large, **quick)
    np.testing.assert_array_equal(painted.views[1, 1], small_scene.views[1, 1])
    with pytest.raises(InputError, match="another aspect"):
        epilf.stylize(small_scene, keyframe=large[:, :108], **quick)


@pytest.mark.parametrize("option", [{"method": "paper"}, {"style": "wave.jpg"}], ids=str)
def test_a_keyframe_takes_no_style_and_no_other_method(small_scene, option):
    with pytest.raises(SettingError, match="--keyframe"):
        epilf.stylize(small_scene, keyframe=small_scene.views[1, 1], **option)

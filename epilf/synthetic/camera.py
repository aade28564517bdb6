"""Simulates what a camera or a renderer does to a perfect view."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from epilf.lightfield import Array, to_uint8
from epilf.synthetic.textures import log_uniform, noise

_RENDER_NOISES = ((0.1, 0.6), (0.6, 3), (3, 25))


@dataclass(frozen=True)
class Camera:
    """Describes a camera's flaws. The defaults are a perfect one."""

    noise: float = 0  # grey levels at mid grey
    noise_growth: float = 0  # from 0, the same everywhere, to 1, in proportion to brightness
    grain: float = 1  # pixels over which the noise is alike
    blur: float = 0  # pixels
    sharpening: float = 0
    vignetting: float = 0  # the share of light that a view's corner loses
    unevenness: float = 0  # the share by which brightness differs from view to view
    misalignment: float = 0  # pixels
    jpeg_quality: int | None = None
    exposure: float = 1
    defocus: float = 0  # pixels: the most by which one view is softer than another

    @classmethod
    def drawn(cls, random: Generator) -> Camera:
        """Returns a random renderer, whose one flaw is noise, or a random real camera."""
        if random.random() < 0.62:
            level = log_uniform(random, *random.choice(_RENDER_NOISES, p=(0.55, 0.37, 0.08)))
            return cls(level, random.random(), exposure=min(1, log_uniform(random, 0.3, 4)))
        return cls._real(random)

    @classmethod
    def of_a_rig(cls, random: Generator) -> Camera:
        """Draws separate cameras, which differ in exposure, sharpness and aim."""
        return replace(
            cls._real(random),
            noise=log_uniform(random, 0.4, 6),
            unevenness=log_uniform(random, 0.003, 0.07),
            misalignment=log_uniform(random, 0.02, 0.3),
            defocus=random.choice((0, 0, 0.6, 1.2)),
        )

    @classmethod
    def _real(cls, random: Generator) -> Camera:
        def sometimes(low: float, high: float) -> float:
            return log_uniform(random, low, high) if random.random() < 0.55 else 0

        return cls(
            noise=log_uniform(random, 0.4, 10),
            noise_growth=random.uniform(0, 0.5),
            grain=random.choice((1, 1.5, 2.5)),
            blur=sometimes(0.4, 1.3),
            sharpening=sometimes(0.1, 1),
            vignetting=sometimes(0.01, 0.2),
            unevenness=sometimes(0.002, 0.03),
            misalignment=sometimes(0.01, 0.12),
            jpeg_quality=int(random.integers(55, 98)) if random.random() < 0.3 else None,
        )

    def capture(self, random: Generator, light: Array) -> Array:
        """Turns linear RGB, with white at 1, into a uint8 view."""
        size = light.shape[0], light.shape[1]
        if blur := self.blur + (self.defocus and random.uniform(0, self.defocus)):
            light = cv2.GaussianBlur(light, (0, 0), blur)
        image = 255 * self.exposure * np.sqrt(light.clip(0))
        if self.vignetting:
            y, x = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in size)
            image *= (1 - self.vignetting / 2 * (x + y[:, None]))[..., None]
        if self.unevenness:
            image *= 1 + self.unevenness * (random.normal() + 0.4 * noise(random, size, max(size)))
        if self.noise:
            spread = self.noise * (1 - self.noise_growth + self.noise_growth / 128 * image)
            image += spread * self._grain(random, image.shape)
        if self.sharpening:
            image += self.sharpening * (image - cv2.GaussianBlur(image, (0, 0), 1.2))
        if self.jpeg_quality is None:
            return to_uint8(image)
        quality = [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality]
        packed = cv2.imencode(".jpg", to_uint8(image), quality)[1]
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))

    def _grain(self, random: Generator, shape: tuple[int, ...]) -> Array:
        """Returns noise of about unit spread, most of which the three colours share."""
        size = shape[0], shape[1]
        if self.grain > 1:
            return 0.8 * noise(random, size, self.grain) + 0.6 * noise(random, size, self.grain, 3)
        shared = random.standard_normal((*size, 1), np.float32)
        return 0.8 * shared + 2 * (random.random(shape, np.float32) - 0.5)

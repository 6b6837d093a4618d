"""Random changes to a training picture that leave its number the same."""

from dataclasses import dataclass

import tensorflow as tf


@dataclass(frozen=True)
class Augmentation:
    """Each field is the largest change, either way."""

    brightness: float = 0.15
    contrast: float = 0.4
    saturation: float = 0.5
    hue: float = 0.5  # the whole colour wheel: no digit has a colour of its own
    crop: float = 0.09  # of the side, for each edge; the default padding takes up 0.115
    tilt: float = 0.12  # rotation and shear, in radians

    def __call__(self, pixels: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Change one picture of 0 to 255. The same seed gives the same change."""
        draws = tf.unstack(tf.random.stateless_uniform([10], seed, -1.0, 1.0))
        brightness, contrast, saturation, hue, *geometry = draws
        image = self._recrop(tf.cast(pixels, tf.float32) / 255, *geometry)
        image = tf.image.adjust_hue(image, self.hue * hue)
        image = tf.image.adjust_saturation(image, 1 + self.saturation * saturation)
        image = tf.image.adjust_contrast(image, 1 + self.contrast * contrast)
        image = tf.image.adjust_brightness(image, self.brightness * brightness)
        return 255 * tf.clip_by_value(image, 0, 1)

    def _recrop(self, image: tf.Tensor, *draws: tf.Tensor) -> tf.Tensor:
        height, width = image.shape[:2]
        left, top, right, bottom = (self.crop * draw for draw in draws[:4])
        lean, slope = (self.tilt * draw for draw in draws[4:])
        # Where each output pixel is taken from, as rows of an affine matrix.
        across = [1 - left - right, lean, left * width - lean * height / 2]
        down = [slope, 1 - top - bottom, top * height - slope * width / 2]
        moved = tf.raw_ops.ImageProjectiveTransformV3(
            images=image[None],
            transforms=[[*across, *down, 0.0, 0.0]],
            output_shape=[height, width],
            fill_value=0.0,
            interpolation="BILINEAR",
            fill_mode="NEAREST",
        )
        return tf.ensure_shape(moved[0], image.shape)

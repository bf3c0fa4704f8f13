"""Draws a scene with Pillow, which is many times quicker at it than Matplotlib."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageColor, ImageDraw, ImageFont

from actsim.animation import shapes
from actsim.animation.scenes import FRAME_MS, Scene, scene_of
from actsim.animation.shapes import CLIPPED, HEIGHT_PX, INK, TEXT_PX, WIDTH_PX, Shape
from actsim.modelling.tape import Floats
from actsim.scenario import Scenario

_LONGEST_S = 20.0
_LAST_FRAME_MS = 1000
_OVERSAMPLING = 2
"""Pillow's lines are jagged unless they are drawn large and then shrunk."""
_TINTS = 8

_Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def write_gif(scenario: Scenario, trajectory: Mapping[str, Floats], file: Path) -> None:
    """Raises `InputError` for a vehicle that has no picture."""
    scene = scene_of(scenario, trajectory, _LONGEST_S)
    palette, font, count = _palette(), ImageFont.load_default(TEXT_PX), len(scene.captions)
    frames = (_frame(scene, index, font).quantize(palette=palette, dither=Image.Dither.NONE) for index in range(count))
    durations_ms = [FRAME_MS] * (count - 1) + [_LAST_FRAME_MS]
    next(frames).save(
        file,
        "GIF",
        save_all=True,
        append_images=frames,
        duration=durations_ms if count > 1 else _LAST_FRAME_MS,
        loop=0,
        optimize=False,
    )


def _palette() -> Image.Image:
    """Each colour, and its blends with the white behind it."""
    colours = (INK, shapes.FAINT, shapes.BODY, shapes.EFFORT, shapes.TARGET, CLIPPED)
    levels = [
        round(255 + (level - 255) * tint / _TINTS)
        for colour in colours
        for tint in range(1, _TINTS + 1)
        for level in ImageColor.getrgb(colour)
    ]
    palette = Image.new("P", (1, 1))
    palette.putpalette([255, 255, 255, *levels])
    return palette


def _frame(scene: Scene, index: int, font: _Font) -> Image.Image:
    picture, left_px = Image.new("RGB", (WIDTH_PX, HEIGHT_PX), "white"), 0
    pen = ImageDraw.Draw(picture)
    for view in scene.views:
        large = Image.new("RGB", (view.width_px * _OVERSAMPLING, HEIGHT_PX * _OVERSAMPLING), "white")
        for shape in view.shapes:
            _draw(ImageDraw.Draw(large), shape, index)
        picture.paste(large.reduce(_OVERSAMPLING), (left_px, 0))
        for label in view.labels:
            pen.text((left_px + label.x_px, label.y_px - TEXT_PX), label.text, INK, font)
        left_px += view.width_px
    pen.text((TEXT_PX, TEXT_PX / 2), scene.captions[index], INK, font)
    return picture


def _draw(pen: ImageDraw.ImageDraw, shape: Shape, index: int) -> None:
    points = shape.points[0, : index + 1] if shape.is_trail else shape.points[min(index, len(shape.points) - 1)]
    colour = CLIPPED if shape.is_clipped is not None and shape.is_clipped[index] else shape.colour
    coordinates = (points * _OVERSAMPLING).ravel().tolist()
    if shape.is_filled:
        pen.polygon(coordinates, colour)
    elif len(points) > 1:
        pen.line(coordinates, colour, max(round(shape.width_px * _OVERSAMPLING), 1))

"""A scene as the data and controls that `player.js` plays."""

import json
from typing import Any

import numpy as np

from actsim.animation import shapes
from actsim.animation.scenes import FRAME_MS, Scene
from actsim.reports.page import Html, tag

_STEPS_PER_PX = 4
_SPEEDS = ("0.1", "0.25", "1", "4")


def _shape_data(shape: shapes.Shape) -> dict[str, Any]:
    return {
        "points": np.rint(shape.points * _STEPS_PER_PX).astype(int).reshape(len(shape.points), -1).tolist(),
        "colour": shape.colour,
        "widthPx": shape.width_px,
        "isFilled": shape.is_filled,
        "isTrail": shape.is_trail,
        "clippedFrames": [] if shape.is_clipped is None else np.flatnonzero(shape.is_clipped).tolist(),
    }


def player(scene: Scene) -> Html:
    data = {
        "widthPx": shapes.WIDTH_PX,
        "heightPx": shapes.HEIGHT_PX,
        "textPx": shapes.TEXT_PX,
        "stepsPerPx": _STEPS_PER_PX,
        "frameMs": FRAME_MS,
        "textColour": shapes.INK,
        "clippedColour": shapes.CLIPPED,
        "captions": scene.captions,
        "views": [
            {"widthPx": view.width_px, "labels": view.labels, "shapes": list(map(_shape_data, view.shapes))}
            for view in scene.views
        ],
    }
    # With no "<" in it, nothing in the data can end its element.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    options = (tag("option", f"{each}×", value=each, **{"selected": ""} if each == "1" else {}) for each in _SPEEDS)
    controls = (
        tag("button", "Play", id="play", type="button"),
        tag("input", id="frame", type="range", value="0", max=str(len(scene.captions) - 1), aria_label="Time"),
        tag("select", *options, id="speed", aria_label="Speed"),
    )
    return tag(
        "div",
        tag("canvas", "The animation needs JavaScript.", id="stage", role="img", aria_label="The vehicle in motion"),
        tag("div", *controls, class_="controls"),
        tag("script", Html(text), id="scene", type="application/json"),
        class_="player",
    )
